import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { findProgram } from "../paths.ts";
import type { Launcher } from "../process/launcher.ts";

export const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
export const MAX_OUTPUT_BYTES = 128 * 1024 * 1024;

const ALTERNATES = "objects/info/alternates";

const IDENTITY = { GIT_AUTHOR_NAME: "Goalpost", GIT_COMMITTER_NAME: "Goalpost", EMAIL: "goalpost@localhost" };

const FILES = {
  config: `[core]\nrepositoryformatversion = 0\nquotePath = false\nprotectNTFS = false\ncompression = 1
[index]\nversion = 4\nskipHash = true\n`,
  // These attributes outrank the project's own attributes, so bytes are stored and restored as they are.
  "info/attributes": "* -text -eol -ident -filter -working-tree-encoding !diff\n",
  // HEAD is written last, because it marks the repository as complete.
  HEAD: "ref: refs/heads/unused\n",
};

/** A file in a snapshot, as git's mode and object id: `100644 e69de29…`. Undefined for an absent file. */
export type Entry = string | undefined;

/** A file's entry in two trees. The name has one character for each byte. */
export interface Difference {
  name: string;
  before: Entry;
  after: Entry;
}

export class GitFailed extends Refusal {}

export interface GitOptions {
  /** Sent to standard input, each ended by NUL. */
  input?: readonly string[];
  signal?: AbortSignal;
  /** Cuts the output at this many bytes. By default, too much output is an error. */
  cutAt?: number;
  /** Works on a spare index, and leaves the index that mirrors the folder alone. */
  aside?: boolean;
  /** Exit code 1 means that nothing matched. */
  mayFindNothing?: boolean;
}

/** File names need not be UTF-8, so they travel as strings of one character per byte. */
export function bytesOf(raw: string): Buffer {
  return Buffer.from(raw, "latin1");
}

export function readable(raw: string): string {
  return bytesOf(raw).toString();
}

export function rawName(name: string): string {
  return Buffer.from(name).toString("latin1");
}

/** Reads the output of `diff-tree -z`, in which each name follows a field like `:100644 000000 e69de29… 0000000… D`. */
export function differencesIn(fields: readonly string[]): Difference[] {
  const entry = (mode = "", id = ""): Entry => (Number(mode) ? `${mode} ${id}` : undefined);
  return Array.from({ length: fields.length / 2 }, (_, index) => {
    const [oldMode, newMode, oldId, newId] = fields[index * 2]?.slice(1).split(" ") ?? [];
    return { name: fields[index * 2 + 1] ?? "", before: entry(oldMode, oldId), after: entry(newMode, newId) };
  });
}

/** The input of `update-index --index-info`. Removals go first, since a file may take the place of a folder. */
export function indexInfo(entries: Iterable<readonly [string, Entry]>): string[] {
  const sorted = [...entries].sort(([, a], [, b]) => Number(!!a) - Number(!!b));
  return sorted.map(([name, entry = `0 ${EMPTY_TREE}`]) => `${entry}\t${name}`);
}

/** A git repository kept apart from the folder it records. It reads nobody's git settings, and so runs no hooks. */
export class Repository {
  private program: string | undefined;

  constructor(
    readonly path: string,
    readonly folder: string,
    readonly launcher: Launcher,
    /** Awaited before each step, so that users' commands come first. */
    readonly giveWay: () => Promise<void>,
    /** Another repository's folder of objects, which never drops one. What it holds is not stored again. */
    private readonly lender?: string,
  ) {}

  /** Calls are serialised, so a lock found here was left by a crash. */
  prepare(): void {
    for (const name of ["index.lock", "aside.lock"]) rmSync(this.file(name), { force: true });
    if (this.lender && !existsSync(this.file(ALTERNATES))) {
      mkdirSync(this.file("objects/info"), { recursive: true });
      writeFileSync(this.file(ALTERNATES), `${this.lender}\n`);
    }
    if (existsSync(this.file("HEAD"))) return;
    for (const name of ["objects", "refs", "info"]) mkdirSync(this.file(name), { recursive: true });
    for (const [name, text] of Object.entries(FILES)) writeFileSync(this.file(name), text);
  }

  file(name: string): string {
    return join(this.path, name);
  }

  /** Objects are never packed, so each object has a file of its own, or a mark that it is borrowed. */
  has(id: string): boolean {
    if (id === EMPTY_TREE) return true;
    const names = [`objects/${id.slice(0, 2)}/${id.slice(2)}`, `borrowed/${id}`];
    return /^[\da-f]{40}$/.test(id) && names.some((name) => existsSync(this.file(name)));
  }

  /** Call with a snapshot that git has just written or kept. Git leaves no file for one that the lender has too. */
  markIfBorrowed(id: string): string {
    if (this.has(id)) return id;
    mkdirSync(this.file("borrowed"), { recursive: true });
    writeFileSync(this.file(`borrowed/${id}`), "");
    return id;
  }

  async writeTree(options?: GitOptions): Promise<string> {
    return this.markIfBorrowed((await this.git(["write-tree"], options)).trim());
  }

  /** The absolute form of a name that git printed. */
  locate(name: string): Buffer {
    return bytesOf(`${rawName(this.folder)}/${name}`);
  }

  async entriesOf(tree: string): Promise<Map<string, string>> {
    const lines = await this.list(["ls-tree", "-r", "-z", tree]);
    // Each line is like `100644 blob e69de29…<tab>src/a.ts`.
    return new Map(lines.map((line) => [line.slice(line.indexOf("\t") + 1), line.replace(/ \w+ (\w+)\t.*/s, " $1")]));
  }

  async differences(from: string, to: string): Promise<Difference[]> {
    return from === to ? [] : differencesIn(await this.list(["diff-tree", "-r", "--no-renames", "-z", from, to]));
  }

  /** Writes entries into the index without looking at the folder. */
  async setEntries(entries: Iterable<readonly [string, Entry]>, aside = false): Promise<void> {
    const input = indexInfo(entries);
    if (input.length > 0) await this.git(["update-index", "--replace", "-z", "--index-info"], { input, aside });
  }

  untrack(names: readonly string[]): Promise<void> {
    return this.setEntries(names.map((name) => [name, undefined]));
  }

  /** Makes a snapshot of `tree` with these entries replaced, and leaves that snapshot in the spare index. */
  async treeWith(tree: string, entries: Iterable<readonly [string, Entry]>): Promise<string> {
    await this.git(["read-tree", tree], { aside: true });
    await this.setEntries(entries, true);
    return this.writeTree({ aside: true });
  }

  async list(parameters: string[], options?: GitOptions): Promise<string[]> {
    return (await this.git(parameters, options)).split("\0").slice(0, -1);
  }

  /** Settles only when git has ended. */
  async git(parameters: string[], { input, signal, cutAt, aside, mayFindNothing }: GitOptions = {}): Promise<string> {
    await this.giveWay();
    signal?.throwIfAborted();
    const inputFile = input && this.file("input");
    if (inputFile) writeFileSync(inputFile, bytesOf(input.map((entry) => `${entry}\0`).join("")));
    const maxBytes = cutAt ?? MAX_OUTPUT_BYTES;
    const { exitCode, output, complaint } = await this.launcher.run({
      words: [this.findGit(), ...parameters],
      folder: this.folder,
      variables: {
        GIT_DIR: this.path,
        GIT_WORK_TREE: this.folder,
        // diff-tree would read the whole index, although it needs none.
        GIT_INDEX_FILE: this.file(parameters[0] === "diff-tree" ? "no-index" : aside ? "aside" : "index"),
        HOME: this.path,
        GIT_CONFIG_NOSYSTEM: "1",
        ...(parameters[0] === "commit-tree" && IDENTITY),
      },
      inputFile,
      maxBytes,
      signal,
    });
    await this.giveWay();
    signal?.throwIfAborted();
    if (cutAt !== undefined && output.length > cutAt) return output.slice(0, cutAt);
    if ((exitCode === 0 || (exitCode === 1 && mayFindNothing)) && output.length <= maxBytes) return output;
    if (exitCode === undefined || exitCode === 0) throw tooLarge(`is too large for git ${parameters[0]}`);
    throw new GitFailed(`Checkpoints failed in git ${parameters[0]}: ${oneLine(complaint, 300)}.`);
  }

  findGit(): string {
    this.program ??= findProgram("git");
    if (!this.program) throw new Refusal("Checkpoints are off: git is not installed. Install it to turn them on.");
    return this.program;
  }
}

export function tooLarge(reason: string): Refusal {
  return new Refusal(`Checkpoints are off: the folder ${reason}. List the bulk in .gitignore, or pick a smaller one.`);
}
