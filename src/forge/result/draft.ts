import type { Difference } from "../../workspace/checkpoints/repository.ts";
import type { Checkpoints } from "../../workspace/checkpoints/types.ts";
import { lessByProducts } from "../git/by-products.ts";
import type { Site } from "../git/site.ts";
import { type Staged, stageAll, withVersions } from "../git/stage.ts";
import type { Conflict, Start } from "../state.ts";
import { BASE_MESSAGE } from "../wording.ts";
import { unresolvedOf } from "./flaws.ts";
import { type Ground, groundOf } from "./ground.ts";
import { subfolderOf } from "./start.ts";
import { lessUsersChanges } from "./whose.ts";

/** The result that a goal would end in now, before it is a commit. */
export interface Draft extends Ground {
  now: Staged;
  /** The files that only gates and installs have made, which `now` lacks, by their path in the repository. */
  byProducts: ReadonlySet<string>;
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
  const { chat, signal } = site;
  const subfolder = subfolderOf(site);
  // Git comes first, so that a file which the user writes meanwhile is known to be theirs.
  const whole = await stageAll(site);
  const now = await lessByProducts(site, whole, start.tree);
  const taken = await chat.checkpoints.attempt(signal, async (checkpoints, baseline) => {
    const snapshot = await checkpoints.snapshot(signal);
    const { users, touched, ...rest } = await checkpoints.separate(baseline, snapshot);
    const { strayFiles } = chat.checkpoints;
    const separated = { ...rest, users: [...users, ...strayFiles], touched: [...touched, ...strayFiles] };
    const changed = await checkpoints.differences(baseline, snapshot);
    return { checkpoints, baseline, snapshot, separated, changed };
  });
  if (!taken) return undefined;
  const { checkpoints, baseline, snapshot, changed } = taken;
  const ground = await withAccepted(
    site,
    await groundOf(site, start, now),
    checkpoints,
    start.snapshot ?? baseline,
    baseline,
  );
  const { tree, users } = await lessUsersChanges(site, ground, now, { ...taken, subfolder });
  const base = await baseLessLeftovers(site, start, ground, tree);
  const unresolved = await unresolvedOf(site, start, tree);
  const byProducts = await site.graph.pathsBetween(now.tree, whole.tree);
  return { ...ground, base, now, byProducts, subfolder, tree, snapshot, changed, users, unresolved };
}

/** A goal that goes on with changes which the agent left behind, as a second attempt does, takes all of them over. */
async function baseLessLeftovers(
  { graph }: Site,
  start: Start,
  { base, clean, origin }: Ground,
  tree: string,
): Promise<string> {
  const leftovers = new Set(start.leftovers.map(([path]) => path));
  if (leftovers.size === 0 || ![...(await graph.pathsBetween(base, tree))].some((path) => leftovers.has(path)))
    return base;
  const without = await graph.treeTaking(base, clean, (path) => leftovers.has(path));
  return graph.commitIfChanged(without, origin, BASE_MESSAGE);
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
