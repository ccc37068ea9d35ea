import { mkdir, readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { imageOf } from "../../agent/tools/images.ts";
import { isUnfinished } from "../../goal/goal.ts";
import { isInside } from "../../workspace/paths.ts";
import type { Job } from "../job.ts";
import { keepNewest } from "./retention.ts";
import { digestOf, wasUploaded } from "./uploads.ts";

const KEPT_SCREENSHOTS = 100;

/**
 * Keeps an image that the agent has made for the goal and sent to the chat, so that it can go with the pull request.
 * `path` is the agent's file, and `copy` is what the chat gets.
 */
export async function keepScreenshot(job: Job, path: string, copy: string): Promise<void> {
  const { chat, folder } = job;
  const { goal, turn } = chat.state();
  const isForGoal = isUnfinished(goal) && (turn?.kind !== "user" || turn.worksOnGoal);
  const keptAt = goal && isForGoal ? (await job.results()).screenshotFolder : undefined;
  if (!goal || !keptAt) return;
  const bytes = await readFile(copy);
  const type = imageOf(bytes)?.mediaType.replace("image/", "");
  if (!type || wasUploaded(folder.home, bytes)) return;
  const workspace = await folder.workspace();
  const real = await workspace.resolve(path, "read");
  // An image from before the goal is somebody else's, and the scratchpad's `files` holds what users have sent.
  if (isInside(real, join(workspace.scratchpad, "files")) || (await stat(real)).mtimeMs < goal.createdAt) return;
  const name = `screenshot-${digestOf(bytes)}.${type}`;
  await mkdir(keptAt, { recursive: true });
  await writeFile(join(keptAt, name), bytes);
  await chat.report({ type: "screenshot_sent", goalId: goal.id, name });
  await keepNewest(keptAt, KEPT_SCREENSHOTS);
}
