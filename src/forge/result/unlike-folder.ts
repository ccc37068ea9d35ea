import { join, relative } from "node:path/posix";
import type { Goal } from "../../goal/goal.ts";
import { foldersOf, topmost } from "../../util/file-names.ts";
import { filesAt } from "../../workspace/checkpoints/kept/git-folders.ts";
import { isStandIn } from "../../workspace/checkpoints/left-out.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import { inspect } from "../../workspace/paths.ts";
import { isSubmodule } from "../git/graph.ts";
import type { Site } from "../git/site.ts";
import type { Start } from "../state.ts";
import type { Draft } from "./draft.ts";

/** How the goal's folder differs from its result, ignored files aside. Paths are relative to that folder. */
export interface Unlike {
  /** The files and empty folders that a checkout of the result may have in another form, or lack. */
  doubted: string[];
  /** What the user is told of: the changed files, and the submodules with changes inside, that the result lacks. */
  leftOut: string[];
  /** What only gates have made. A folder that holds nothing else, such as `target/`, stands for its files. */
  byProducts: string[];
}

/** Compares what the checkpoints saw change with what git did. The gates have run on the former. */
export async function unlikeFolder(site: Site, goal: Goal, start: Start, draft: Draft): Promise<Unlike> {
  const { subfolder, now, users } = draft;
  const local = (path: string): string => relative(join("/", subfolder), join("/", path));
  const isWithin = (path: string): boolean => !path.startsWith("../");
  const inGit = new Map(
    (await site.graph.differences(start.tree, draft.tree)).map(({ name, after }) => [local(readable(name)), after]),
  );
  const inFolder = new Map(draft.changed.map((change) => [readable(change.name), change]));
  const submodules = new Set(now.submodules.filter((path) => !users.has(path)).map(local));
  const submoduleOf = (path: string): string | undefined => foldersOf(path).find((folder) => submodules.has(folder));

  const unseen = [...inFolder].filter(([path]) => !inGit.has(path) && !submoduleOf(path));
  const added = unseen.filter(([, { before }]) => !before).map(([path]) => path);
  const ignored = new Set(await (await site.chat.checkpoints.open()).ignoredNow(added));
  const made = new Set([...draft.byProducts].map(local));
  const missing = unseen.map(([path]) => path).filter((path) => !ignored.has(path) && !made.has(path));
  const altered = [...inGit].flatMap(([path, entry]) => {
    const { after } = inFolder.get(path) ?? { after: "unseen" };
    return after === entry || isStandIn(after) || isSubmodule(entry) || !isWithin(path) ? [] : path;
  });
  const touched = new Set([...inFolder.keys()].map(submoduleOf));
  const dirty = now.dirty.map(local).filter((path) => touched.has(path));
  const differences = await site.graph.differences(draft.tree, now.tree);
  const others = differences
    .map(({ name, after }) => local(readable(name)) + (isSubmodule(after) ? "/" : ""))
    .filter(isWithin);
  const empty = now.bare.filter(
    (path) => isWithin(local(path)) && isNewAndEmpty(join(site.repository.path, path), goal),
  );
  const files = made.size > 0 ? await site.graph.store.trees.files(now.tree) : [];
  return {
    doubted: [...new Set([...missing, ...altered, ...empty.map(local)])],
    leftOut: [...new Set([...missing, ...others, ...dirty.map((path) => `${path}/`)])],
    byProducts: topmost(made, files.map(local)).map((name) => (made.has(name) ? name : `${name}/`)),
  };
}

/** Git commits no empty folder. One that a gate has made is made again. */
function isNewAndEmpty(folder: string, { createdAt, gateResults }: Goal): boolean {
  const madeAt = inspect(folder)?.birthtimeMs ?? 0;
  const isNew = madeAt >= createdAt && madeAt < (gateResults[0]?.startedAt ?? Infinity);
  return isNew && filesAt(folder, () => false).next().done === true;
}
