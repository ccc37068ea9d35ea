import { basename, join, relative } from "node:path/posix";
import { foldersOf } from "../../util/file-names.ts";
import { type Difference, readable } from "../../workspace/checkpoints/repository.ts";
import type { Checkpoints, Separated } from "../../workspace/checkpoints/types.ts";
import { isSubmodule } from "../git/graph.ts";
import type { Site } from "../git/site.ts";
import { type Staged, stageAll, withVersions } from "../git/stage.ts";
import type { Conflict, Start } from "../state.ts";
import { unresolvedOf } from "./flaws.ts";
import { type Ground, groundOf } from "./ground.ts";
import { committable, subfolderOf } from "./start.ts";

/** The result that a goal would end in now, before it is a commit. */
export interface Draft extends Ground {
  now: Staged;
  subfolder: string;
  /** What `git add -A` would commit, less what the user wrote. */
  tree: string;
  /** The folder's checkpoint, and how it differs from the goal's first. */
  snapshot: string;
  changed: Difference[];
  /** The files that the user has changed, by their path in the repository. */
  users: ReadonlySet<string>;
  unresolved: Conflict[];
}

/** Resolves to undefined if checkpoints fail. */
export async function draftOf(site: Site, start: Start): Promise<Draft | undefined> {
  const { chat, graph, signal } = site;
  const subfolder = subfolderOf(site);
  // Git comes first, so that a file which the user writes meanwhile is known to be theirs.
  const now = await stageAll(site);
  const taken = await chat.checkpoints.attempt(signal, async (checkpoints, baseline) => {
    const snapshot = await checkpoints.snapshot(signal);
    const { users, touched, ...rest } = await checkpoints.separate(baseline, snapshot);
    const { strayFiles } = chat.checkpoints;
    const separated = { ...rest, users: [...users, ...strayFiles], touched: [...touched, ...strayFiles] };
    const changed = await checkpoints.differences(baseline, snapshot);
    return { checkpoints, baseline, snapshot, separated, changed };
  });
  if (!taken) return undefined;
  const { checkpoints, baseline, snapshot, separated, changed } = taken;
  const ground = await withAccepted(
    site,
    await groundOf(site, start, now),
    checkpoints,
    start.snapshot ?? baseline,
    baseline,
  );

  const whole = await graph.treeTaking(ground.measured, now.tree, agentsChanges(subfolder, separated, changed));
  const submodules = now.submodules.map((path) => relative(subfolder, path));
  const sharable = new Set(
    separated.shared.length > 0 ? await committable(checkpoints, baseline, separated.agents, submodules) : [],
  );
  // A file that git tracks goes out whatever the ignore rules say.
  const tracked = separated.shared.length > 0 ? await graph.pathsBetween(ground.measured, now.tree) : sharable;
  const paths = separated.shared.filter((path) => sharable.has(path) || tracked.has(join(subfolder, path)));
  const agents = await withVersions(site, whole, { checkpoints, snapshot: separated.agents, subfolder, paths });
  const { tree, earlier } = await lessEarlierRounds(site, ground, agents);
  const users = new Set([...separated.touched.map((path) => join(subfolder, path)), ...earlier]);
  const base = await withLeftovers(site, start, ground, tree);
  return {
    ...ground,
    ...base,
    now,
    subfolder,
    tree,
    snapshot,
    changed,
    users,
    unresolved: await unresolvedOf(site, start, tree),
  };
}

/** What the user wrote before a round began is in its first checkpoint, and must be taken out as well. */
async function lessEarlierRounds(
  { graph }: Site,
  { measured, opening }: Ground,
  agents: string,
): Promise<{ tree: string; earlier: string[] }> {
  const changes = await graph.differences(opening, measured);
  if (changes.length === 0) return { tree: agents, earlier: [] };
  const made = new Set(changes.filter(({ before }) => !before).map(({ name }) => readable(name)));
  const merged = await graph.replayOr(measured, agents, opening, agents);
  return {
    tree: await graph.treeTaking(merged, opening, (path) => made.has(path)),
    earlier: changes.map(({ name }) => readable(name)),
  };
}

/** A goal that goes on with changes which the agent left behind, as a second attempt does, takes all of them over. */
async function withLeftovers(
  { graph }: Site,
  start: Start,
  { base, clean, origin }: Ground,
  tree: string,
): Promise<{ base: string }> {
  const leftovers = new Set(start.leftovers.map(([path]) => path));
  if (leftovers.size === 0 || ![...(await graph.pathsBetween(base, tree))].some((path) => leftovers.has(path)))
    return { base };
  const without = await graph.treeTaking(base, clean, (path) => leftovers.has(path));
  return { base: await graph.commitIfChanged(without, origin, "Changes that are not the goal's") };
}

/** The user's versions that /accept has put into the goal's first checkpoint belong to its base too. */
async function withAccepted(
  site: Site,
  ground: Ground,
  checkpoints: Checkpoints,
  first: string,
  snapshot: string,
): Promise<Ground> {
  // Checkpoints that were lost and started afresh cannot be compared.
  const paths = (await checkpoints.changes(first, snapshot).catch(() => [])).map(({ path }) => path);
  if (paths.length === 0) return ground;
  const versions = { checkpoints, snapshot, subfolder: subfolderOf(site), paths };
  const base = await site.graph.commitIfChanged(
    await withVersions(site, ground.base, versions),
    ground.base,
    "Accepted changes",
  );
  const [measured, opening] = [
    await withVersions(site, ground.measured, versions),
    await withVersions(site, ground.opening, versions),
  ];
  return { ...ground, base, measured, opening };
}

/** Gives a test for whether a change that git sees, by its path in the repository, is the agent's. */
function agentsChanges(
  subfolder: string,
  separated: Separated,
  changed: readonly Difference[],
): (path: string, change: Difference) => boolean {
  const users = new Set([...separated.users, ...separated.shared].map((path) => join(subfolder, path)));
  const seen = new Set(changed.map(({ name }) => join(subfolder, readable(name))));
  const usersFolders = new Set([...users].flatMap(foldersOf));
  const agentsFolders = new Set([...seen].filter((path) => !users.has(path)).flatMap(foldersOf));
  const hasUsersRules = [...users].some((path) => basename(path) === ".gitignore");
  return (path, { before, after }) => {
    if (users.has(path) || (subfolder && !path.startsWith(`${subfolder}/`))) return false;
    if (isSubmodule(after)) return !usersFolders.has(path) || agentsFolders.has(path);
    // A file that no checkpoint saw was ignored at the start, and it may be the user who has changed that.
    return before !== undefined || seen.has(path) || !hasUsersRules;
  };
}
