import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import type { Launcher } from "./launcher.ts";
import { findProgram } from "./paths.ts";

export const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
const MAX_OUTPUT_BYTES = 32 * 1024 * 1024;

const FILES = {
  config: `[core]\nrepositoryformatversion = 0\nquotePath = false\nprotectNTFS = false\ncompression = 1
[index]\nversion = 4\nskipHash = true\n`,
  // These outrank the project's own attributes, so bytes are stored and restored as they are.
  "info/attributes": "* -text -eol -ident -filter -working-tree-encoding !diff\n",
  "info/exclude": `node_modules/ __pycache__/ *.pyc .pytest_cache/ .mypy_cache/ .ruff_cache/ .venv/ venv/ .tox/ .nox/
    .gradle/ .next/ .nuxt/ .turbo/ .parcel-cache/ .terraform/ .hg/ .svn/ .DS_Store`.replace(/\s+/g, "\n"),
  // Last, because it marks the repository as complete.
  HEAD: "ref: refs/heads/unused\n",
};

interface GitOptions {
  /** Sent to standard input, each ended by NUL. */
  input?: readonly string[];
  signal?: AbortSignal;
  /** Cuts the output here. Without it, too much output is an error. */
  cutAt?: number;
}

/** File names need not be UTF-8, so they travel as strings of one character per byte. */
export function bytesOf(raw: string): Buffer {
  return Buffer.from(raw, "latin1");
}

/** A git repository kept apart from the folder it records. It reads nobody's git settings, and so runs no hooks. */
export class Repository {
  private program: string | undefined;

  constructor(
    readonly path: string,
    readonly folder: string,
    private readonly launcher: Launcher,
  ) {}

  exists(): boolean {
    return existsSync(join(this.path, "HEAD"));
  }

  /** Calls are serialised, so a lock found here was left by a crash. */
  prepare(): void {
    rmSync(join(this.path, "index.lock"), { force: true });
    if (this.exists()) return;
    for (const name of ["objects", "refs", "info"]) mkdirSync(join(this.path, name), { recursive: true });
    for (const [name, text] of Object.entries(FILES)) writeFileSync(join(this.path, name), text);
  }

  /** Objects are never packed, so each has a file of its own. */
  has(id: string): boolean {
    if (id === EMPTY_TREE) return true;
    return /^[\da-f]{40}$/.test(id) && existsSync(join(this.path, "objects", id.slice(0, 2), id.slice(2)));
  }

  /** The absolute form of a name that git printed. */
  locate(name: string): Buffer {
    return Buffer.concat([Buffer.from(`${this.folder}/`), bytesOf(name)]);
  }

  async list(parameters: string[], signal?: AbortSignal): Promise<string[]> {
    return (await this.git(parameters, { signal })).split("\0").slice(0, -1);
  }

  async untrack(names: readonly string[]): Promise<void> {
    if (names.length > 0) await this.git(["update-index", "--force-remove", "-z", "--stdin"], { input: names });
  }

  /** Settles only when git has ended. */
  async git(parameters: string[], { input, signal, cutAt }: GitOptions = {}): Promise<string> {
    signal?.throwIfAborted();
    const inputFile = input && join(this.path, "input");
    if (inputFile) writeFileSync(inputFile, bytesOf(input.map((entry) => `${entry}\0`).join("")));
    const maxBytes = cutAt ?? MAX_OUTPUT_BYTES;
    const { exitCode, output, complaint } = await this.launcher.run({
      words: [this.findGit(), ...parameters],
      folder: this.folder,
      variables: { GIT_DIR: this.path, GIT_WORK_TREE: this.folder, HOME: this.path, GIT_CONFIG_NOSYSTEM: "1" },
      inputFile,
      maxBytes,
      signal,
    });
    signal?.throwIfAborted();
    if (cutAt !== undefined && output.length > cutAt) return output.slice(0, cutAt);
    if (exitCode === 0 && output.length <= maxBytes) return output;
    const reason = oneLine(complaint, 300) || "the folder is too large";
    throw new Refusal(`Checkpoints failed in git ${parameters[0]}: ${reason}.`);
  }

  findGit(): string {
    this.program ??= findProgram("git");
    if (!this.program) throw new Refusal("Checkpoints are off: git is not installed. Install it to turn them on.");
    return this.program;
  }
}
