import { join } from "node:path";
import type { GitFolder } from "../../workspace/checkpoints/kept/git-folders.ts";

/**
 * The variables that lead git to the repository of a linked worktree or a submodule. Its `.git` is only a pointer, which
 * a copy may lack, or which leads nowhere from there.
 */
export function pointersTo({ own, top = "" }: GitFolder): Record<string, string> {
  return own === join(top, ".git") ? {} : { GIT_DIR: own, GIT_WORK_TREE: "." };
}
