import { z } from "zod";
import { defineTool, type ToolResult } from "../../agent/tools/tool.ts";
import { parseGlob } from "../../goal/contract/index.ts";
import { parseGate } from "../../goal/gate-syntax.ts";
import { type Goal, usedUpBudget } from "../../goal/goal.ts";
import { isPlanning } from "../../goal/plan.ts";
import { MAX_TIME_WAIT_MS, PATIENCE } from "../../goal/rules/turns.ts";
import { MAX_CONTRACT_LENGTH, MAX_PLAN_STEPS, type Proposal } from "../../goal/terms.ts";
import { Refusal } from "../../util/errors.ts";
import { oneLine, randomId } from "../../util/text.ts";
import type { Job } from "../job.ts";
import { type ChatToolContext, requireUser } from "./context.ts";

const input = z.object({
  action: z.enum(["edit", "plan", "pause", "resume", "complete", "blocked", "wait"]),
  objective: z.string().trim().max(MAX_CONTRACT_LENGTH).optional(),
  gate: z.string().trim().optional(),
  replaces_gate: z.string().trim().optional(),
  protect: z.array(z.string().trim()).max(20).optional(),
  subgoal: z.string().trim().optional(),
  steps: z
    .array(
      z.object({
        title: z.string().trim().min(1).max(100),
        detail: z.string().trim().max(500).optional(),
        check: z.string().trim().min(1),
        temporary: z.boolean().optional(),
      }),
    )
    .max(MAX_PLAN_STEPS)
    .optional(),
  blocked_reason: z.string().trim().max(2000).optional(),
  process: z.int().optional(),
  seconds: z.number().optional(),
  revision: z.int().optional(),
});
type Input = z.infer<typeof input>;
const ACTION_OF = {
  objective: "edit",
  gate: "edit",
  replaces_gate: "edit",
  protect: "edit",
  subgoal: "edit",
  steps: "plan",
  blocked_reason: "blocked",
  process: "wait",
  seconds: "wait",
};

export const updateGoal = defineTool({
  name: "update_goal",
  kind: "goal",
  description: `complete: claim the goal is met; gates and a judge decide. blocked: report an obstacle. wait: sleep until a \
background process exits, or for seconds. edit: propose an objective, or a gate, protected paths or a subgoal that the \
user's words call for; the user decides. plan: propose all remaining steps of a /plan. pause, resume: only when the user has just asked for it.`,
  input,
  accompaniesReply: true,
  async run(given, context: ChatToolContext) {
    const { goal } = context.job.chat.state();
    if (!goal) throw new Refusal("There is no goal.");
    if (given.revision !== undefined && given.revision !== goal.revision) {
      throw new Refusal(`Revision ${given.revision} is stale: the goal is at ${goal.revision}. Read it with get_goal.`);
    }
    const { action } = given;
    const misplaced = Object.entries(ACTION_OF).find(
      ([name, own]) => own !== action && String(given[name as keyof Input] || ""),
    );
    if (misplaced)
      throw new Refusal(`Not run: ${misplaced[0]} goes only with the action ${misplaced[1]}. Call it again without.`);
    if (action === "edit") return proposeTerms(given, context);
    if (action === "plan") return proposeSteps(given, goal, context);
    if (action === "pause" || action === "resume") return steer(action, goal, context);
    if (goal.status !== "active") throw new Refusal(`The goal is ${goal.status}, so there is nothing to report.`);
    return report(given, goal, context);
  },
});

async function proposeTerms(given: Input, { job }: ChatToolContext): Promise<string> {
  const { objective, gate, replaces_gate: replaces, protect = [], subgoal } = given;
  if (replaces && !gate) throw new Refusal("replaces_gate needs the gate that takes its place.");
  const paths = protect.filter(Boolean).map(parseGlob);
  if (!objective && !gate && !subgoal && paths.length === 0)
    throw new Refusal("edit needs an objective, a gate, paths to protect or a subgoal.");
  if (objective) requireUser(job, "edit the goal's objective");
  if (paths.length > 0 && job.checkpoints.problem)
    throw new Refusal(`protect needs checkpoints. ${job.checkpoints.problem}`);
  return propose(job, {
    objective: objective || undefined,
    gate: gate ? parseGate(gate) : undefined,
    replaces: replaces || undefined,
    protect: paths,
    subgoal: subgoal || undefined,
  });
}

async function proposeSteps({ steps = [] }: Input, goal: Goal, { job }: ChatToolContext): Promise<ToolResult | string> {
  if (steps.length === 0) throw new Refusal("plan needs steps, each with a title and a check.");
  const text = await propose(job, {
    steps: steps.map(({ title, detail, check, temporary }) => ({
      title: oneLine(title, Infinity),
      detail: detail ? oneLine(detail, Infinity) : undefined,
      check: parseGate(check),
      isTemporary: temporary || undefined,
    })),
  });
  return isPlanning(goal) ? { text: "Proposed. The work begins when the user accepts.", endsTurn: true } : text;
}

async function propose(job: Job, terms: Omit<Proposal, "id">): Promise<string> {
  const proposal = { id: randomId(), ...terms };
  await job.request({ type: "propose", proposal, isAsked: job.chat.state().turn?.message !== undefined });
  return "Proposed to the user. The terms stay as they are unless the user accepts, so go on under them.";
}

async function steer(action: "pause" | "resume", goal: Goal, { job }: ChatToolContext): Promise<string> {
  requireUser(job, `${action} the goal`);
  if (action === "resume" && usedUpBudget(goal, Date.now())) {
    throw new Refusal("The goal's budget is used up. Only the user can raise it, with /goal extend.");
  }
  await job.request({ type: action });
  return `Done, and the user has been told. The goal is ${job.chat.state().goal?.status}.`;
}

async function report(given: Input, goal: Goal, { job, workspace }: ChatToolContext): Promise<ToolResult | string> {
  if (given.action === "complete") {
    if (isPlanning(goal)) throw new Refusal("The goal has no steps yet. Propose them with the action plan.");
    await job.claim({ kind: "complete", revision: goal.revision });
    return "Claim noted. End your turn with a short account; the gates and the judge then decide.";
  }
  if (given.action === "blocked") {
    if (!given.blocked_reason) throw new Refusal("blocked needs a blocked_reason that says what is needed.");
    await job.claim({ kind: "obstacle", reason: given.blocked_reason });
    return `Obstacle noted. The goal blocks once you report one in ${PATIENCE} turns in a row, so try another way first.`;
  }
  // Some models fill in every optional number with a zero.
  const { process, seconds = 0 } = given;
  if (process && !workspace.processes.list().some(({ pid }) => pid === process)) {
    throw new Refusal(`${process} is not a running background process of this chat. See them with the process tool.`);
  }
  if (!process && (seconds <= 0 || seconds * 1000 > MAX_TIME_WAIT_MS)) {
    throw new Refusal(`wait needs a process, or seconds up to ${MAX_TIME_WAIT_MS / 1000}.`);
  }
  await job.claim({ kind: "wait", process: process || undefined, seconds });
  return { text: "Waiting. You will be woken.", endsTurn: true };
}
