import { mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import type { ChatHandle } from "../chat/handle.ts";
import { Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { guardDisk } from "../workspace/limits/disk.ts";
import { quoted } from "../workspace/process/quoting.ts";
import { removeLeftovers, withDraft } from "./leftovers.ts";
import type { Mirror } from "./mirror.ts";

const TIMEOUT_MS = 5 * 60_000;
const MAX_OUTPUT_BYTES = 8_000_000;
const LOOKED_BACK_COMMITS = 1000;
const LOCKED = "another git holds a lock there. Try again when that git has ended.";
const GIT = "git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c gc.auto=0";

/** Clones into a temporary folder in `drafts`, which no agent can write to. The clone shares no file with the mirror. */
export async function clone(mirror: Mirror, path: string, drafts: string, branch?: string): Promise<void> {
  mkdirSync(dirname(path), { recursive: true });
  await withDraft(drafts, (draft) =>
    guardDisk([drafts], mirror.signal, async (signal) => {
      const inDraft = { signal, cwd: draft, variables: { GIT_DIR: join(draft, ".git") } };
      await mirror.git(["clone", "--quiet", "--no-hardlinks", "--", mirror.path, draft], { signal });
      await mirror.git(["remote", "set-url", "origin", mirror.address], inDraft);
      if (branch) await mirror.git(["checkout", "--quiet", "-b", branch], inDraft);
      renameSync(draft, path);
    }),
  );
}

/** A checkout that an agent may have used. Its config can name programs, so git runs sandboxed, with no token. */
export class Checkout {
  constructor(
    readonly path: string,
    private readonly chat: ChatHandle,
    private readonly signal: AbortSignal,
  ) {}

  origin(): Promise<string> {
    return this.git(["config", "--local", "--get", "remote.origin.url"]).catch(() => "");
  }

  /** The newest commit in the checkout's history that the remote's `base` also has. */
  async startingPoint(mirror: Mirror, base: string): Promise<string> {
    const history = (await this.git(["rev-list", "--topo-order", `-${LOOKED_BACK_COMMITS}`, "HEAD"])).split("\n");
    const known = await mirror.git(["cat-file", "--batch-check=%(objectname)"], { input: `${history.join("\n")}\n` });
    for (const commit of known.split("\n").filter((line) => /^[\da-f]+$/.test(line))) {
      const shared = await mirror.git(["merge-base", commit, `refs/heads/${base}`], { mayDiffer: true });
      if (shared) return shared;
    }
    throw new Refusal(
      `This checkout shares no history with ${base}.`,
      "Send /repo again after moving the folder aside.",
    );
  }

  /** The files that differ from `commit`, committed or not. */
  async changedSince(commit: string): Promise<string[]> {
    const tracked = await this.git(["diff", "--no-ext-diff", "--no-renames", "--name-only", "-z", commit, "--"]);
    const untracked = await this.git(["ls-files", "-z", "--others", "--exclude-standard"]);
    return `${tracked}\0${untracked}`.split("\0").filter(Boolean);
  }

  async fetch(mirror: Mirror, ...commits: string[]): Promise<void> {
    const branches = "+refs/heads/*:refs/remotes/origin/*";
    await this.git(["fetch", "--quiet", "--no-recurse-submodules", mirror.path, branches, ...commits], mirror);
  }

  /** Drops every change, and leaves ignored files. Only for a checkout whose changes are all pushed. */
  async resetTo(commit: string, base: string): Promise<void> {
    const branch = await this.git(["branch", "--show-current"]);
    // Any other branch is the user's, and stays where it is.
    if (branch !== base && !branch.startsWith("goalpost/")) await this.git(["checkout", "--quiet", "--detach"]);
    await this.git(["clean", "--quiet", "-d", "--force"]);
    await this.git(["reset", "--quiet", "--hard", commit]);
  }

  /** Tries once more if the lock of a killed git was in the way. */
  git(words: string[], mirror?: Mirror): Promise<string> {
    return this.run(words, mirror).catch(async (error) => {
      const isLocked = error instanceof Refusal && error.message.endsWith(LOCKED);
      if (isLocked && (await removeLeftovers(join(this.path, ".git"), this.path))) return this.run(words, mirror);
      throw error;
    });
  }

  private async run(words: string[], mirror?: Mirror): Promise<string> {
    const { chat, signal } = this;
    const workspace = await chat.workspaces.open(chat.id, this.path);
    const options = {
      signal,
      variables: { GIT_CEILING_DIRECTORIES: dirname(this.path) },
      writable: [],
      readable: mirror ? [mirror.path] : [],
    };
    const git = await workspace.attach(
      `set -o pipefail; ${GIT} ${words.map(quoted).join(" ")} | head -c ${MAX_OUTPUT_BYTES}`,
      options,
    );
    const timer = setTimeout(git.end, TIMEOUT_MS);
    signal.addEventListener("abort", git.end);
    if (signal.aborted) void git.end();
    git.input.end();
    const [output, exitCode] = await Promise.all([text(git.output), git.finished]).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", git.end);
    });
    signal.throwIfAborted();
    if (exitCode !== 0 && git.errors().includes(".lock'"))
      throw new Refusal(`git ${words[0]} failed in ${this.path}: ${LOCKED}`);
    if (exitCode !== 0)
      throw new Refusal(`git ${words[0]} failed in ${this.path}: ${oneLine(git.errors(), 300) || "it did not finish"}`);
    return output.replace(/\n$/, "");
  }
}
