import { type Context, Hono } from "hono";
import type { Trace } from "../../goal/trace.ts";
import { existingChat, fail, limitOf, numberOf, refusedAs } from "./input.ts";
import type { Answers, ChatView, GoalHistory, Overview } from "./view.ts";

const TRACE_PAGE = { usual: 20, most: 50 };
const CHECKPOINT = /^[\da-f]{40,64}$/;

/** What a chat's goals have done: their turns, evidence and diffs. */
export function reviewRoutes(overview: Overview): Hono {
  const routes = new Hono();
  const namedGoal = async (context: Context): Promise<GoalHistory> =>
    historyIn(await existingChat(overview, context), context.req.param("goal") ?? "");

  routes.get("/:id/trace", async (context) => {
    const chat = await existingChat(overview, context);
    const goalId = context.req.query("goal");
    const { count, kept, range } = goalId === undefined ? chat.turns : historyIn(chat, goalId).turns;
    const oldest = Math.max(0, count - kept);
    const to = Math.min(numberOf("before", context.req.query("before")) ?? count, count);
    const from = Math.max(oldest, to - limitOf(context, TRACE_PAGE));
    const turns = (await range(from, to)).map(({ sequence, value }) => ({
      sequence,
      number: countedAs(value),
      ...value,
    }));
    const running = await chat.running();
    return context.json({ turns, running, next: from > oldest ? from : null } satisfies Answers["trace"]);
  });

  routes.get("/:id/trace/:sequence/diff", async (context) => {
    const sequence = numberOf("The turn's sequence", context.req.param("sequence")) ?? 0;
    const diff = await (await existingChat(overview, context)).diff(sequence).catch(refusedAs(404));
    return context.json({ diff } satisfies Answers["diff"]);
  });

  routes.get("/:id/goals/:goal", async (context) => context.json(await (await namedGoal(context)).review()));

  routes.get("/:id/goals/:goal/changes", async (context) =>
    context.json(await (await namedGoal(context)).changes().catch(refusedAs(404))),
  );

  routes.get("/:id/goals/:goal/diff", async (context) => {
    const { before = "", after = "", path } = context.req.query();
    if (!CHECKPOINT.test(before) || !CHECKPOINT.test(after))
      fail(400, "before and after must be the checkpoints that the goal's changes name.");
    if (path && /^\/|(^|\/)\.\.(\/|$)|\0/.test(path)) fail(400, "path must be one of the goal's changed files.");
    const diff = await (await namedGoal(context)).diff({ before, after, path }).catch(refusedAs(404));
    return context.json({ diff } satisfies Answers["diff"]);
  });
  return routes;
}

/** A turn that was stopped or that the provider failed has no number, since the next turn reuses its `turn`. */
function countedAs({ turn, ending }: Trace): number | undefined {
  return ending === "stopped" || ending === "provider_failed" ? undefined : turn;
}

function historyIn(chat: ChatView, goalId: string): GoalHistory {
  return chat.history(goalId) ?? fail(404, `The chat ${chat.id} has no such goal, or no longer keeps it.`);
}
