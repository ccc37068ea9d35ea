import { z } from "zod";
import { defineTool } from "../../agent/tools/tool.ts";
import { turnLimit } from "../../goal/goal.ts";
import { inFocus } from "../../goal/plan.ts";
import { statement } from "../../goal/prompts.ts";
import { goalFileOf } from "../files/scratchpad.ts";
import type { ChatToolContext } from "./context.ts";

export const getGoal = defineTool({
  name: "get_goal",
  kind: "goal",
  description: "Read the goal's terms, status and revision.",
  input: z.object({}),
  async run(_input, { job }: ChatToolContext) {
    const { goal } = job.chat.state();
    if (!goal) return "There is no goal.";
    const { revision, reason } = goal;
    return JSON.stringify({
      ...goalFileOf(goal),
      reason,
      revision,
      max_goal_rounds: turnLimit(goal),
      terms: statement(inFocus(goal)),
    });
  },
});
