import { chmodSync, mkdirSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join, posix } from "node:path";
import { Refusal } from "../util/errors.ts";
import { inspect, realPath } from "./paths.ts";
import { readRecord, writeRecord } from "./records.ts";
import { bytesOf, EMPTY_TREE, type Repository } from "./repository.ts";
import { changedFiles, fits, measure, type Size } from "./scan.ts";
import type { Checkpoints, FileChange } from "./types.ts";

export const MAX_PATCH_BYTES = 1024 * 1024;
const DIFF = ["diff-tree", "-r", "--no-renames"];

/** Runs `work` after all earlier work that was given the same key. */
export type InTurn = <T>(key: string, work: () => Promise<T>) => Promise<T>;

export function createTurns(): InTurn {
  const lastInLine = new Map<string, Promise<unknown>>();
  return (key, work) => {
    const result = (lastInLine.get(key) ?? Promise.resolve()).then(work, work);
    lastInLine.set(key, result);
    return result.finally(() => lastInLine.get(key) === result && lastInLine.delete(key));
  };
}

export class GitCheckpoints implements Checkpoints {
  /** The id and size of what the index holds. Removed while the index changes, so it is never stale. */
  private readonly summary: string;

  constructor(
    private readonly repository: Repository,
    private readonly hidden: readonly string[],
    private readonly inTurn: InTurn,
  ) {
    this.summary = join(repository.path, "summary.json");
  }

  snapshot(signal?: AbortSignal): Promise<string> {
    return this.exclusively([], async () => {
      signal?.throwIfAborted();
      const isUntouched = !this.repository.exists() && readdirSync(this.repository.folder).length === 0;
      return isUntouched ? EMPTY_TREE : this.record(signal);
    });
  }

  async prune(keep: readonly string[]): Promise<void> {
    if (!this.repository.exists()) return;
    await this.exclusively([], async () => {
      const kept = [...new Set(keep)].filter((id) => this.repository.has(id));
      // What the index holds is spared too, since the next snapshot builds on it.
      await this.repository.git(["prune", "--expire=now", ...kept]);
    });
  }

  async changes(from: string, to: string): Promise<FileChange[]> {
    if (from === to) return [];
    const changes = await this.exclusively([from, to], () => this.compare(from, to));
    return changes.map((change) => ({ ...change, path: bytesOf(change.path).toString() }));
  }

  async patch(from: string, to: string, paths: readonly string[] = []): Promise<string> {
    if (from === to) return "";
    const patch = await this.exclusively([from, to], () => {
      this.repository.prepare();
      const only = paths.map((path) => `:(literal)${path}`);
      return this.repository.git([...DIFF, "--patch", from, to, "--", ...only], { cutAt: MAX_PATCH_BYTES });
    });
    return bytesOf(patch).toString() + (patch.length < MAX_PATCH_BYTES ? "" : "\n[… the rest is left out]\n");
  }

  async read(snapshot: string, path: string): Promise<Buffer> {
    const show = (): Promise<string> => this.repository.git(["cat-file", "blob", `${snapshot}:${path}`]);
    return bytesOf(await this.exclusively([snapshot], show));
  }

  restore(snapshot: string): Promise<void> {
    const { repository } = this;
    return this.exclusively([snapshot], async () => {
      const current = await this.record();
      if (current === snapshot) return;
      const changes = await this.compare(snapshot, current);
      await this.refuseIfInTheWay(changes);
      const added = changes.filter(({ kind }) => kind === "added").map(({ path }) => path);
      rmSync(this.summary, { force: true });
      // Git would delete every added file, even one that was there all along but ignored at the time.
      await repository.untrack(added);
      // Otherwise files that were merely touched would be written anew.
      await repository.git(["update-index", "-q", "--refresh"]);
      const privateFiles = changes.map(({ path }) => repository.locate(path)).filter(isPrivate);
      await repository.git(["read-tree", "--reset", "-u", snapshot]);
      for (const file of privateFiles) makePrivate(file);
      await this.deleteUnlessIgnored(new Set(added));
    });
  }

  private exclusively<T>(snapshots: string[], work: () => Promise<T>): Promise<T> {
    const { path, folder } = this.repository;
    return this.inTurn(path, async () => {
      this.repository.findGit();
      if (!snapshots.every((id) => this.repository.has(id))) {
        throw new Refusal("That checkpoint is no longer kept, or belongs to another folder. Pick a later one.");
      }
      if (realPath(folder) !== folder) throw new Refusal(`Checkpoints are off: ${folder} is now a symbolic link.`);
      mkdirSync(folder, { recursive: true });
      return work();
    });
  }

  private async record(signal?: AbortSignal): Promise<string> {
    const { repository } = this;
    repository.prepare();
    const changed = await changedFiles(repository, this.hidden, signal);
    const last = readRecord(this.summary);
    if (changed.length === 0 && typeof last.tree === "string" && repository.has(last.tree)) return last.tree;

    const { present, files, bytes } = measure(repository, changed);
    // This counts a rewritten file twice, so the whole folder is measured before anything is refused.
    let size: Size = { files: Number(last.files) + files, bytes: Number(last.bytes) + bytes };
    if (last.tree === undefined || !fits(size)) {
      size = measure(repository, new Set([...(await repository.list(["ls-files", "-z"], signal)), ...present]));
    }
    rmSync(this.summary, { force: true });
    await repository.untrack(changed.filter((name) => !present.has(name)));
    if (present.size > 0) {
      const parameters = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
      await repository.git(parameters, { input: [...present], signal });
    }
    const tree = (await repository.git(["write-tree"], { signal })).trim();
    writeRecord(this.summary, { tree, files: size.files, bytes: size.bytes });
    return tree;
  }

  /** Git prints a status and a name for each file, and then a line count for each, in the same order. */
  private async compare(from: string, to: string): Promise<FileChange[]> {
    this.repository.prepare();
    const fields = await this.repository.list([...DIFF, "-z", "--raw", "--numstat", from, to]);
    return fields.slice((fields.length / 3) * 2).map((counts, index) => {
      const status = fields[index * 2]?.at(-1);
      const [added, removed] = counts.split("\t", 2).map(Number);
      const kind = status === "A" ? "added" : status === "D" ? "deleted" : "modified";
      return { path: fields[index * 2 + 1] ?? "", kind, added: added || 0, removed: removed || 0 };
    });
  }

  /** To put a file back where a folder now is, git would delete the ignored files in that folder. */
  private async refuseIfInTheWay(changes: FileChange[]): Promise<void> {
    for (const { kind, path } of changes) {
      if (kind !== "deleted" || !inspect(this.repository.locate(path))?.isDirectory()) continue;
      const name = bytesOf(path).toString();
      if (await this.repository.git(["ls-files", "--others", "--", `:(literal)${name}`], { cutAt: 1 })) {
        throw new Refusal(`${name} was a file and is now a folder that holds ignored files. Move it away first.`);
      }
    }
  }

  /** Added .gitignore files go first, so that the restored rules alone decide about the rest. */
  private async deleteUnlessIgnored(added: Set<string>): Promise<void> {
    if (added.size === 0) return;
    const unwanted = (await changedFiles(this.repository, this.hidden)).filter((name) => added.has(name));
    const rules = unwanted.filter((name) => posix.basename(name) === ".gitignore");
    for (const name of rules.length > 0 ? rules : unwanted) {
      added.delete(name);
      rmSync(this.repository.locate(name), { force: true });
      for (let parent = posix.dirname(name); parent !== "."; parent = posix.dirname(parent)) {
        if (!removeIfEmpty(this.repository.locate(parent))) break;
      }
    }
    if (rules.length > 0) await this.deleteUnlessIgnored(added);
  }
}

function isPrivate(file: Buffer): boolean {
  const found = inspect(file);
  return found?.isFile() === true && (found.mode & 0o077) === 0;
}

/** Git records only whether a file is executable, and would hand it back readable by everyone. */
function makePrivate(file: Buffer): void {
  const found = inspect(file);
  if (found?.isFile()) chmodSync(file, found.mode & 0o700);
}

function removeIfEmpty(folder: Buffer): boolean {
  try {
    rmdirSync(folder);
    return true;
  } catch {
    return false;
  }
}
