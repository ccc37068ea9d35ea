import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../util/errors.ts";
import type { Mask } from "../util/secrets.ts";
import { oneLine, randomId } from "../util/text.ts";
import { Diffs } from "./checkpoints/diffs.ts";
import { filesAt } from "./checkpoints/kept/git-folders.ts";
import { bytesOf, differencesIn, type GitOptions, MAX_OUTPUT_BYTES } from "./checkpoints/repository.ts";
import type { Trees } from "./checkpoints/types.ts";
import { findProgram, inspect } from "./paths.ts";
import type { Launcher } from "./process/launcher.ts";

const SCRATCH_KEPT_MS = 86_400_000;
const CHANGING_PACKS = 5;
/** A checkout's commit graph is the agent's to write, and a guessed move of a folder is no conflict of the goal's. */
const SETTINGS = ["core.quotePath=false", "core.commitGraph=false", "merge.directoryRenames=false"];
/** Matches `1a2b3c4d5e-<git's hash>.pack`, and captures the name that the pack was kept under, and the hash. */
const PACK = /\/pack\/(\w+)-([\da-f]{40})\.\w+$/;

/** More that a store can read: the refs of a bare repository, and other folders of objects. */
export interface View {
  refsOf?: string;
  lenders?: readonly string[];
  signal?: AbortSignal;
}

interface Options extends GitOptions {
  /** Standard input as it is, with one character for each byte. */
  text?: string;
  variables?: Record<string, string>;
}

/**
 * Where a chat keeps its goals' commits. Each goal has packs of its own, which hold only what its commits change. So a
 * diff can be read from the store alone, and a goal is dropped by removing its packs.
 */
export class CommitStore {
  readonly objects: string;
  /** The only part that a sandboxed git may write to. */
  readonly incoming: string;
  readonly trees: Trees;

  constructor(
    private readonly path: string,
    private readonly parts: { launcher: Launcher; mask: Mask },
    private readonly view: View = {},
  ) {
    this.objects = join(path, "objects");
    this.incoming = join(path, "incoming");
    this.trees = new Diffs(this, parts.mask);
  }

  /** Every folder of objects that this store reads. */
  get objectFolders(): string[] {
    this.prepare();
    return [this.objects, this.incoming, ...(this.view.lenders ?? []).filter((folder) => existsSync(folder))];
  }

  seeing(view: View): CommitStore {
    return new CommitStore(this.path, this.parts, view);
  }

  /** Keeps the objects `ids`, and all that differs within each pair of trees or commits, until `name` is swept. */
  async keep(name: string, ids: readonly string[], pairs: readonly (readonly [string, string])[]): Promise<void> {
    const ends = [...new Set(pairs.flat())].map((id) => `${id}^{tree}`);
    const wanted = new Set([...ids, ...(await this.git(["rev-parse", ...ends])).trim().split("\n")]);
    for (const [from, to] of pairs.filter(([from, to]) => from !== to)) {
      const fields = await this.list(["diff-tree", "-r", "-t", "--no-renames", "-z", from, to]);
      for (const entry of differencesIn(fields).flatMap(({ before, after }) => [before, after])) {
        // A submodule's commit belongs to another repository.
        if (entry && !entry.startsWith("160000")) wanted.add(entry.slice(-40));
      }
    }
    const text = [...wanted].map((id) => `${id}\n`).join("");
    await this.git(["pack-objects", "--quiet", "--window=0", join(this.objects, "pack", name)], { text });
  }

  /**
   * Removes what was never kept, and the packs of all names but these. Of a name in `changing`, only the newest few
   * stay. Whatever is under a day old may be in use.
   */
  sweep(lasting: readonly string[], changing: readonly string[]): void {
    const files = [this.objects, this.incoming].flatMap((folder) => [...filesAt(folder, () => false)]);
    const packs = new Map(changing.map((name) => [name, new Set<string>()]));
    for (const [path, { mtimeMs }] of files.sort(([, a], [, b]) => b.mtimeMs - a.mtimeMs)) {
      const [, name = "", id = ""] = PACK.exec(path) ?? [];
      const newest = packs.get(name);
      if (newest && newest.size < CHANGING_PACKS) newest.add(id);
      if (!lasting.includes(name) && !newest?.has(id) && mtimeMs < Date.now() - SCRATCH_KEPT_MS)
        rmSync(path, { force: true });
    }
  }

  /** Gives `work` a new, empty folder that a sandboxed git may write to. */
  async withScratch<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
    const folder = join(this.incoming, `scratch-${randomId()}`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return work(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
  }

  async list(words: string[], options?: Options): Promise<string[]> {
    return (await this.git(words, options)).split("\0").slice(0, -1);
  }

  /** The output has one character for each byte. Git reads no settings but the store's own, and runs no program. */
  async git(words: string[], options: Options = {}): Promise<string> {
    const { input, text = input?.map((entry) => `${entry}\0`).join(""), cutAt, mayFindNothing } = options;
    const { refsOf = this.path, signal } = this.view;
    signal?.throwIfAborted();
    const variables = {
      GIT_DIR: refsOf,
      GIT_OBJECT_DIRECTORY: this.objects,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: alternatesOf(this.objectFolders.slice(1)),
      HOME: this.path,
      GIT_CONFIG_NOSYSTEM: "1",
      ...options.variables,
    };
    const inputFile = text === undefined ? undefined : join(this.objects, `input-${randomId()}`);
    if (inputFile) writeFileSync(inputFile, bytesOf(text ?? ""));
    const maxBytes = cutAt ?? MAX_OUTPUT_BYTES;
    const all = [findProgram("git") ?? "git", ...SETTINGS.flatMap((setting) => ["-c", setting]), ...words];
    const { exitCode, output, complaint } = await this.parts.launcher
      .run({ words: all, folder: this.path, variables, inputFile, maxBytes, signal })
      .finally(() => inputFile && rmSync(inputFile, { force: true }));
    signal?.throwIfAborted();
    if (cutAt !== undefined && output.length > cutAt) return output.slice(0, cutAt);
    if ((exitCode === 0 || (exitCode === 1 && mayFindNothing)) && output.length <= maxBytes) return output;
    if (/bad object|not a valid object/i.test(complaint))
      throw new Refusal("That goal's commits are no longer kept, or are on another machine.");
    throw new Refusal(`git ${words[0]} failed: ${oneLine(complaint, 300) || "the repository is too large"}.`);
  }

  private prepare(): void {
    if (inspect(join(this.path, "HEAD"))) return;
    for (const name of ["objects/pack", "incoming", "refs"]) mkdirSync(join(this.path, name), { recursive: true });
    writeFileSync(join(this.path, "HEAD"), "ref: refs/heads/unused\n");
  }
}

/** The value of GIT_ALTERNATE_OBJECT_DIRECTORIES. Each path is quoted, since it may hold a colon. */
export function alternatesOf(folders: readonly string[]): string {
  return folders.map((folder) => JSON.stringify(folder)).join(":");
}
