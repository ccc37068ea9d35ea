import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { someOf } from "../goal/views/phrases.ts";
import { Refusal } from "../util/errors.ts";
import type { Compared } from "../work/checkpoints/index.ts";
import { withDraft } from "./leftovers.ts";
import type { Mirror } from "./mirror.ts";

export interface WorkTree {
  tree: string;
  /** The changed paths, relative to the repository's root. */
  paths: string[];
  /** The user's own earlier changes had to be taken out of a file that the goal changed too. */
  hasSharedFiles: boolean;
}

/** The tree of `start` plus only the goal's changes, which are read from the checkpoints and never from the folder. */
export async function workTree(
  mirror: Mirror,
  start: string,
  { checkpoints, from, to, changes }: Compared,
  subfolder: string,
  without: ReadonlySet<string>,
): Promise<WorkTree> {
  const ignored = new Set(
    await checkpoints.ignoredNow(changes.filter(({ kind }) => kind === "added").map(({ path }) => path)),
  );
  const changed = changes
    .map(({ path }) => path)
    .filter((path) => !ignored.has(path) && !without.has(join(subfolder, path)));
  const paths = changed.map((path) => join(subfolder, path));
  const treeWith = (snapshot: string): Promise<string> =>
    withDraft(mirror.path, async (scratch) => {
      const files = join(scratch, "files");
      mkdirSync(join(files, subfolder), { recursive: true });
      const lost = await checkpoints.unpack(snapshot, changed, join(files, subfolder));
      if (lost.length > 0)
        throw new Refusal(
          `The checkpoints left out ${someOf(lost, String)}, as too large or unreadable.`,
          "Remove or ignore that, and send /ship again.",
        );
      // Adding the changes as files lets the repository's attributes normalise line endings.
      const options = { cwd: files, variables: { GIT_INDEX_FILE: join(scratch, "index"), GIT_WORK_TREE: files } };
      await mirror.git(["read-tree", start], options);
      await mirror.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], {
        ...options,
        input: paths.map((path) => `${path}\0`).join(""),
      });
      return mirror.git(["write-tree"], options);
    });
  const [before, after] = [await treeWith(from), await treeWith(to)];
  const { tree, conflicts } = await mirror.replay(before, after, await mirror.treeOf(start));
  if (conflicts.length > 0) {
    throw new Refusal(
      `The goal's changes to ${someOf(conflicts, String)} cannot be told apart from changes that were there before it and are not on the base branch.`,
      "Get those merged first, and send /ship again.",
    );
  }
  // A move to a newer base leaves conflict markers, and a gate may pass despite them.
  const marked = await mirror.git(["diff-tree", "-r", "--name-only", "-z", "-G^<{7} [0-9a-f]{40}", start, tree]);
  if (marked)
    throw new Refusal(
      `Conflict markers are left in ${someOf(marked.split("\0").filter(Boolean), String)}.`,
      "Send /revise Resolve the conflict markers",
    );
  return { tree, paths, hasSharedFiles: tree !== after };
}
