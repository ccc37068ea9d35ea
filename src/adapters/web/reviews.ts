import { type Context, Hono } from "hono";
import type { Trace } from "../../goal/trace.ts";
import { existingChat, fail, limitOf, numberOf, refusedAs } from "./input.ts";
import type { Answers, ChatView, GoalHistory, Overview } from "./view.ts";
import type { DiffPart } from "./work-view.ts";

const TRACE_PAGE = { usual: 20, most: 50 };
const CHECKPOINT = /^[\da-f]{40,64}$/;
const LEAVES_FOLDER = /^\/|(^|\/)\.\.(\/|$)|\0/;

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
    const entries = await range(from, to);
    const turns = entries.map(({ sequence, value }) => ({ sequence, number: countedAs(value), ...value }));
    const running = await chat.running();
    return context.json({ turns, running, next: from > oldest ? from : null } satisfies Answers["trace"]);
  });

  routes.get("/:id/trace/:sequence/changes", async (context) => {
    const chat = await existingChat(overview, context);
    return context.json(await chat.changes(sequenceOf(context)).catch(refusedAs(404)));
  });

  routes.get("/:id/trace/:sequence/diff", async (context) => {
    const chat = await existingChat(overview, context);
    return context.json(await chat.diff(sequenceOf(context), partOf(context)).catch(refusedAs(404)));
  });

  routes.get("/:id/goals/:goal", async (context) => context.json(await (await namedGoal(context)).review()));

  routes.get("/:id/goals/:goal/changes", async (context) =>
    context.json(await (await namedGoal(context)).changes().catch(refusedAs(404))),
  );

  routes.get("/:id/goals/:goal/diff", async (context) => {
    const { before = "", after = "" } = context.req.query();
    if (!CHECKPOINT.test(before) || !CHECKPOINT.test(after))
      fail(400, "before and after must be the checkpoints that the goal's changes name.");
    const range = { before, after, ...partOf(context) };
    return context.json(await (await namedGoal(context)).diff(range).catch(refusedAs(404)));
  });
  return routes;
}

function sequenceOf(context: Context): number {
  return numberOf("The turn's sequence", context.req.param("sequence")) ?? 0;
}

function partOf(context: Context): DiffPart {
  const { path, oldPath, whole } = context.req.query();
  if ([path, oldPath].some((name) => name && LEAVES_FOLDER.test(name)))
    fail(400, "path and oldPath must name one of the changed files.");
  return { path, oldPath, whole: whole === "true" };
}

/** A turn that was stopped or that the provider failed has no number, since the next turn reuses its `turn`. */
function countedAs({ turn, ending }: Trace): number | undefined {
  return ending === "stopped" || ending === "provider_failed" ? undefined : turn;
}

function historyIn(chat: ChatView, goalId: string): GoalHistory {
  return chat.history(goalId) ?? fail(404, `The chat ${chat.id} has no such goal, or no longer keeps it.`);
}
