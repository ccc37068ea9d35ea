import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { inspect, isInside } from "../../paths.ts";
import type { HistoryLoss, HistoryUndone } from "../types.ts";
import { projectGit, readPointer } from "./git-folders.ts";
import { type History, objectsOf, ownFile, readRefs, STASH } from "./history.ts";
import {
  type Changed,
  describeRef,
  hasLostStaged,
  headOf,
  historyIn,
  isGone,
  isRemote,
  type LostRef,
  lossesOf,
  lostRefs,
  placeOf,
  refsOf,
  shortName,
  spareNameOf,
} from "./history-losses.ts";
import type { Kept } from "./index.ts";
import { shareObjects } from "./objects.ts";
import { isUnsure } from "./runs.ts";
import { restoreSettings } from "./settings-restore.ts";
import { isSameFile, type KeptFile, makeFolderFor } from "./vault.ts";

/** What the old refs and index rely on, and a new `git init` lacks. The stash's log comes back with its entries. */
const COMPANIONS =
  /^(logs\/(?!refs\/stash$)|worktrees\/|sharedindex\.|refs\/remotes\/.+\/HEAD$|objects\/info\/alternates$|info\/(?!attributes$))/;
/** Where git notes an unfinished merge, rebase or cherry-pick. */
const OPERATION =
  "MERGE_HEAD MERGE_MODE MERGE_MSG CHERRY_PICK_HEAD REVERT_HEAD REBASE_HEAD rebase-merge rebase-apply sequencer".split(
    " ",
  );
const REASON = ["-m", "goalpost: /undo"];

/** Writes what the git folder `target` lacks of a repository. HEAD comes last, since it makes the folder a repository. */
export async function rebuild(kept: Kept, history: History, target: string): Promise<void> {
  for (const folder of ["objects", "refs", "hooks"]) await makeFolderFor(join(target, folder, "any"));
  await shareObjects(objectsOf(kept.repository, history.common), target);
  for (const [name, file] of history.files.toSorted(([a], [b]) => Number(a === "HEAD") - Number(b === "HEAD"))) {
    if (kept.vault.has(file.id) && !inspect(join(target, name))) await kept.vault.putBack(file, join(target, name));
  }
}

/** Brings back what one repository has lost. It removes no commit or ref, and can be run again after a kill. */
export class HistoryRestoration {
  private readonly place: string;

  constructor(
    private readonly kept: Kept,
    private readonly changed: Changed,
    private readonly result: HistoryUndone,
  ) {
    this.place = placeOf(kept, changed.first);
  }

  async carryOut(): Promise<void> {
    const { kept, changed, result } = this;
    const losses = await lossesOf(kept, changed);
    const isNamed = (loss: HistoryLoss): boolean =>
      result.back.some((each) => each.place === loss.place && each.kind === loss.kind && each.name === loss.name);
    try {
      if (isGone(changed)) await this.restoreWhole();
      else if (losses.length > 0) await this.restoreObjects();
      const refs = await this.restoreRefs();
      await restoreSettings(kept, changed, refs);
      await this.restoreIndex(refs);
    } catch {
      result.notBack.push(...losses.filter((loss) => !isNamed(loss)));
    }
  }

  private async restoreWhole(): Promise<void> {
    const { lastGood } = this.changed;
    const loss: HistoryLoss = { place: this.place, kind: "repository", name: "" };
    await rebuild(this.kept, lastGood, lastGood.common);
    // A ref's file may hold nonsense instead of being gone.
    for (const [name, file] of (await this.currentRefs()) ? [] : lastGood.files) {
      if (/^(HEAD$|packed-refs$|refs\/)/.test(name)) await this.kept.vault.putBack(file, join(lastGood.common, name));
    }
    if (!(await this.currentRefs())) throw new Error("git cannot read the repository");
    this.result[lastGood.isWhole ? "back" : "notBack"].push(loss);
  }

  private async restoreObjects(): Promise<void> {
    const { kept, changed } = this;
    const { common } = changed.first;
    for (const [name, runs] of changed.files) {
      const { before, after } = runs.at(-1) ?? {};
      const isUntouched = isSameFile(after, new Map(changed.now?.files).get(name));
      const isWanted =
        name === "shallow"
          ? !after && (await this.lacksCommitOf(before))
          : COMPANIONS.test(name) && (!after || name === "info/exclude");
      if (isWanted && isUntouched && before && kept.vault.has(before.id))
        await kept.vault.putBack(before, join(common, name));
    }
    await shareObjects(objectsOf(kept.repository, common), common);
  }

  /** A repository that was deepened has the commits at its former edge, and must not be cut off there again. */
  private async lacksCommitOf(shallow: KeptFile | undefined): Promise<boolean> {
    return (await this.git("cat-file", "-e", this.kept.vault.text(shallow).split("\n")[0] ?? "")) === undefined;
  }

  /** Resolves to the refs as they are afterwards. */
  private async restoreRefs(): Promise<Map<string, string>> {
    const { kept, changed, result, place } = this;
    const refs = (await this.currentRefs()) ?? new Map<string, string>();
    const beforeUndo = refsOf(kept, changed.now);
    const lost = refs.size > 0 || changed.now?.refs ? await lostRefs(kept, changed, refs) : [];
    const done = new Set<string>();
    // Stash entries are listed newest first, and each one that comes back goes on top.
    const stashes = lost.filter(({ name }) => name.startsWith(STASH)).reverse();
    for (const ref of [...lost.filter(({ name }) => !name.startsWith(STASH)), ...stashes]) {
      const { name, before, after } = ref;
      const isStash = name.startsWith(STASH);
      const isFree =
        !done.has(name) && ((beforeUndo.get(name) === after && !isUnsure(ref)) || (name !== "HEAD" && !refs.has(name)));
      const isBack = isStash
        ? await this.setRef("refs/stash", name.slice(STASH.length), before)
        : isFree && (await this.setRef(name, before));
      const isSpare = !isBack && !isStash && !isRemote(name) && (await this.setRef(spareNameOf(name, before), before));
      if (isBack) done.add(name);
      if (isBack) refs.set(name, before);
      const loss = { ...describeRef(place, ref), ...(isSpare && { as: shortName(spareNameOf(name, before)) }) };
      if (!isRemote(name)) result[isBack || isSpare ? "back" : "notBack"].push(loss);
    }
    if (stashes[0]) await this.restoreStashOrder(stashes[0], refs);
    await this.restoreHead(refs, done);
    const former = new Set(refsOf(kept, changed.first).values());
    for (const [name, runs] of changed.refs) {
      // A branch that the agent only made or renamed holds no commit of its own.
      if (runs[0]?.before === undefined && former.has(refs.get(name) ?? "")) continue;
      const isAgents = name.startsWith("refs/heads/") && refs.has(name) && refs.get(name) === runs.at(-1)?.after;
      if (isAgents && refs.get(name) !== runs[0]?.before) result.staying.push(join(place, shortName(name)));
    }
    return refs;
  }

  /** The files are going back to those of the branch that was checked out, so HEAD goes back to it too. */
  private async restoreHead(refs: ReadonlyMap<string, string>, restored: ReadonlySet<string>): Promise<void> {
    const { kept, changed, place } = this;
    const { common, own } = changed.first;
    const run = changed.files.get(relative(common, join(own, "HEAD")))?.at(-1);
    const { branch, commit } = headOf(kept, historyIn(run?.origin, common));
    const isUntouched = run && !isUnsure(run) && isSameFile(run.after, ownFile(changed.now, "HEAD"));
    if (!branch || !commit || !isUntouched || readPointer(join(own, "HEAD")) === `ref: ${branch}`) return;
    const fits = restored.has(branch) || refs.get(branch) === commit;
    const isBack = fits && (await this.git("symbolic-ref", ...REASON, "HEAD", branch)) !== undefined;
    this.result[isBack ? "back" : "notBack"].push({ place, kind: "head", name: shortName(branch) });
  }

  /** Refuses an object whose history is not all there, since a ref to it would break the repository. */
  private async setRef(name: string, object: string, message?: string): Promise<boolean> {
    const check = ["rev-list", "--quiet", "--objects", "--missing=allow-promisor", object, "--not", "--all", "--"];
    if (!this.changed.lastGood.isWhole && (await this.git(...check)) === undefined) return false;
    const reason = message ? ["--create-reflog", "-m", message] : REASON;
    return (await this.git("update-ref", "--no-deref", ...reason, name, object)) !== undefined;
  }

  /** If the stash has exactly its former entries, it gets their order and dates back too. */
  private async restoreStashOrder({ origin }: LostRef, refs: ReadonlyMap<string, string>): Promise<void> {
    const { kept } = this;
    const { common } = this.changed.first;
    const former = historyIn(origin, common);
    const stashesIn = (all: ReadonlyMap<string, string>): string[] =>
      [...all.keys()].filter((name) => name.startsWith(STASH));
    const [wanted, log] = [stashesIn(refsOf(kept, former)), new Map(former?.files).get("logs/refs/stash")];
    if (!log || !kept.vault.has(log.id) || `${wanted.toSorted()}` !== `${stashesIn(refs).sort()}`) return;
    if (await this.setRef("refs/stash", wanted[0]?.slice(STASH.length) ?? ""))
      await kept.vault.putBack(log, join(common, "logs/refs/stash"));
  }

  /** The old index fits only the commit that it was made on, and must not replace what the user has staged since. */
  private async restoreIndex(refs: ReadonlyMap<string, string>): Promise<void> {
    const { kept, changed, result, place } = this;
    const { first, last, now, files } = changed;
    const runs = files.get(relative(first.common, join(first.own, "index"))) ?? [];
    // Git rewrites the index when it only looks at files, so a new run need not mean that the user staged anything.
    let wanted = runs.at(-1);
    for (const run of runs.slice(0, -1).reverse()) {
      if (isUnsure(run) || !(await this.stagesTheSame(run.after, wanted?.before))) break;
      wanted = run;
    }
    if (!wanted?.before) return;
    const head = readPointer(join(first.own, "HEAD")) ?? "";
    const commit = head.startsWith("ref: ") ? refs.get(head.slice("ref: ".length)) : head;
    const fits =
      commit === headOf(kept, historyIn(wanted.origin, first.common)).commit && kept.vault.has(wanted.before.id);
    const isBack =
      fits &&
      (!isUnsure(wanted) || !wanted.after) &&
      !inspect(join(first.own, "index.lock")) &&
      (await this.stagesTheSame(ownFile(last, "index"), ownFile(now, "index")));
    if (!isGone(changed) && (await hasLostStaged(kept, changed)))
      result[isBack ? "back" : "notBack"].push({ place, kind: "staged", name: "" });
    if (!isBack || !(now?.refs || isGone(changed)) || (await this.stagesTheSame(wanted.before, ownFile(now, "index"))))
      return;
    await shareObjects(objectsOf(kept.repository, first.common), first.common);
    await this.restoreOperation(historyIn(wanted.origin, first.common));
    await kept.vault.putBack(wanted.before, join(first.own, "index"));
  }

  /** With the old index, a merge that the agent left unfinished would be committed without the other side's changes. */
  private async restoreOperation(former: History | undefined): Promise<void> {
    const { common, own } = this.changed.first;
    for (const name of OPERATION) await rm(join(own, name), { recursive: true, force: true });
    for (const [name, file] of former?.files ?? []) {
      const path = join(common, name);
      if (OPERATION.some((each) => isInside(path, join(own, each)))) await this.kept.vault.putBack(file, path);
    }
  }

  private async stagesTheSame(a: KeptFile | undefined, b: KeptFile | undefined): Promise<boolean> {
    if (isSameFile(a, b)) return true;
    const { repository, vault } = this.kept;
    const list = (index: KeptFile | undefined): Promise<string | undefined> =>
      projectGit(repository, this.changed.first.own, ["ls-files", "--stage", "-z"], {
        GIT_INDEX_FILE: vault.pathOf(index?.id ?? "none"),
      });
    const listing = await list(a);
    return listing !== undefined && listing === (await list(b));
  }

  private async currentRefs(): Promise<Map<string, string> | undefined> {
    const { own } = this.changed.first;
    const refs = await readRefs(this.kept.repository, own, readPointer(join(own, "HEAD")));
    return refs && new Map(refs);
  }

  private git(...parameters: string[]): Promise<string | undefined> {
    return projectGit(this.kept.repository, this.changed.first.own, parameters);
  }
}
