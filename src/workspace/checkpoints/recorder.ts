import { constants, type Stats } from "node:fs";
import { foldersOf } from "../../util/file-names.ts";
import { inspect, isInside, permits } from "../paths.ts";
import { freezeIgnoreRules } from "./ignore-rules.ts";
import { bulkFolders, LARGE_FILE_BYTES, MAX_BYTES, MAX_FILES, oversized, standInFor } from "./left-out.ts";
import { type Modes, updateModes } from "./modes.ts";
import { type Entry, GitFailed, type Repository } from "./repository.ts";
import { type Found, formerSpellings, newFiles, survey, touchedFiles } from "./scan.ts";
import { emptySummary, readSummary, type Summary, writeSummary } from "./summary.ts";

/** Git compares times in whole seconds, so it can miss a change of mode this soon after the last change. */
const RECENT_MS = 1100;
const MAX_ATTEMPTS = 4;

export interface Recorded {
  tree: string;
  /** The files whose contents were stored anew. */
  stored: string[];
  /** What the modes that have changed were before. */
  formerModes: Modes;
}

/** How the folder differs from the index. */
interface Differences {
  found: Found;
  changed: Set<string>;
  /** The changed names that are folders to be left out whole. */
  bulk: Set<string>;
  /** How many entries the index will have, at most. */
  files: number;
}

type Files = Map<string, Stats>;

/** Keeps the repository's index equal to the folder, and makes snapshots of it. */
export class Recorder {
  constructor(
    private readonly repository: Repository,
    private readonly hidden: readonly string[],
  ) {}

  /** Takes the ignore rules and the tracked files as they are now, and makes the first snapshot under them. */
  async start(signal?: AbortSignal): Promise<string> {
    const { repository, hidden } = this;
    const last = await this.summary();
    await writeSummary(repository, { ...last, isStale: true });
    await repository.untrack(last.standIns.map(([name]) => name));
    const tracked = await freezeIgnoreRules(repository, hidden, signal);
    const rules = `--exclude-from=${repository.file("info/exclude")}`;
    await repository.untrack(await repository.list(["ls-files", "-z", "--cached", "--ignored", rules]));
    const forced = await this.unlisted(tracked, signal);
    const { tree } = await this.update({ ...emptySummary(), forced, missing: forced }, signal);
    await writeSummary(repository, { ...readSummary(repository), start: tree, largeBytes: 0 });
    return tree;
  }

  async record(signal?: AbortSignal): Promise<Recorded> {
    const { repository } = this;
    const summary = await this.summary();
    if (summary.start) return this.update(summary, signal);
    // The summary is lost or damaged, so the rules are copied again. The index stays, since it made the snapshots.
    await freezeIgnoreRules(repository, this.hidden, signal);
    return this.update({ ...emptySummary(), start: await repository.writeTree() }, signal);
  }

  /** The summary, once the index agrees with it. */
  private async summary(): Promise<Summary> {
    const { repository } = this;
    const summary = readSummary(repository);
    if (!summary.tree || !repository.has(summary.tree)) summary.tree = undefined;
    else if (summary.isStale || !inspect(repository.file("index"))) {
      await repository.git(["read-tree", "--reset", summary.tree]);
      await repository.git(["update-index", "-q", "--ignore-submodules", "--refresh"], { mayFindNothing: true });
    }
    return { ...summary, isStale: undefined };
  }

  /** Those of the tracked files that exist, and that the ignore rules would keep out. */
  private async unlisted(tracked: readonly string[], signal?: AbortSignal): Promise<string[]> {
    const { repository } = this;
    if (tracked.length === 0) return [];
    const listed = new Set([...(await this.indexed()), ...(await newFiles(repository, this.hidden, signal))]);
    const hidden = this.hidden.filter((path) => isInside(path, repository.folder));
    const isHidden = (name: string): boolean => hidden.some((path) => isInside(`${repository.locate(name)}`, path));
    const names = tracked.filter((name) => !listed.has(name) && !isHidden(name));
    const found = await survey(repository, names);
    return names.filter((name) => found.get(name)?.isDirectory() === false);
  }

  private async update(last: Summary, signal?: AbortSignal): Promise<Recorded> {
    const { repository } = this;
    const differences = await this.compare(last, signal);
    const { found, changed } = differences;
    const modes = new Map(last.modes);
    const formerModes = updateModes(repository, modes, found);
    const isRecent = (name: string): boolean => (found.get(name)?.ctimeMs ?? 0) > Date.now() - RECENT_MS;
    const recent = [...found.keys()].filter((name) => !name.endsWith("/") && isRecent(name));
    const next = { ...last, recent, modes: [...modes] };
    if (last.tree && changed.size === 0) {
      if (formerModes.size > 0 || recent.length < last.recent.length) await writeSummary(repository, next);
      return { tree: last.tree, stored: [], formerModes };
    }

    const { files, otherBytes } = await this.chooseFiles(last, differences);
    await writeSummary(repository, { ...last, isStale: true });
    const standIns = await this.store(files, differences, signal);
    const tree = await repository.writeTree({ signal });
    const sizes = [...files.values()].map(({ size }) => size);
    await writeSummary(repository, {
      ...next,
      tree,
      files: differences.files,
      bytes: otherBytes + sum(sizes),
      largeBytes: last.largeBytes + sum(sizes.filter((size) => size > LARGE_FILE_BYTES)),
      missing: last.forced.filter((name) => found.has(name) && !files.has(name) && !found.get(name)?.isFile()),
      standIns: [...last.standIns.filter(([name]) => !changed.has(name)), ...standIns],
    });
    return { tree, stored: [...files.keys()], formerModes };
  }

  private async compare(last: Summary, signal?: AbortSignal): Promise<Differences> {
    const { repository } = this;
    const scans = [newFiles(repository, this.hidden, signal), touchedFiles(repository, signal)] as const;
    // Neither may still be running when the other's failure is passed on.
    await Promise.allSettled(scans);
    const [unknown, touched] = await Promise.all(scans);
    const all = !last.tree || last.files + unknown.length > MAX_FILES ? await this.indexed() : undefined;
    const known = all?.length ?? last.files;
    const bulk = new Set(await bulkFolders(repository, unknown, MAX_FILES - known, last.start));
    const added = unknown.filter((name) => bulk.size === 0 || !foldersOf(name).some((folder) => bulk.has(folder)));
    const changed = new Set([...added, ...touched, ...bulk]);
    const watched = [...last.standIns.map(([name]) => name), ...last.missing, ...(all ?? last.recent)];
    const found = await survey(repository, new Set([...changed, ...watched]));

    for (const name of await formerSpellings(repository, added)) {
      found.set(name, undefined);
      changed.add(name);
    }
    for (const name of last.missing) if (found.get(name)) changed.add(name);
    for (const [name, entry] of last.standIns) {
      const stats = found.get(name);
      if (stats && standInFor(stats) === entry) changed.delete(name);
      else changed.add(name);
    }
    return { found, changed, bulk, files: known + added.length + bulk.size };
  }

  /** The changed files that can be read and that fit, and the size of the unchanged ones. */
  private async chooseFiles(
    last: Summary,
    { found, changed }: Differences,
  ): Promise<{ files: Files; otherBytes: number }> {
    const { repository } = this;
    const files: Files = new Map();
    for (const name of changed) {
      const stats = found.get(name);
      const isReadable = stats?.isFile() && permits(repository.locate(name), constants.R_OK);
      if (stats && (isReadable || stats.isSymbolicLink())) files.set(name, stats);
    }
    let otherBytes = last.bytes;
    if (!last.tree || otherBytes + sum([...files.values()].map(({ size }) => size)) > MAX_BYTES) {
      const leftOut = new Map(last.standIns);
      const others = (await this.indexed()).filter((name) => !changed.has(name) && !leftOut.has(name));
      const sizes = last.tree ? await survey(repository, others) : found;
      otherBytes = sum(others.map((name) => sizes.get(name)?.size ?? 0));
    }
    for (const name of oversized(files, MAX_BYTES - otherBytes, MAX_BYTES - last.largeBytes)) files.delete(name);
    return { files, otherBytes };
  }

  /** Updates the index, and returns the stand-ins. A file that changes while git reads it is taken out of `files`. */
  private async store(
    files: Files,
    { found, changed, bulk }: Differences,
    signal?: AbortSignal,
  ): Promise<[string, string][]> {
    const { repository } = this;
    for (let attempt = 1; ; attempt++) {
      const entries = [...changed]
        .filter((name) => !files.has(name))
        .map((name): [string, Entry] => {
          const stats = found.get(name);
          return [name, stats && (stats.isFile() || bulk.has(name)) ? standInFor(stats) : undefined];
        });
      await repository.setEntries(entries);
      try {
        const parameters = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        if (files.size > 0) await repository.git(parameters, { input: [...files.keys()], signal });
        return entries.flatMap(([name, entry]) => (entry ? [[name, entry]] : []));
      } catch (error) {
        const now = await survey(repository, files.keys());
        const moving = [...files].filter(([name, { ctimeMs }]) => now.get(name)?.ctimeMs !== ctimeMs);
        if (!(error instanceof GitFailed) || moving.length === 0 || attempt === MAX_ATTEMPTS) throw error;
        for (const [name] of moving) files.delete(name);
      }
    }
  }

  private indexed(): Promise<string[]> {
    return this.repository.list(["ls-files", "-z"]);
  }
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}
