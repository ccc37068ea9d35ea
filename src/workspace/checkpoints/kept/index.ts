import { join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { foldersOf } from "../../../util/file-names.ts";
import { inspect } from "../../paths.ts";
import { type Repository, rawName, readable } from "../repository.ts";
import { privateTwinOf } from "../saved.ts";
import type { Span } from "../types.ts";
import { findGitFolders, type GitFolder } from "./git-folders.ts";
import { type History, HistoryRecorder } from "./history.ts";
import { type KeptFile, MEGABYTE, Vault, withoutContents } from "./vault.ts";
import { type Unrecorded, Walk } from "./walk.ts";

export const MAX_IGNORED_BYTES = 200 * MEGABYTE;
export const MAX_IGNORED_FILE_BYTES = 100 * MEGABYTE;
/** For every version of the ignored files, and of git's own files. */
const MAX_VAULT_BYTES = 600 * MEGABYTE;
const BYTES_BETWEEN_SWEEPS = 50 * MEGABYTE;
const FILES_BETWEEN_PAUSES = 1000;

/** What a snapshot leaves out, at one moment. */
export interface KeptState {
  /** The id of an `Ignored` in the vault. */
  ignored: string;
  histories: History[];
}

interface Ignored {
  files: [string, KeptFile][];
  /** The modes of the folders around the files, each named with a final slash. */
  modes: [string, number][];
}

/** Keeps what no snapshot holds and no install or build makes again: ignored files, and git's history. */
export class Kept {
  readonly vault: Vault;
  readonly walk: Walk;
  /** The id of the newest state that this process has recorded. */
  last: string | undefined;
  /** The folders in the project that held a `.git` at that moment. */
  checkouts: string[] = [];
  private readonly history: HistoryRecorder;

  constructor(
    readonly repository: Repository,
    private readonly hidden: readonly string[],
  ) {
    this.vault = new Vault(repository.file("vault"));
    this.walk = new Walk(repository, hidden);
    this.history = new HistoryRecorder(repository, this.vault);
  }

  /** Call right after a snapshot. Resolves to the id of a `KeptState`. */
  async record(signal?: AbortSignal, isStart = false): Promise<string> {
    const { repository, vault } = this;
    const isLost = this.last !== undefined && !vault.has(this.last);
    if (isLost) await vault.keepOnly(new Set());
    // A start may change what is ignored.
    if (isStart) this.walk.forget();
    const unrecorded = await this.walk.run(signal);
    const ignored = vault.save(await this.copyIgnored(unrecorded, signal));
    this.checkouts = unrecorded.checkouts.map((name) => join(repository.folder, readable(name)));
    const folders = this.gitFolders();
    const histories = await (isStart || isLost ? this.history.start(folders) : this.history.record(folders));
    this.last = vault.save({ ignored, histories } satisfies KeptState);
    return this.last;
  }

  gitFolders(moreCheckouts: readonly string[] = []): GitFolder[] {
    return findGitFolders(this.repository.folder, [...this.checkouts, ...moreCheckouts], this.hidden);
  }

  stateOf(id: string | undefined): KeptState | undefined {
    return this.vault.load<KeptState>(id);
  }

  ignoredIn(state: KeptState | undefined): Ignored {
    return this.vault.load<Ignored>(state?.ignored) ?? { files: [], modes: [] };
  }

  /** The id of the newest state with these files changed. */
  stateWith(changes: readonly (readonly [string, KeptFile | undefined])[]): string {
    const state = this.stateOf(this.last);
    const { files, modes } = this.ignoredIn(state);
    const changed = [...new Map([...files, ...changes])].filter(([, file]) => file);
    return this.vault.save({ histories: [], ...state, ignored: this.vault.save({ files: changed, modes }) });
  }

  /** Where a copy of the file `name` goes among those saved in `folder`. */
  savedCopyOf(name: string, folder: string): string {
    return `${rawName(this.walk.hidden.has(name) ? privateTwinOf(folder) : folder)}/${name}`;
  }

  async drop(): Promise<void> {
    await this.vault.keepOnly(new Set());
    await this.history.start([]);
  }

  get needsSweep(): boolean {
    return this.vault.grownBy > BYTES_BETWEEN_SWEEPS;
  }

  /** Drops the versions that no undo needs. Beyond the limit, the large ones between the first and the newest go too. */
  async sweep(spans: readonly Span[]): Promise<void> {
    const live = new Set<string | undefined>();
    const versionsIn = (id: string | undefined): KeptFile[] => {
      const state = live.has(id) ? undefined : this.stateOf(id);
      if (!state) return [];
      const ignored = live.has(state.ignored) ? [] : this.ignoredIn(state).files;
      for (const each of [id, state.ignored, ...state.histories.map(({ refs }) => refs)]) live.add(each);
      return [...ignored, ...state.histories.flatMap(({ files }) => files)].map(([, file]) => file);
    };
    const ids = spans.flatMap(({ kept }) => (kept ? [kept.from, kept.to] : []));
    const ends = [...versionsIn(this.last), ...versionsIn(ids[0])];
    const between = new Map<string | undefined, KeptFile>();
    for (const id of ids.reverse()) {
      for (const file of versionsIn(id)) between.set(file.id, file);
      await letOthersRun();
    }
    // The lists of files count against the limit too.
    let room = MAX_VAULT_BYTES;
    for (const id of live) room -= id ? (inspect(this.vault.pathOf(id))?.size ?? 0) : 0;
    for (const [index, { id, size }] of [...ends, ...[...between.values()].sort(bySize)].entries()) {
      if (!id || live.has(id) || (size > room && index >= ends.length)) continue;
      room -= size;
      live.add(id);
    }
    await this.vault.keepOnly(live);
  }

  private async copyIgnored({ files: names, unlisted }: Unrecorded, signal?: AbortSignal): Promise<Ignored> {
    const { repository } = this;
    const found = [];
    for (const [index, name] of names.entries()) {
      const stats = inspect(repository.locate(name));
      if (stats?.isFile() || stats?.isSymbolicLink()) found.push({ name, stats, size: stats.size });
      if ((index + 1) % FILES_BETWEEN_PAUSES === 0) await letOthersRun();
    }
    const files = unlisted.map(({ name, stats, isMade }): [string, KeptFile] => [
      name,
      { ...withoutContents(stats), isMade },
    ]);
    let room = MAX_IGNORED_BYTES;
    for (const { name, stats, size } of found.sort(bySize)) {
      signal?.throwIfAborted();
      room -= size;
      const fits = room >= 0 && size <= MAX_IGNORED_FILE_BYTES;
      files.push([name, fits ? await this.vault.keep(repository.locate(name), stats) : withoutContents(stats)]);
    }
    const folders = [...new Set(names.flatMap(foldersOf))];
    const modeOf = (folder: string): number => (inspect(repository.locate(folder))?.mode ?? 0o700) & 0o777;
    return { files, modes: folders.map((folder) => [`${folder}/`, modeOf(folder)]) };
  }
}

function bySize(a: { size: number }, b: { size: number }): number {
  return a.size - b.size;
}
