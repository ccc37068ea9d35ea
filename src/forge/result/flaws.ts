import { someOf } from "../../goal/views/phrases.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import { submodulesIn } from "../checkout/submodules.ts";
import { isSubmodule } from "../git/graph.ts";
import type { Site } from "../git/site.ts";
import { listOf, type Staged } from "../git/stage.ts";
import type { Conflict, Start } from "../state.ts";
import { namesOf } from "../wording.ts";
import type { Ground } from "./ground.ts";
import { changedAt } from "./start.ts";

/** Matches the lines that Goalpost's own merges leave, such as `<<<<<<< 1a2b…`. */
const MARKER = "^(<{7}|>{7}) [0-9a-f]{40}";

export const HOW_TO_RESOLVE = `A conflict of contents has markers, and the goal's side comes first. Keep what both sides \
meant. Any other conflict has no markers, and its file has one side's version: look at both sides with git log --all and \
git show, and write the right one or remove the file. To keep such a file as it is, touch it.`;

type Straying = Pick<Ground, "hasStrayed" | "opening"> & { now: Staged; tree: string };

/** The conflicts whose files nobody has written or removed since they came in. */
export async function unresolvedOf(site: Site, start: Start, tree: string): Promise<Conflict[]> {
  if (start.conflicts.length === 0) return [];
  const changed = await site.graph.pathsBetween(start.opening ?? start.tree, tree);
  return start.conflicts.filter(
    (conflict) => !conflict.paths.some((path) => changed.has(path)) && changedAt(site, conflict) === conflict.changedAt,
  );
}

/** What the agent must put right before `tree` can be a result. */
export async function flawsOf(
  { graph }: Site,
  base: string,
  tree: string,
  unresolved: readonly Conflict[],
): Promise<string[]> {
  const { store } = graph;
  const marked = (
    await store.list(["diff-tree", "-r", "--name-only", "-z", "--diff-filter=d", `-G${MARKER}`, base, tree])
  ).map(readable);
  const silent = unresolved.filter(({ paths }) => !paths.some((path) => marked.includes(path)));
  const added = (await graph.differences(base, tree)).filter(
    ({ before, after }) => isSubmodule(after) && !isSubmodule(before),
  );
  const declared = added.length > 0 ? await submodulesIn(async (words) => readable(await store.git(words)), tree) : [];
  const nested = added.map(({ name }) => readable(name)).filter((path) => !declared.some((each) => each.path === path));
  return [
    marked.length > 0 && `Conflict markers are left in ${someOf(marked, String)}.`,
    silent.length > 0 && `These conflicts are not resolved: ${namesOf(silent)}.\n${HOW_TO_RESOLVE}`,
    nested.length > 0 &&
      `Git would commit none of the files in ${someOf(nested, String)}, which is a repository of its own.\nRemove its .git, or ignore it, or add it with git submodule add.`,
  ].filter((flaw) => typeof flaw === "string");
}

/** A flaw if the agent has brought files of another commit into a goal whose pull request stands elsewhere. */
export async function strayingOf(
  { graph }: Site,
  start: Start,
  { hasStrayed, now, opening, tree }: Straying,
): Promise<string[]> {
  if (!hasStrayed || !now.head) return [];
  const ground = (await graph.newCommits(now.head, start.tips))[0]?.parents[0] ?? now.head;
  const [foreign, changed] = [await graph.pathsBetween(start.head, ground), await graph.pathsBetween(opening, tree)];
  const unlike = await graph.pathsBetween(ground, tree);
  const paths = [...foreign].filter((path) => changed.has(path) && !unlike.has(path));
  const advice = `The goal's pull request cannot follow it there. Go back to ${start.head.slice(0, 12)} or to your commits on top of that, with your changes. Its branch is never rewritten, so merge the base if you need it.`;
  return paths.length > 0
    ? [`The checkout is on other commits, which change ${someOf(paths, String)}.\n${advice}`]
    : [];
}

/** The filter that the checkout's attributes name for each of these paths, if any. */
export async function filtersOf({ checkout }: Site, paths: readonly string[]): Promise<Map<string, string>> {
  const output =
    paths.length > 0 ? await checkout.git(["check-attr", "-z", "--stdin", "filter"], { input: listOf(paths) }) : "";
  // Matches `logo.psd`, `filter` and `lfs`, each ended by NUL.
  const found = [...output.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g)].map(
    ([, path = "", filter = ""]) => [path, filter] as const,
  );
  return new Map(found.filter(([, filter]) => !["unspecified", "unset", "set"].includes(filter)));
}

/** Why `tree` cannot be shipped, though that is not the agent's fault. `available` are the filters that git can run. */
export async function obstaclesOf(
  site: Site,
  base: string,
  tree: string,
  available: readonly string[],
): Promise<string[]> {
  const changes = await site.graph.differences(base, tree);
  // A file that has only been moved, or given another mode, is stored as it was. A link has no contents to filter.
  const old = new Set(changes.map(({ before }) => before?.slice(-40)));
  const written = changes.filter(({ after }) => after?.startsWith("100") && !old.has(after.slice(-40)));
  const filters = await filtersOf(
    site,
    written.map(({ name }) => readable(name)),
  );
  return [...new Set(filters.values())].flatMap((filter) => {
    const names = someOf(
      [...filters].flatMap(([path, each]) => (each === filter ? path : [])),
      String,
    );
    if (filter === "lfs") return `It cannot be shipped, since Goalpost does not upload to Git LFS: ${names}.`;
    return available.includes(filter)
      ? []
      : `It cannot be shipped, since git's filter "${filter}" is not set up in the checkout, and these would go out unfiltered: ${names}.`;
  });
}
