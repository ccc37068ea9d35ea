import { basename, dirname } from "node:path/posix";
import { isInTestFolder, isNamedAsTest } from "../../goal/changes.ts";
import { foldersOf } from "../../util/file-names.ts";
import type { Mask } from "../../util/secrets.ts";
import type { FileChange } from "../../workspace/checkpoints/types.ts";
import { NoCopy } from "../../workspace/types.ts";
import type { Claim } from "../claim.ts";
import type { Versions } from "../reading/lines.ts";
import { checkingOf } from "./gate-scripts.ts";
import { isLockFile, withOldSettings } from "./manifests.ts";
import { isCode, isSource, roleOf } from "./roles.ts";
import { splitRust } from "./rust.ts";

const MAX_SEARCHES = 40;
const MAX_FILES_READ = 2000;
const MANIFEST = /^(package\.json|(pyproject|Cargo)\.toml|setup\.(py|cfg)|go\.mod|pom\.xml)$/;

/** A change to take back on a copy. With `content`, the file gets that text instead of the base's. */
export type Reversal = Pick<FileChange, "path" | "kind"> & { content?: string };

/** The changed files by role. The gates' runs differ in which of these groups are put back. */
export interface Sorted {
  work: Reversal[];
  tests: Reversal[];
  /** What says how the work is checked. A manifest keeps its new dependencies here. */
  settings: Reversal[];
  /** The files of settings, manifests and lock files, each as a whole. */
  project: Reversal[];
  /** The masked text of what has changed. */
  texts: Record<"source" | "tests" | "settings", Versions[]>;
  /** Whether the base has any check that the work could have got around. */
  hadChecks: boolean;
}

export async function sortChanges(claim: Claim, changes: readonly FileChange[], mask: Mask): Promise<Sorted> {
  const { trees, from, to, terms } = claim;
  const oldFiles = await trees.files(from);
  const packages = new Set(oldFiles.filter((path) => MANIFEST.test(basename(path))).map(dirname));
  const checking = await checkingOf(claim, packages);
  const surroundings = {
    ...checking,
    objective: terms.objective,
    hasSource: oldFiles.some((path) => isSource(path) && !checking.scripts.has(path)),
    oldFolders: new Set(oldFiles.flatMap(foldersOf)),
    packages,
  };
  const sorted: Sorted = {
    ...{ work: [], tests: [], settings: [], project: [], texts: { source: [], tests: [], settings: [] } },
    hadChecks: oldFiles.some(
      (path) => isSource(path) || isInTestFolder(path) || isNamedAsTest(path) || surroundings.scripts.has(path),
    ),
  };
  const comingAndGoing = changes
    .filter(({ kind, path }) => kind !== "modified" && isCode(path))
    .map(({ path }) => path);
  let [searches, reads] = [0, 0];
  for (const change of changes) {
    const { path, kind } = change;
    const isNew = kind === "added";
    const read = async (tree: string): Promise<string> => {
      if (change.added + change.removed === 0 || (tree === from ? isNew : kind === "deleted")) return "";
      if (++reads > 2 * MAX_FILES_READ) throw new NoCopy(`over ${MAX_FILES_READ} files of code have changed`);
      return (await trees.read(tree, path))?.toString() ?? "";
    };
    if (isLockFile(path) && (!isInTestFolder(path) || path.endsWith("requirements.txt"))) {
      sorted.project.push(change);
      continue;
    }
    const role = await roleOf(path, isNew, {
      ...surroundings,
      text: () => read(isNew ? to : from),
      usersOf: async (word) =>
        ++searches > MAX_SEARCHES
          ? []
          : (await trees.filesHolding(isNew ? to : from, word)).filter((other) => other !== path),
    });
    // A submodule has lines in a diff, and no contents.
    const isSubmodule = role === "setting" && kind === "modified" && change.added > 0 && !(await trees.read(to, path));
    if ((role === "work" && !isCode(path)) || isSubmodule) {
      sorted.work.push(change);
      continue;
    }
    const [before, after] = [await read(from), await read(to)];
    const note = (group: keyof Sorted["texts"], old = before, now = after): void =>
      void sorted.texts[group].push({ path, before: mask(old), after: mask(now) });
    if (role === "test") {
      sorted.tests.push(change);
      note("tests");
    } else if (role === "setting") {
      const content = kind === "modified" ? withOldSettings(path, before, after, comingAndGoing) : undefined;
      sorted.project.push(change);
      if (content !== after) sorted.settings.push({ path, kind, content });
      note("settings");
    } else if (path.endsWith(".rs")) {
      const [old, now] = [splitRust(before), splitRust(after)];
      const isMixed = kind === "modified" && old.tests.trim() !== now.tests.trim();
      if (isMixed) sorted.tests.push({ path, kind, content: `${now.source}${old.tests.trimStart()}` });
      if (!isMixed) sorted.work.push(change);
      else if (old.source.trim() !== now.source.trim())
        sorted.work.push({ path, kind, content: `${old.source}${now.tests.trimStart()}` });
      note("source", old.source, now.source);
      if (old.tests.trim() !== now.tests.trim()) note("tests", old.tests, now.tests);
    } else {
      sorted.work.push(change);
      note("source");
    }
  }
  return sorted;
}
