import { join, relative } from "node:path";
import { Refusal } from "../../util/errors.ts";
import { foldersOf } from "../../util/file-names.ts";
import { type Difference, readable } from "../../workspace/checkpoints/repository.ts";
import type { Checkpoints } from "../../workspace/checkpoints/types.ts";
import { inspect, realPath } from "../../workspace/paths.ts";
import { ownsClone } from "../checkout/clone.ts";
import { accountedIn } from "../checkout/standing.ts";
import { openWorks } from "../earlier.ts";
import { lessByProducts } from "../git/by-products.ts";
import { newestOf, type Site } from "../git/site.ts";
import { LIST_FILTERS, type Staged, stageAll, withVersions } from "../git/stage.ts";
import { baseNameOf, type Conflict, forge, type Start } from "../state.ts";
import { BASE_MESSAGE } from "../wording.ts";

const MAX_TIPS = 50;
const MAX_LEFTOVERS = 200;

/** The chat's folder within its repository. */
export function subfolderOf({ chat, repository }: Site): string {
  return relative(repository.path, realPath(chat.folder.path));
}

/**
 * Makes the checkout as it is the goal's start. If the goal has a first checkpoint already, as one that takes over the
 * work for a message has, then what has changed since that checkpoint is the goal's work.
 */
export async function begin(site: Site, goalId: string): Promise<Start> {
  const { chat, graph, checkout, repository } = site;
  const isBegun = chat.checkpoints.hasBaseline;
  const isClone = ownsClone(site);
  // The first checkpoint ends the record of what the agent did before.
  const agents = isClone && !isBegun ? await (await chat.checkpoints.open()).agentsChanges().catch(() => []) : [];
  // The checkpoint comes first, so that a file which the user writes meanwhile is never taken for the agent's.
  const snapshot = isBegun ? await chat.checkpoints.requireBaseline() : await firstCheckpoint(site);
  const now = await lessByProducts(site, await stageAll(site));
  const { head } = now;
  const origin = head && ((await graph.mergeBase(head, await newestOf(site))) ?? (isClone ? head : undefined));
  if (!head || !origin)
    throw new Refusal(`the checkout shares no history with ${baseNameOf(repository)}. Check out that branch first`);

  const tree = isBegun ? await treeAt(site, snapshot, now) : now.tree;
  const { tree: accounted, follows } = isClone
    ? await accountedIn(site, { ...now, tree })
    : { tree: origin, follows: openWorks(site).map((work) => work.goalId) };
  // A goal that was pushed before it had a start is accounted for already, and is no part of its own base.
  const clean = isClone && follows.includes(goalId) ? origin : accounted;
  const [tips = "", filters = ""] = (
    await checkout.script(
      "config",
      `echo $(git for-each-ref --sort=-committerdate --count=${MAX_TIPS} --format='%(objectname)' refs/heads)
      echo $(${LIST_FILTERS} | sed 's/^filter[.]//; s/[.][a-z]*$//')`,
    )
  ).split("\n");
  return storeStart(site, {
    ...{ goalId, origin, clean, tree, snapshot, head, branch: now.branch, conflicts: [] },
    base: await graph.commitIfChanged(tree, head, BASE_MESSAGE),
    leftovers: isClone ? await leftoversOf(site, clean, tree, agents) : [],
    follows: follows.filter((id) => id !== goalId),
    tips: tips.split(" ").filter(Boolean),
    filters: filters.split(" ").filter(Boolean),
  });
}

/** Those of the changes from `clean` to `tree` that the agent alone has made, in one attempt or in several. */
async function leftoversOf(
  site: Site,
  clean: string,
  tree: string,
  agents: readonly Difference[],
): Promise<Start["leftovers"]> {
  const earlier = new Map(forge.of(site.chat.record).start?.leftovers);
  const subfolder = subfolderOf(site);
  const steps = new Map(agents.map((step) => [join(subfolder, readable(step.name)), step]));
  const leftovers = (await site.graph.differences(clean, tree)).flatMap(
    ({ name, before = "", after = "" }): Start["leftovers"] => {
      const path = readable(name);
      const { before: from = "", after: to = "" } = steps.get(path) ?? { before: after, after };
      return to === after && (from === before || from === earlier.get(path)) ? [[path, after]] : [];
    },
  );
  return leftovers.slice(0, MAX_LEFTOVERS);
}

/** Takes the first checkpoint of a round, once its files are in place. */
export async function beginRound(site: Site, start: Start): Promise<Start> {
  const snapshot = await firstCheckpoint(site);
  const { tree } = await lessByProducts(site, await stageAll(site), start.opening);
  const conflicts = start.conflicts.map((conflict) => ({ ...conflict, changedAt: changedAt(site, conflict) }));
  return storeStart(site, { ...start, tree, snapshot, conflicts });
}

/** When any file of the conflict was last written. */
export function changedAt({ repository }: Site, { paths }: Conflict): number {
  return Math.max(0, ...paths.map((path) => inspect(join(repository.path, path))?.ctimeMs ?? 0));
}

/** Without checkpoints, nothing would tell the agent's changes from the user's. */
async function firstCheckpoint({ chat: { checkpoints }, signal }: Site): Promise<string> {
  await checkpoints.start(signal);
  return checkpoints.requireBaseline();
}

async function storeStart(site: Site, start: Start): Promise<Start> {
  await keepObjectsOf(site, start);
  await site.chat.update((edit) => void Object.assign(forge.in(edit), { start }));
  return start;
}

/** Call before a start is stored, so that its commits and trees outlive the checkout's. */
export function keepObjectsOf({ graph }: Site, start: Start): Promise<void> {
  const { goalId, origin, clean, base, tree, opening = tree } = start;
  return graph.store.keep(
    goalId,
    [base],
    [
      [origin, base],
      [origin, clean],
      [base, tree],
      [base, opening],
    ],
  );
}

/** The checkout's tree, with the files that have changed since a checkpoint as they were then. */
async function treeAt(site: Site, snapshot: string, now: Staged): Promise<string> {
  const [checkpoints, subfolder] = [await site.chat.checkpoints.open(), subfolderOf(site)];
  const to = await checkpoints.snapshot(site.signal);
  const submodules = now.submodules.map((path) => relative(subfolder, path));
  const paths = await committable(checkpoints, snapshot, to, submodules);
  return withVersions(site, now.tree, { checkpoints, snapshot, subfolder, paths });
}

/** The files that differ between two checkpoints, except those that git would not commit. */
export async function committable(
  checkpoints: Checkpoints,
  from: string,
  to: string,
  submodules: readonly string[],
): Promise<string[]> {
  const changes = await checkpoints.changes(from, to);
  const ignored = new Set(
    await checkpoints.ignoredNow(changes.filter(({ kind }) => kind === "added").map(({ path }) => path)),
  );
  const isInSubmodule = (path: string): boolean => foldersOf(path).some((folder) => submodules.includes(folder));
  return changes.map(({ path }) => path).filter((path) => !ignored.has(path) && !isInSubmodule(path));
}
