import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import PQueue from "p-queue";
import type { Services } from "../chat/handle.ts";
import { Refusal } from "../util/errors.ts";
import { fingerprint } from "../util/text.ts";
import { DiskFull, guardDisk } from "../workspace/limits/disk.ts";
import { type GitRun, runGit } from "./git.ts";
import { removeDrafts, removeLeftovers, runsGit, withDraft } from "./leftovers.ts";

/** Matches the variables that git and ssh need to reach a server, such as `SSH_AUTH_SOCK`. No git config is read. */
const PASSED_ON = /^(PATH|HOME|SSH_AUTH_SOCK|GIT_SSH_COMMAND|GIT_SSL_CA\w+|SSL_CERT_\w+|(https?|all|no)_proxy)$/i;
/** A credential helper. Git calls it only for the configured host, so a redirect never gets the token. */
const HELPER = '!answer() { echo username=x-access-token; echo "password=$GOALPOST_GIT_TOKEN"; }; answer';
/** With `unpackLimit`, a fetch that is cut off leaves one temporary pack, and no loose objects that nothing removes. */
const CONFIG = ["gc.autoDetach=false", "maintenance.autoDetach=false", "fetch.unpackLimit=1"];

type GitOptions = Partial<Pick<GitRun, "input" | "variables" | "cwd" | "mayDiffer" | "read" | "signal">>;

const queues = new Map<string, PQueue>();

/** Goalpost's own bare copy of a remote. The token is used only here, where no agent can put a hook or a setting. */
export class Mirror {
  readonly path: string;

  private constructor(
    readonly address: string,
    private readonly settings: Services["settings"],
    readonly signal: AbortSignal,
  ) {
    this.path = pathOf(address, settings);
  }

  /** Chats take turns on a mirror. Settles only when git has ended, and what git left half-made is removed. */
  static async use<Result>(
    address: string,
    { settings }: Services,
    signal: AbortSignal,
    work: (mirror: Mirror) => Promise<Result>,
  ): Promise<Result> {
    signal.throwIfAborted();
    const queue = queues.get(address) ?? new PQueue({ concurrency: 1 }).on("idle", () => queues.delete(address));
    queues.set(address, queue);
    // p-queue would end a turn as soon as its signal aborts, while git is still running. So only the wait can abort.
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort(signal.reason);
    signal.addEventListener("abort", giveUp);
    const takeTurn = async (): Promise<Result> => {
      signal.removeEventListener("abort", giveUp);
      const path = pathOf(address, settings);
      const isNew = !existsSync(path);
      mkdirSync(path, { recursive: true, mode: 0o700 });
      await Promise.all([removeLeftovers(path), removeDrafts(path)]);
      return guardDisk([path], signal, async (guarded) => {
        const mirror = new Mirror(address, settings, guarded);
        await mirror.git(["init", "--quiet", "--bare", "--template="]);
        return work(mirror);
      }).catch(async (error) => {
        if (isNew && error instanceof DiskFull && !runsGit(path)) await rm(path, { recursive: true, force: true });
        else await removeLeftovers(path);
        throw error;
      });
    };
    return queue.add(takeTurn, { signal: waiting.signal });
  }

  /** Brings every branch up to date, and returns the default branch's name. */
  async fetch(): Promise<string> {
    const head = await this.git(["ls-remote", "--symref", "--", this.address, "HEAD"]);
    const base = /^ref: refs\/heads\/(\S+)\s+HEAD$/m.exec(head)?.[1];
    if (!base || !/^[\da-f]{40}/m.test(head))
      throw new Refusal("That repository has no default branch yet. Push a first commit to it.");
    const branchesAndTags = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
    await this.git(["fetch", "--quiet", "--prune", "--", this.address, ...branchesAndTags]);
    await this.git(["symbolic-ref", "HEAD", `refs/heads/${base}`]);
    return base;
  }

  /** Never forces. If the push fails, `onUnsent` is awaited when the host is sure to lack the commit. */
  push(commit: string, branch: string, onUnsent: () => Promise<void>): Promise<void> {
    return withDraft(this.path, async (trace) => {
      const words = ["push", "--quiet", "--", this.address, `${commit}:refs/heads/${branch}`];
      await this.git(words, { variables: { GIT_TRACE: trace } }).catch(async (error) => {
        // Git packs the commit only once it has reached the host, and sends nothing that counts before that.
        const hasPacked = existsSync(trace) && readFileSync(trace, "utf8").includes("pack-objects");
        if (!hasPacked || /rejected/.test(String(error))) await onUnsent();
        throw error;
      });
    });
  }

  /** Empty if the host has no such branch. */
  async tipOnHost(branch: string): Promise<string> {
    return (await this.git(["ls-remote", "--", this.address, `refs/heads/${branch}`])).split("\t")[0] ?? "";
  }

  async tipOf(branch: string): Promise<string | undefined> {
    return (
      (await this.git(["rev-parse", "--quiet", "--verify", `refs/heads/${branch}`], { mayDiffer: true })) || undefined
    );
  }

  treeOf(commit: string): Promise<string> {
    return this.git(["rev-parse", `${commit}^{tree}`]);
  }

  async hasAncestor(commit: string, ancestor: string): Promise<boolean> {
    return (await this.git(["merge-base", commit, ancestor], { mayDiffer: true })) === ancestor;
  }

  commit(tree: string, parents: readonly string[], message = "Scratch"): Promise<string> {
    const [, name = "", email = ""] = /^(.*?)\s*<(.*)>$/.exec(this.settings.git.author) ?? [];
    const variables = {
      GIT_AUTHOR_NAME: name,
      GIT_AUTHOR_EMAIL: email,
      GIT_COMMITTER_NAME: name,
      GIT_COMMITTER_EMAIL: email,
    };
    return this.git(["commit-tree", tree, ...parents.flatMap((parent) => ["-p", parent])], {
      input: message,
      variables,
    });
  }

  /** In the files that conflict, the tree has git's usual markers. */
  async merge(ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    const output = await this.git(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs], {
      mayDiffer: true,
    });
    const [tree = "", ...conflicts] = output.split("\0").filter(Boolean);
    return { tree, conflicts };
  }

  /** The tree `onto`, with the changes that lead from the tree `from` to the tree `to`. */
  async replay(from: string, to: string, onto: string): Promise<{ tree: string; conflicts: string[] }> {
    if (from === onto) return { tree: to, conflicts: [] };
    const root = await this.commit(from, []);
    return this.merge(await this.commit(onto, [root]), await this.commit(to, [root]));
  }

  git(words: string[], { variables, ...options }: GitOptions = {}): Promise<string> {
    const {
      dataDir,
      git: { host, token },
    } = this.settings;
    const signsIn =
      token && this.address.startsWith(`${host}/`) && ["ls-remote", "fetch", "push"].includes(words[0] ?? "");
    const env = {
      GIT_SSH_COMMAND: "ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new",
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name))),
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_TERMINAL_PROMPT: "0",
      ...(signsIn && { GOALPOST_GIT_TOKEN: token }),
      ...(words[0] !== "clone" && { GIT_DIR: this.path }),
      ...variables,
    };
    const config = [...CONFIG, ...(signsIn ? [`credential.${new URL(host).origin}.helper=${HELPER}`] : [])];
    return runGit(words, { dataDir, config, variables: env, cwd: this.path, signal: this.signal, ...options });
  }
}

function pathOf(address: string, { dataDir }: Services["settings"]): string {
  return join(dataDir, "repositories", `${fingerprint(address)}.git`);
}
