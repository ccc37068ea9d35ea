import { basename, join, relative } from "node:path/posix";
import { foldersOf } from "../../util/file-names.ts";
import { type Difference, readable } from "../../workspace/checkpoints/repository.ts";
import type { Checkpoints, Separated } from "../../workspace/checkpoints/types.ts";
import { isSubmodule } from "../git/graph.ts";
import type { Site } from "../git/site.ts";
import { type Staged, withVersions } from "../git/stage.ts";
import type { Ground } from "./ground.ts";
import { committable } from "./start.ts";

/** What the checkpoints of the goal's `subfolder` say of the changes since `baseline`. */
interface Attribution {
  checkpoints: Checkpoints;
  subfolder: string;
  baseline: string;
  changed: Difference[];
  separated: Separated;
}

/** Takes the user's part out of what git would commit. `users` are the files that they have changed. */
export async function lessUsersChanges(
  site: Site,
  ground: Ground,
  now: Staged,
  attribution: Attribution,
): Promise<{ tree: string; users: Set<string> }> {
  const { checkpoints, subfolder, changed, separated } = attribution;
  const agentsAlone = await site.graph.treeTaking(
    ground.measured,
    now.tree,
    agentsChanges(subfolder, separated, changed),
  );
  const paths = await sharedFiles(site, ground, now, attribution);
  const agents = await withVersions(site, agentsAlone, { checkpoints, snapshot: separated.agents, subfolder, paths });
  const { tree, earlier } = await lessEarlierRounds(site, ground, agents);
  return { tree, users: new Set([...separated.touched.map((path) => join(subfolder, path)), ...earlier]) };
}

/** Of the files that both have changed, those that git would commit. */
async function sharedFiles(
  { graph }: Site,
  ground: Ground,
  now: Staged,
  { checkpoints, subfolder, baseline, separated }: Attribution,
): Promise<string[]> {
  if (separated.shared.length === 0) return [];
  const submodules = now.submodules.map((path) => relative(subfolder, path));
  const unignored = new Set(await committable(checkpoints, baseline, separated.agents, submodules));
  const staged = await graph.pathsBetween(ground.measured, now.tree);
  return separated.shared.filter((path) => unignored.has(path) || staged.has(join(subfolder, path)));
}

/** Gives a test for whether a change that git sees, by its path in the repository, is the agent's alone. */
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
