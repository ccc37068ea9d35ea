import { dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import type { AttachOptions, Workspace } from "../../workspace/types.ts";
import { removeLeftovers } from "./leftovers.ts";

const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 32_000_000;
const LOCKED = "another git holds a lock there. Try again when that git has ended.";
/** The last one keeps Git LFS from failing for want of the token. It leaves the file as its pointer instead. */
const SETTINGS = `core.hooksPath=/dev/null core.fsmonitor=false core.splitIndex=false core.quotePath=false gc.auto=0
  lfs.skipDownloadErrors=true`;
const GIT = `git() { command git ${SETTINGS.replace(/\s*(\S+)/g, "-c $1 ")} "$@"; }`;

export type ScriptOptions = Partial<Pick<AttachOptions, "variables" | "readable" | "writable">> & { input?: string };

/** A checkout that an agent may have used. Its config can name programs, so git runs sandboxed, with no token. */
export class Checkout {
  constructor(
    private readonly workspace: Workspace,
    private readonly signal: AbortSignal,
    /** What every command gets besides its own options. By default, git looks for no repository above the folder. */
    private readonly always: ScriptOptions = { variables: { GIT_CEILING_DIRECTORIES: dirname(workspace.folder) } },
  ) {}

  origin(): Promise<string> {
    return this.git(["config", "--local", "--get", "remote.origin.url"]).catch(() => "");
  }

  /** Brings the branches of the mirror at `path` in, as those of `origin`. */
  async fetch(path: string): Promise<void> {
    const words = ["fetch", "--quiet", "--no-recurse-submodules", path, "+refs/heads/*:refs/remotes/origin/*"];
    await this.git(words, { readable: [path] });
  }

  git(words: string[], options?: ScriptOptions): Promise<string> {
    return this.script(words[0] ?? "", `git ${words.map(quoted).join(" ")}`, options);
  }

  /** Runs shell lines up to the first failure, and once more if a killed git's lock was in the way. Errors name `verb`. */
  script(verb: string, lines: string, options: ScriptOptions = {}): Promise<string> {
    const { folder } = this.workspace;
    return this.run(verb, lines, options).catch(async (error) => {
      const isLocked = error instanceof Refusal && error.message.endsWith(LOCKED);
      if (isLocked && (await removeLeftovers(join(folder, ".git"), folder))) return this.run(verb, lines, options);
      throw error;
    });
  }

  private async run(verb: string, lines: string, options: ScriptOptions): Promise<string> {
    const { workspace, signal, always } = this;
    const command = `set -o pipefail; ${GIT}; (set -e\n${lines}\n) | head -c ${MAX_OUTPUT_BYTES}`;
    const git = await workspace.attach(command, {
      signal,
      variables: { ...always.variables, ...options.variables },
      writable: options.writable ?? [],
      readable: [...(always.readable ?? []), ...(options.readable ?? [])],
    });
    const timer = setTimeout(git.end, TIMEOUT_MS);
    signal.addEventListener("abort", git.end);
    if (signal.aborted) void git.end();
    git.input.end(options.input);
    const [output, exitCode] = await Promise.all([buffer(git.output), git.finished]).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", git.end);
    });
    signal.throwIfAborted();
    if (exitCode === 0) return output.toString().replace(/\n$/, "");
    const said = git.errors().includes(".lock'") ? LOCKED : oneLine(git.errors(), 300) || "it did not finish";
    throw new Refusal(`git ${verb} failed in ${workspace.folder}: ${said}`);
  }
}
