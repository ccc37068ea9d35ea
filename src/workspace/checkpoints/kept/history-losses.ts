import { relative } from "node:path";
import { isInside } from "../../paths.ts";
import type { HistoryLoss, Span } from "../types.ts";
import { projectGit } from "./git-folders.ts";
import { type History, ownFile, type Refs, STASH } from "./history.ts";
import type { Kept, KeptState } from "./index.ts";
import { type Run, Runs, stepsOf } from "./runs.ts";
import { isSameFile, type KeptFile } from "./vault.ts";

/** Git keeps these for its own ends, and drops or moves them in everyday work. */
const PASSING_REFS = /^refs\/(bisect|rewritten|prefetch|worktree|original|pull)\//;

/** What some spans did to one repository that was there before them. */
export interface Changed {
  /** The repository when the spans first changed it, and when it was last in working order. */
  first: History;
  lastGood: History;
  /** The repository after the spans' last change, and at present. */
  last: History | undefined;
  now: History | undefined;
  refs: Runs<string>;
  files: Runs<KeptFile>;
}

export interface LostRef extends Run<string> {
  name: string;
  before: string;
}

export function changedRepositories(kept: Kept, spans: readonly Span[], now = kept.last): Changed[] {
  const all = new Map<string, Changed | undefined>();
  for (const step of stepsOf(kept, spans)) {
    for (const { common } of [...step.from.histories, ...step.to.histories]) {
      if (historyIn(step.from, common)?.refs || all.has(common)) continue;
      // The agent made this repository, or it never worked.
      all.set(common, undefined);
    }
    for (const common of new Set([...all.keys(), ...step.from.histories.map(({ common }) => common)])) {
      const [from, to] = [historyIn(step.from, common), historyIn(step.to, common)];
      if (JSON.stringify(from) === JSON.stringify(to)) continue;
      if (from && !all.has(common)) {
        const runs = { refs: new Runs<string>(), files: new Runs<KeptFile>(isSameFile) };
        all.set(common, { first: from, lastGood: from, last: to, now: historyIn(kept.stateOf(now), common), ...runs });
      }
      const changed = all.get(common);
      if (!changed) continue;
      Object.assign(changed, { last: to, lastGood: from?.refs ? from : changed.lastGood });
      if (from?.refs !== to?.refs) changed.refs.add(step, refsOf(kept, from), refsOf(kept, to));
      changed.files.add(step, new Map(from?.files), new Map(to?.files));
    }
  }
  return [...all.values()].filter((changed) => changed !== undefined);
}

/** The git folders that the spans made and that are still there. */
export function addedRepositories(kept: Kept, spans: readonly Span[]): string[] {
  const wasThere = new Map<string, boolean>();
  for (const { from, to } of stepsOf(kept, spans)) {
    for (const { common } of [...from.histories, ...to.histories]) {
      if (!wasThere.has(common)) wasThere.set(common, historyIn(from, common) !== undefined);
    }
  }
  const added = kept.stateOf(kept.last)?.histories.filter(({ common }) => wasThere.get(common) === false) ?? [];
  return added.map(({ common }) => relative(kept.repository.folder, common));
}

export function historyIn(state: KeptState | undefined, common: string): History | undefined {
  return state?.histories.find((history) => history.common === common);
}

export function refsOf(kept: Kept, history: History | undefined): Map<string, string> {
  return new Map(kept.vault.load<Refs>(history?.refs));
}

/** The spans deleted or broke the repository, and nobody has mended it. */
export function isGone({ last, now }: Changed): boolean {
  return !last?.refs && !now?.refs;
}

/** What the repository has lost, for the user to read. */
export async function lossesOf(kept: Kept, changed: Changed): Promise<HistoryLoss[]> {
  const place = placeOf(kept, changed.first);
  if (isGone(changed)) return [{ place, kind: "repository", name: "" }];
  if (!changed.now?.refs) return [];
  const lost = await lostRefs(kept, changed, refsOf(kept, changed.now));
  const losses = lost.filter(({ name }) => !isRemote(name)).map((ref) => describeRef(place, ref));
  return (await hasLostStaged(kept, changed)) ? [...losses, { place, kind: "staged", name: "" }] : losses;
}

/** The refs that the spans deleted or moved off their commits, and that are not mended in `now`. Newest first. */
export async function lostRefs(
  kept: Kept,
  { first, refs }: Changed,
  now: ReadonlyMap<string, string>,
): Promise<LostRef[]> {
  const git = (...parameters: string[]): Promise<string | undefined> =>
    projectGit(kept.repository, first.own, parameters);
  const holds = async (name: string, tip: string | undefined, commit: string): Promise<boolean> => {
    if (tip === undefined) return false;
    if (tip === commit || name.startsWith(STASH) || isRemote(name)) return true;
    return !name.startsWith("refs/tags/") && (await git("merge-base", "--is-ancestor", commit, tip)) !== undefined;
  };
  const lost: LostRef[] = [];
  for (const [name, runs] of refs) {
    for (const run of PASSING_REFS.test(name) ? [] : runs.toReversed()) {
      const { before, after } = run;
      if (before === undefined || now.has(spareNameOf(name, before)) || (await holds(name, now.get(name), before)))
        continue;
      if (after !== now.get(name) && (await holds(name, after, before))) continue;
      // Leaving a detached HEAD loses nothing if a ref holds its commit.
      if (name === "HEAD" && (await git("for-each-ref", "--count=1", "--contains", before))) continue;
      lost.push({ ...run, name, before });
    }
  }
  return lost;
}

/** Whether a file that was staged before the spans is staged no longer, and is not committed either. */
export async function hasLostStaged(kept: Kept, { first, last, now }: Changed): Promise<boolean> {
  const [before, after] = [ownFile(first, "index"), ownFile(last, "index")];
  const commit = isSameFile(before, after) ? undefined : headOf(kept, first).commit;
  if (!commit || !kept.vault.has(before?.id)) return false;
  const stagedIn = async (index: KeptFile | undefined): Promise<string[] | undefined> => {
    const parameters = ["diff-index", "--cached", "--name-only", "--ignore-submodules=all", "-z", commit, "--"];
    const variables = { GIT_INDEX_FILE: kept.vault.pathOf(index?.id ?? "none") };
    return (await projectGit(kept.repository, first.own, parameters, variables))?.split("\0").filter(Boolean);
  };
  const staged = (await stagedIn(before)) ?? [];
  if (staged.length === 0) return false;
  const lacksOne = async (index: KeptFile | undefined): Promise<boolean> => {
    const still = new Set(index && (await stagedIn(index)));
    return staged.some((name) => !still.has(name));
  };
  return (await lacksOne(after)) && lacksOne(ownFile(now, "index"));
}

/** The branch that was checked out, unless HEAD was detached, and its commit, unless it had none. */
export function headOf(kept: Kept, history: History | undefined): { branch?: string; commit?: string } {
  const branch = /^ref: (.+)/.exec(kept.vault.text(ownFile(history, "HEAD")))?.[1];
  return { branch, commit: refsOf(kept, history).get(branch ?? "HEAD") };
}

/** Where a ref's former commits go when the user has moved the ref since. */
export function spareNameOf(name: string, commit: string): string {
  return `refs/${name.startsWith("refs/tags/") ? "tags" : "heads"}/restored/${shortName(name)}-${commit.slice(0, 7)}`;
}

export function shortName(name: string): string {
  return name.replace(/^refs\/(heads|tags)\//, "");
}

export function isRemote(name: string): boolean {
  return name.startsWith("refs/remotes/");
}

export function describeRef(place: string, { name, before, after }: LostRef): HistoryLoss {
  if (name.startsWith(STASH)) return { place, kind: "stash", name: before };
  if (name === "refs/stash") return { place, kind: "stash", name: before.slice(0, 7) };
  if (name === "HEAD") return { place, kind: "detached", name: before.slice(0, 7) };
  const kind = name.startsWith("refs/tags/") ? "tag" : after === undefined ? "branch" : "commits";
  return { place, kind, name: shortName(name) };
}

/** "" for the project's own repository, and else the folder of the one inside it. */
export function placeOf({ repository: { folder } }: Kept, { top, common }: History): string {
  return top && isInside(folder, top) ? "" : relative(folder, top ?? common);
}
