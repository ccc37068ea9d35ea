import { firstFew } from "../../goal/views/phrases.ts";
import { Refusal } from "../../util/errors.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import { changeOf, fateOf, openWorks } from "../earlier.ts";
import { newestOf, type Site } from "../git/site.ts";
import { type Staged, stageAll } from "../git/stage.ts";
import { baseNameOf, forge, isUnshipped, updateWork, type Work, workOf } from "../state.ts";
import { namesOf } from "../wording.ts";
import { handOver, makeMove } from "./move.ts";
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
  const candidates = openWorks(site).filter(({ goalId }) => goalId !== accounted.discarded);
  const { head, carried, remarks } = await stack(site, newest, isReset ? [] : candidates.slice(-MAX_CARRIED));
  const { tree: to, conflicts } = await graph.replay(isReset ? now.tree : accounted.tree, now.tree, head);
  if (conflicts.length > 0)
    throw inTheWay(site, `Changes in the checkout that no goal has made conflict with it: ${namesOf(conflicts)}.`);

  const follows = carried.map(({ goalId }) => goalId);
  const dropsWork = accounted.follows
    .flatMap((id) => (follows.includes(id) || id === accounted.discarded ? [] : (workOf(chat.record, id) ?? [])))
    .some((work) => isUnshipped(work) && !candidates.slice(-MAX_CARRIED).includes(work));
  const loses = isReset ? now.tree !== (await graph.treeOf(head)) : dropsWork;
  // A task's checkout keeps its own branch.
  const branch =
    repository.pull?.branch ??
    (chat.record.root && /^goalpost\/(?!saved-)/.test(now.branch) ? now.branch : repository.base);
  const saved = await save(site, now, { branch, accountedHead: accounted.head, loses });
  if (head !== now.head && (head !== newest || repository.pull))
    await handOver(site, [head], [now.head, await graph.find(`refs/heads/${repository.base}`)]);
  for (const path of isReset ? now.dirty : []) {
    await checkout.script("stash", `git -C ${quoted(`./${path}`)} stash -q --include-untracked`);
    remarks.push(`The changes inside the submodule ${path} are in its stash.`);
  }
  const host = (await graph.find(declaringRefOf(repository))) ?? newest;
  const standing = { head, tree: await graph.treeOf(head), follows };
  remarks.push(
    ...(await makeMove(site, {
      path: repository.path,
      from: now.tree,
      to,
      clone: { head, branch, host, standing },
    })),
  );
  const setAside = [accounted.discarded, ...(isReset ? candidates.map(({ goalId }) => goalId) : [])];
  for (const goalId of setAside)
    if (goalId) await chat.update((edit) => updateWork(edit, goalId, { isSetAside: true }));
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
      throw inTheWay(site, `The unshipped work of "${work.title}" conflicts with it: ${namesOf(conflicts)}.`);
    if (conflicts.length > 0) conflicting.push(`"${work.title}"`);
    const next = conflicts.length > 0 ? head : await graph.commitIfChanged(tree, head, work.title);
    if (next !== head) carried.push(work);
    head = next;
  }
  const remark = `Left out, as it is on its own branch and conflicts with the newest base: ${firstFew(conflicting, 5)}.`;
  return { head, carried, remarks: conflicting.length > 0 ? [remark] : [] };
}

function inTheWay({ repository }: Site, reason: string): Refusal {
  return new Refusal(
    `The checkout is not on the newest ${baseNameOf(repository)}. ${reason}`,
    "/repo reset saves what is there, and starts clean.",
  );
}

/** Makes a local branch of all that the move would lose: the files if it `loses` them, and commits that nothing else has. */
async function save(
  site: Site,
  now: Staged,
  { branch, accountedHead, loses }: { branch: string; accountedHead?: string; loses: boolean },
): Promise<string | undefined> {
  const { chat, repository, graph, checkout } = site;
  const replaced = await checkout.git(["for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`]);
  const known = [accountedHead, forge.of(chat.record).standings[repository.path]?.head].filter(
    (id) => id !== undefined,
  );
  const orphans: string[] = [];
  for (const tip of new Set([replaced, now.branch ? "" : now.head]))
    if (tip && (await graph.newCommits(tip, known)).length > 0) orphans.push(tip);
  if (!loses && orphans.length === 0) return undefined;
  const parents = [...new Set([...(now.head ? [now.head] : []), ...orphans])];
  const commit = await graph.commit(now.tree, parents, "Save the checkout");
  const name = `goalpost/saved-${commit.slice(0, 7)}`;
  await handOver(site, [commit], parents);
  await checkout.script("branch", `git update-ref ${quoted(`refs/heads/${name}`)} ${commit}`);
  return name;
}
