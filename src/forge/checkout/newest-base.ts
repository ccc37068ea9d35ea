import { firstFew } from "../../goal/views/phrases.ts";
import { Refusal } from "../../util/errors.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import { changeOf, fateOf, openWorks } from "../earlier.ts";
import { lessByProducts } from "../git/by-products.ts";
import { newestOf, type Site } from "../git/site.ts";
import { stageAll } from "../git/stage.ts";
import { baseNameOf, type Conflict, isUnshipped, type Work, workOf } from "../state.ts";
import { namesOf } from "../wording.ts";
import { handOver } from "./hand-over.ts";
import { makeMove } from "./move.ts";
import { saveOrphans } from "./save.ts";
import { accountedIn } from "./standing.ts";
import { declaringRefOf } from "./submodules.ts";

/** Older unmerged goals stay out of the checkout, and can still be shipped. */
const MAX_CARRIED = 20;
/** Git does not see changes to files with these flags, and no later goal should inherit that. */
const CLEAR_FLAGS = `git ls-files -v | sed -n 's/^[a-z] //p' | git update-index --no-assume-unchanged --stdin
  git config --bool core.sparseCheckout | grep -q true ||
    git ls-files -v | sed -n 's/^S //p' | git update-index --no-skip-worktree --stdin`;

export interface Moved {
  isMoved: boolean;
  /** The titles of the unmerged goals that the checkout holds. */
  carried: string[];
  /** The local branch that has what the checkout no longer holds. */
  saved?: string;
  /** Plain sentences. */
  remarks: string[];
}

/**
 * Puts a clone on the newest base, with the unmerged goals as commits and all else as uncommitted changes. With
 * `isReset`, it gets the base alone. Refuses, and changes nothing, if unshipped work conflicts. Fetch first.
 */
export async function moveToNewest(site: Site, isReset = false): Promise<Moved> {
  const { chat, repository, graph, checkout } = site;
  const newest = await newestOf(site);
  await checkout.fetch(site.mirror);
  await checkout.script("update-index", CLEAR_FLAGS);
  const now = await stageAll(site);
  const accounted = await accountedIn(site, now);
  const candidates = openWorks(site).filter(({ goalId }) => !accounted.discarded.includes(goalId));
  const recent = candidates.slice(-MAX_CARRIED);
  const { head, carried, remarks } = await stack(site, newest, isReset ? [] : recent);
  // What a gate has made, such as a first lock file, gives way once the base has a file of that name.
  const byProducts = await graph.pathsBetween((await lessByProducts(site, now, accounted.tree)).tree, now.tree);
  const ours = await graph.treeTaking(now.tree, head, (path, { after }) => byProducts.has(path) && after !== undefined);
  const { tree: to, conflicts } = await graph.replay(isReset ? ours : accounted.tree, ours, head);
  if (conflicts.length > 0) throw inTheWay(site, "Uncommitted changes in the checkout conflict", conflicts);

  const follows = carried.map(({ goalId }) => goalId);
  const stacked = recent.map(({ goalId }) => goalId);
  const dropped = accounted.follows.flatMap((id) => (stacked.includes(id) ? [] : (workOf(chat.record, id) ?? [])));
  const loses = isReset ? now.tree !== (await graph.treeOf(head)) : dropped.some(isUnshipped);
  // A task's checkout keeps its own branch.
  const branch =
    repository.pull?.branch ??
    (chat.record.root && /^goalpost\/(?!saved-)/.test(now.branch) ? now.branch : repository.base);
  const saved = await saveOrphans(site, now, [branch], [accounted.head], loses);
  if (head !== now.head && (head !== newest || repository.pull))
    await handOver(site, [head], [now.head, await graph.find(`refs/heads/${repository.base}`)]);
  for (const path of isReset ? now.dirty : []) {
    await checkout.script("stash", `git -C ${quoted(`./${path}`)} stash -q --include-untracked`);
    remarks.push(`The changes inside the submodule ${path} are in its stash.`);
  }
  const setAside = [...accounted.discarded, ...(isReset ? candidates.map(({ goalId }) => goalId) : [])];
  const host = (await graph.find(declaringRefOf(repository))) ?? newest;
  const clone = { head, branch, host, standing: { head, tree: await graph.treeOf(head), follows } };
  const move = { path: repository.path, from: now.tree, to, clone, left: now.head, saved, setAside };
  remarks.push(...(await makeMove(site, move)));
  return { isMoved: to !== now.tree, carried: carried.map(({ title }) => title), saved, remarks };
}

/** Lays each goal that is not merged or closed on `newest`, as one commit. */
async function stack(
  site: Site,
  newest: string,
  works: readonly Work[],
): Promise<{ head: string; carried: Work[]; remarks: string[] }> {
  const { graph } = site;
  let head = newest;
  const carried: Work[] = [];
  const conflicting: string[] = [];
  for (const work of works) {
    const fate = await fateOf(site, work);
    if (fate !== "open" && !isUnshipped(work)) continue;
    const { tree, conflicts } = await graph.replay(...(await changeOf(site, work, fate, newest)), head);
    if (conflicts.length > 0 && isUnshipped(work))
      throw inTheWay(
        site,
        `The unshipped work of "${work.title}" needs earlier work that is gone, or conflicts`,
        conflicts,
      );
    if (conflicts.length > 0) conflicting.push(`"${work.title}"`);
    const next = conflicts.length > 0 ? head : await graph.commitIfChanged(tree, head, work.title);
    if (next !== head) carried.push(work);
    head = next;
  }
  const remark = `Left out, as it is on its own branch and conflicts with the newest base: ${firstFew(conflicting, 5)}.`;
  return { head, carried, remarks: conflicting.length > 0 ? [remark] : [] };
}

function inTheWay({ repository }: Site, subject: string, conflicts: readonly Conflict[]): Refusal {
  return new Refusal(
    `${subject} with the newest ${baseNameOf(repository)}: ${namesOf(conflicts)}.`,
    "/repo reset saves what is there, and starts clean.",
  );
}
