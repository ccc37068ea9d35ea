import { rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf, Refusal } from "../../util/errors.ts";
import { foldersOf } from "../../util/file-names.ts";
import type { Mask } from "../../util/secrets.ts";
import { randomId } from "../../util/text.ts";
import { inspect } from "../paths.ts";
import { Access } from "./access.ts";
import { Diffs } from "./diffs.ts";
import { ignoredNow } from "./ignore-rules.ts";
import type { Journal } from "./journal.ts";
import { Guard } from "./kept/guard.ts";
import { ignoredChanges } from "./kept/ignored-changes.ts";
import { Kept } from "./kept/index.ts";
import { findLosses, setAside } from "./kept/losses.ts";
import { isStandIn } from "./left-out.ts";
import { Recorder } from "./recorder.ts";
import { type Difference, EMPTY_TREE, type Repository, rawName, readable } from "./repository.ts";
import { privateTwinOf, removeOldCopies } from "./saved.ts";
import { filesInBulk } from "./scan.ts";
import { readSummary } from "./summary.ts";
import {
  type Author,
  type Checkpoints,
  CheckpointsLost,
  type FileChange,
  type Losses,
  type PatchPart,
  type Separated,
  type ShownChange,
  type ShownPatch,
  type Span,
  type TakenBack,
  type Undone,
  type UndoRequest,
} from "./types.ts";
import { undo } from "./undo.ts";
import { historiesOf } from "./undo-plan.ts";
import { separate } from "./users-changes.ts";

export interface CheckpointOptions {
  hidden: readonly string[];
  savedFolder: string;
  /** Differs for each run of the program, so that a span which a crash left open is recognised. */
  process: string;
  mask?: Mask;
}

export class GitCheckpoints implements Checkpoints {
  private readonly access: Access;
  private readonly recorder: Recorder;
  private readonly diffs: Diffs;
  private readonly kept: Kept;
  private readonly guard: Guard;
  private setAside: string[] = [];

  constructor(
    private readonly repository: Repository,
    private readonly options: CheckpointOptions,
  ) {
    this.access = new Access(repository, options.process);
    this.recorder = new Recorder(repository, options.hidden);
    this.diffs = new Diffs(repository, options.mask);
    this.kept = new Kept(repository, options.hidden);
    this.guard = new Guard(this.kept, options.savedFolder);
  }

  start(signal?: AbortSignal): Promise<string> {
    const start = (): Promise<string> =>
      this.access.exclusively([], async (journal) => {
        await this.setLossesAside(journal, signal);
        const tree = await this.recorder.start(signal);
        journal.restart();
        await journal.save();
        await this.kept.record(signal, true);
        await this.kept.sweep([]);
        if (journal.exists) await this.keepOnly(journal, []);
        return tree;
      });
    // Damaged checkpoints have been moved away by then.
    return start().catch((error) => (error instanceof CheckpointsLost ? start() : Promise.reject(error)));
  }

  takeSetAside(): string[] {
    const { setAside } = this;
    this.setAside = [];
    return setAside;
  }

  resume(baseline: string): Promise<void> {
    return this.access.exclusively([baseline], async (journal) => (journal.exists ? undefined : journal.restart()));
  }

  spansOf(author: string): Span[] {
    return this.access.journal().spans.filter((span) => span.author.id === author && span.from !== span.to);
  }

  snapshot(signal?: AbortSignal): Promise<string> {
    return this.access.exclusively([], (journal) => this.record(journal, signal));
  }

  attribute(author: Author | undefined, isUnsure: boolean, signal?: AbortSignal): Promise<string> {
    return this.access.exclusively([], async (journal) => {
      const tree = await this.record(journal, signal, true).catch((error) => {
        // The next snapshot that works will hold this author's changes, and maybe others.
        const { tree: last } = readSummary(this.repository);
        if (journal.isOpen) journal.doubt();
        else if (author && last && !signal?.aborted) journal.open(author, last, true, this.kept.last);
        throw error;
      });
      if (author) journal.open(author, tree, isUnsure, this.kept.last);
      else journal.close();
      if (this.kept.needsSweep) await journal.save().then(() => this.kept.sweep(journal.spans));
      return tree;
    });
  }

  guardGit(keepsWatch: boolean): Promise<TakenBack> {
    return this.access.queue.add(() => {
      this.access.prepare();
      return this.guard.look(keepsWatch);
    });
  }

  losses(authorId?: string): Promise<Losses> {
    return this.access.exclusively([], async (journal) => {
      const { kept } = this;
      const own = journal.spans.filter(({ author }) => authorId === undefined || author.id === authorId);
      const none = { files: [], history: [] };
      if (own.every((span) => span.kept?.from === span.kept?.to)) return none;
      if (authorId === undefined || !kept.last) await this.record(journal, undefined, true);
      const found = await findLosses(kept, own);
      // Only the earlier spans can tell whether what this author took was the user's.
      const isAll = own.length === journal.spans.length || found.files.length + found.history.length === 0;
      return isAll ? found : findLosses(kept, journal.spans);
    });
  }

  dropKept(): Promise<void> {
    return this.access.queue.add(() => this.kept.drop());
  }

  undo(request: UndoRequest): Promise<Undone> {
    const { kept } = this;
    return this.access.exclusively([], async (journal) => {
      const snapshot = (): Promise<string> => this.record(journal, undefined, true);
      if (journal.isOpen) await snapshot().then(() => journal.close());
      return undo({ kept, journal, savedFolder: this.options.savedFolder, snapshot }, request);
    });
  }

  changedByUser(paths: readonly string[], now: string): Promise<string[]> {
    return this.access.exclusively([now], async ({ spans }) => {
      const histories = await historiesOf(this.repository, spans);
      const entries = await this.repository.entriesOf(now);
      return paths.filter((path) => {
        // A folder that is left out stands for the files in it.
        const name = foldersOf(rawName(path)).find((folder) => isStandIn(entries.get(folder))) ?? rawName(path);
        const history = histories.get(name);
        return !history || history.after !== entries.get(name);
      });
    });
  }

  separate(from: string, now: string, firstAuthorId?: string): Promise<Separated> {
    return this.access.exclusively([from, now], (journal) =>
      separate(this.repository, journal.spansFrom(firstAuthorId), from, now),
    );
  }

  agentsChanges(): Promise<Difference[]> {
    return this.access.exclusively([], async ({ spans }) => {
      const histories = [...(await historiesOf(this.repository, spans))].filter(([, { isContested }]) => !isContested);
      return histories.map(([name, { before, after }]) => ({ name, before, after }));
    });
  }

  ignoredByAgent(): Promise<string[]> {
    return this.access.exclusively([], async ({ spans }) => {
      const ofTurns = spans.filter(({ author }) => author.kind !== "gate");
      const made = ignoredChanges(this.kept, ofTurns).filter(({ runs, now }) => now && !now.isMade && !runs[0]?.before);
      return made.map(({ name }) => readable(name));
    });
  }

  startAt(authorId: string, signal?: AbortSignal): Promise<void> {
    return this.access.exclusively([], async (journal) => {
      if (journal.spansFrom(authorId).length < journal.spans.length) await this.setLossesAside(journal, signal);
      journal.restartAt(authorId);
    });
  }

  combine(base: string, other: string, paths: readonly string[]): Promise<string> {
    return this.access.exclusively([base, other], async () => {
      const wanted = new Set(paths);
      const differences = await this.repository.differences(base, other);
      const taken = differences.filter(({ name }) => wanted.has(readable(name)));
      const entries = taken.map(({ name, after }) => [name, after] as const);
      return this.repository.treeWith(base, entries);
    });
  }

  leftOut(): string[] {
    return readSummary(this.repository).standIns.map(([name]) => readable(name));
  }

  filesInLeftOutFolders(): Promise<string[]> {
    const names = readSummary(this.repository).standIns.map(([name]) => name);
    const list = async (): Promise<string[]> => (await filesInBulk(this.repository, names)).map(readable);
    return names.length > 0 ? this.access.exclusively([], list) : Promise.resolve([]);
  }

  noteResult(goal: string, from: string, to: string): Promise<FileChange[]> {
    return this.access.exclusively([from, to], async (journal) => {
      journal.noteResult({ goal, from, to });
      if (from === to) return [];
      // The judge asks for the patch next, and fetching it meanwhile shortens the gap between turns.
      const patch = this.diffs.preloadPatch(from, to, journal.withheld);
      const needed = [this.diffs.changes(from, to), journal.save()] as const;
      await Promise.allSettled([patch, ...needed]);
      return (await Promise.all(needed))[0];
    });
  }

  commitResult(goal: string, from: string, to: string): Promise<{ base: string; commit: string }> {
    const commitTree = async (...words: string[]): Promise<string> =>
      (await this.repository.git(["commit-tree", ...words])).trim();
    return this.access.exclusively([from, to], async (journal) => {
      const base = await commitTree(from, "-m", "Base");
      const commit = await commitTree(to, "-m", "Result", "-p", base);
      journal.noteResult({ goal, from, to, ...journal.results.find((each) => each.goal === goal), commit });
      return { base, commit };
    });
  }

  resultOf(goal: string): { from: string; to: string } | undefined {
    return this.access.journal().results.find((result) => result.goal === goal);
  }

  prune(keep: readonly string[]): Promise<void> {
    return this.access.exclusively([], (journal) => this.keepOnly(journal, keep));
  }

  async changes(from: string, to: string): Promise<FileChange[]> {
    return from === to ? [] : this.access.exclusively([from, to], () => this.diffs.changes(from, to));
  }

  differences(from: string, to: string): Promise<Difference[]> {
    return this.access.exclusively([from, to], () => this.repository.differences(from, to));
  }

  files(snapshot: string): Promise<string[]> {
    return this.access.exclusively([snapshot], () => this.diffs.files(snapshot));
  }

  async patch(from: string, to: string, paths?: readonly string[]): Promise<string> {
    if (from === to) return "";
    return this.access.exclusively([from, to], ({ withheld }) => this.diffs.patch(from, to, paths, withheld));
  }

  async shownChanges(from: string, to: string): Promise<ShownChange[]> {
    return from === to ? [] : this.access.exclusively([from, to], () => this.diffs.shownChanges(from, to));
  }

  shownPatch(from: string, to: string, part: PatchPart, maxBytes: number): Promise<ShownPatch> {
    const { access, diffs } = this;
    return access.exclusively([from, to], ({ withheld }) => diffs.shownPatch(from, to, part, maxBytes, withheld));
  }

  unpack(snapshot: string, paths: readonly string[], folder: string): Promise<string[]> {
    const { repository } = this;
    const wanted = new Set(paths);
    return this.access.exclusively([snapshot], async () => {
      const entries = [...(await repository.entriesOf(snapshot))].filter(([name]) => wanted.has(readable(name)));
      const recorded = entries.filter(([, entry]) => !isStandIn(entry));
      await repository.treeWith(EMPTY_TREE, recorded);
      await repository.git(["checkout-index", "--all", "--force", `--prefix=${folder}/`], { aside: true });
      return entries.filter(([, entry]) => isStandIn(entry)).map(([name]) => readable(name));
    });
  }

  filesHolding(snapshot: string, word: string): Promise<string[]> {
    return this.access.exclusively([snapshot], () => this.diffs.filesHolding(snapshot, word));
  }

  ignoredNow(paths: readonly string[]): Promise<string[]> {
    return this.access.exclusively([], async () =>
      (await ignoredNow(this.repository, paths.map(rawName))).map(readable),
    );
  }

  read(snapshot: string, path: string): Promise<Buffer | undefined> {
    return this.access.exclusively([snapshot], () => this.diffs.read(snapshot, path));
  }

  /** Ignored files and history matter only where an author's work begins or ends, so other snapshots pass them over. */
  private async record(journal: Journal, signal?: AbortSignal, keepsAll = journal.isOpen): Promise<string> {
    signal?.throwIfAborted();
    const { tree, stored, formerModes } = await this.recorder.record(signal);
    // A user who writes a secret into an ignored file cannot know that the rule came after the goal's start.
    if (journal.exists && !journal.isOpen) journal.withhold(await ignoredNow(this.repository, stored));
    this.kept.walk.noteRecorded(stored);
    if (keepsAll) journal.extend(tree, formerModes, await this.kept.record(signal));
    return tree;
  }

  /** A queued goal starts before the user can answer the last receipt with /undo. */
  private async setLossesAside(journal: Journal, signal?: AbortSignal): Promise<void> {
    if (!journal.isOpen && journal.spans.every(({ kept }) => kept?.from === kept?.to)) return;
    const folder = join(this.options.savedFolder, `lost-${randomId()}`);
    // The folder may have outgrown the limits, and then the last state that was kept has to do.
    await this.record(journal, signal, true).catch(() => {
      signal?.throwIfAborted();
      this.kept.last = journal.spans.at(-1)?.kept?.to;
    });
    await removeOldCopies(this.options.savedFolder);
    try {
      await setAside(this.kept, journal.spans, folder);
      this.setAside.push(...[folder, privateTwinOf(folder)].filter((each) => inspect(each)));
    } catch (error) {
      rmSync(folder, { recursive: true, force: true });
      throw codeOf(error) === "ENOSPC" ? new Refusal("Checkpoints are off: the disk is full. Make room first.") : error;
    }
  }

  private async keepOnly({ spans, results }: Journal, more: readonly string[]): Promise<void> {
    const { repository } = this;
    const { tree = EMPTY_TREE, start = EMPTY_TREE } = readSummary(repository);
    const ends = [...spans, ...results].flatMap(({ from, to }) => [from, to]);
    const commits = results.flatMap(({ commit }) => commit ?? []);
    const kept = new Set([...more, ...ends, ...commits, tree, start].filter((id) => repository.has(id)));
    await repository.git(["prune", "--expire=now", ...kept]);
    for (const id of kept) repository.markIfBorrowed(id);
  }
}
