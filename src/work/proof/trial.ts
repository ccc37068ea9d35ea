import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type CopyOptions, NoCopy, type Workspace } from "../../workspace/types.ts";
import { type Job, Overtaken } from "../job.ts";
import type { Compared } from "../results.ts";
import type { Reversal } from "./suspects.ts";

/** The options for a copy on which these changes are taken back. */
export function puttingBack(
  reversals: readonly Reversal[],
  compared: Compared | undefined,
): Omit<CopyOptions, "signal"> {
  const restored = reversals.filter(({ kind }) => kind !== "added");
  const fill = async (folder: string): Promise<void> => {
    const paths = restored.map(({ path }) => path);
    const lost = await compared?.unpackBase(paths, folder);
    if (lost?.[0]) throw new NoCopy(`the checkpoints left out ${lost[0]}, so it cannot be put back`);
    for (const { path, content } of restored) {
      if (content === undefined) continue;
      rmSync(join(folder, path), { force: true });
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
  };
  // A folder is removed before its contents, so that no link is followed on the way.
  return { without: reversals.map(({ path }) => path).sort(), fill: restored.length > 0 ? fill : undefined };
}

export async function onCopy<Result>(
  job: Job,
  options: Omit<CopyOptions, "signal">,
  use: (copy: Workspace) => Promise<Result>,
): Promise<Result> {
  if (job.isOvertaken()) throw new Overtaken();
  job.setInCommand(true);
  const workspace = await job.folder.workspace();
  return job.checkpoints
    .guardingGit(() => workspace.withCopy({ ...options, signal: job.signal }, use))
    .finally(() => job.setInCommand(false));
}
