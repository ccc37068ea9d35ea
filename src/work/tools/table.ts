import { workspaceTools } from "../../agent/tools/index.ts";
import type { Tool } from "../../agent/tools/tool.ts";
import type { Job } from "../job.ts";
import { askUser } from "./ask-user.ts";
import type { ChatToolContext } from "./context.ts";
import { createGoal } from "./create-goal.ts";
import { getGoal } from "./get-goal.ts";
import { remember } from "./remember.ts";
import { sendFile } from "./send-file.ts";
import { updateGoal } from "./update-goal.ts";

/** The same list in every request, so that providers' caches hit. */
export const tools: readonly Tool<ChatToolContext>[] = [
  ...workspaceTools,
  sendFile,
  askUser,
  remember,
  createGoal,
  getGoal,
  updateGoal,
];

/** The tools of one turn: Goalpost's own, bound to the job, and then the user's MCP tools. */
export function toolsFor(job: Job): Tool[] {
  const own = { job, sentFiles: [] };
  const bound = tools.map(
    (tool): Tool => ({ ...tool, run: (input, context) => tool.run(input, { ...context, ...own }) }),
  );
  return [...bound, ...job.extraTools];
}
