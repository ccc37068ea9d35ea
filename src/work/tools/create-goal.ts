import { z } from "zod";
import { defineTool } from "../../agent/tools/tool.ts";
import { MAX_CONTRACT_LENGTH, plainContract } from "../../goal/terms.ts";
import { randomId } from "../../util/text.ts";
import { type ChatToolContext, requireUser } from "./context.ts";

export const createGoal = defineTool({
  name: "create_goal",
  kind: "goal",
  description:
    "Start a goal that continues by itself until proven done. Only when the user asks you to keep at something.",
  input: z.object({
    objective: z.string().trim().min(1).max(MAX_CONTRACT_LENGTH),
    max_goal_rounds: z.int().min(1).optional(),
  }),
  async run({ objective, max_goal_rounds: rounds }, { job, signal }: ChatToolContext) {
    const startedBy = requireUser(job, "start a goal");
    const defaultTurns = Math.min(rounds ?? Infinity, job.settings.maxTurns);
    // The text is never parsed, so a model cannot slip in a gate or a limit.
    const contract = await job.defaults.addTo(plainContract(objective));
    const goal = { id: randomId(), contract, attachments: [], startedBy, defaultTurns };
    await job.request({ type: "set", goal, turnRuns: false });
    // What the rest of this turn changes is the goal's work, for /diff, /undo and the judge.
    const ofBase = await (await job.results()).prepare(goal, signal);
    await job.checkpoints.prepare(signal);
    return `The goal is set, with ${defaultTurns} turns, and the user has been told. It starts when this turn ends. ${ofBase}`.trim();
  },
});
