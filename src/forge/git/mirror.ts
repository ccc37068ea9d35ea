import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Services } from "../../chat/handle.ts";
import { Refusal } from "../../util/errors.ts";
import { Locks } from "../../util/locks.ts";
import { fingerprint } from "../../util/text.ts";
import { alternatesOf, type CommitStore } from "../../workspace/commit-store.ts";
import { DiskFull, guardDisk } from "../../workspace/limits/disk.ts";
import { realPath } from "../../workspace/paths.ts";
import type { Repository } from "../state.ts";
import { GitFailure } from "./failure.ts";
import { removeDrafts, removeLeftovers, runsGit, withDraft } from "./leftovers.ts";
import type { Report } from "./progress.ts";
import { type GitRun, runGit } from "./run.ts";
import { requireRecentGit } from "./version.ts";

/** Matches the variables that git and ssh need to reach a server, such as `SSH_AUTH_SOCK`. No git config is read. */
const PASSED_ON = /^(PATH|HOME|SSH_AUTH_SOCK|GIT_SSH_COMMAND|GIT_SSL_CA\w+|SSL_CERT_\w+|(https?|all|no)_proxy)$/i;
/** A credential helper. Git calls it only for the configured host, so a redirect never gets the token. */
const HELPER = '!answer() { echo username=x-access-token; echo "password=$GOALPOST_GIT_TOKEN"; }; answer';
/**
 * With `unpackLimit`, a fetch that is cut off leaves one temporary pack, and no loose objects that nothing removes. No
 * object is ever pruned, since checkouts, checkpoints and results borrow them.
 */
const CONFIG = ["gc.autoDetach=false", "maintenance.autoDetach=false", "fetch.unpackLimit=1", "gc.pruneExpire=never"];

type GitOptions = Partial<
  Pick<GitRun, "input" | "variables" | "cwd" | "mayDiffer" | "read" | "signal" | "timeoutMs" | "report">
>;

const mirrors = new Locks();

/** Goalpost's own bare copy of a remote. The token is used only here, where no agent can put a hook or a setting. */
export class Mirror {
  private constructor(
    readonly address: string,
    readonly path: string,
    private readonly settings: Services["settings"],
    readonly signal: AbortSignal,
    private readonly lenders: readonly string[] = [],
  ) {}

  /** Chats take turns on a mirror. Settles only when git has ended, and what git left half-made is removed. */
  static async use<Result>(
    address: string,
    { settings, machine }: Services,
    signal: AbortSignal,
    work: (mirror: Mirror) => Promise<Result>,
  ): Promise<Result> {
    await requireRecentGit({ machine });
    return mirrors.hold(address, signal, async () => {
      const path = mirrorPathOf(address, settings);
      const isNew = !existsSync(path);
      mkdirSync(path, { recursive: true, mode: 0o700 });
      await Promise.all([removeLeftovers(path), removeDrafts(path)]);
      return guardDisk([path], signal, async (guarded) => {
        const mirror = new Mirror(address, path, settings, guarded);
        await mirror.git(["init", "--quiet", "--bare", "--template="]);
        return work(mirror);
      }).catch(async (error) => {
        if (isNew && (error instanceof DiskFull || !existsSync(join(path, "FETCH_HEAD"))) && !runsGit(path))
          await rm(path, { recursive: true, force: true });
        else await removeLeftovers(path);
        throw error;
      });
    });
  }

  /** An empty mirror in a temporary folder, for a process that must leave those of a running gateway alone. */
  static useEmpty<Result>(
    address: string,
    settings: Services["settings"],
    signal: AbortSignal,
    work: (mirror: Mirror) => Promise<Result>,
  ): Promise<Result> {
    return withDraft(tmpdir(), async (path) => {
      mkdirSync(path, { mode: 0o700 });
      const mirror = new Mirror(address, path, settings, signal);
      await mirror.git(["init", "--quiet", "--bare", "--template="]);
      return work(mirror);
    });
  }

  /** Brings every branch up to date, and returns the default branch's name. */
  async fetch(report?: Report): Promise<string> {
    const head = await this.git(["ls-remote", "--symref", "--", this.address, "HEAD"]);
    const base = /^ref: refs\/heads\/(\S+)\s+HEAD$/m.exec(head)?.[1];
    if (!base || !/^[\da-f]{40}/m.test(head))
      throw new Refusal("That repository has no default branch yet. Push a first commit to it.");
    const branchesAndTags = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
    report?.({ text: "Downloading the repository" });
    const verbosity = report ? "--progress" : "--quiet";
    await this.git(["fetch", verbosity, "--prune", "--", this.address, ...branchesAndTags], { report });
    await this.git(["symbolic-ref", "HEAD", `refs/heads/${base}`]);
    return base;
  }

  /** The same, with the branches of a fork that the repository's goals go to. */
  async fetchFor(repository: Repository): Promise<string> {
    const usual = await this.fetch();
    const { pull, fork } = repository;
    const { address = this.address } = pull ?? fork ?? {};
    // A pattern is no error if nothing matches it.
    const names = `${pull?.branch ?? "goalpost/"}*`;
    const wanted = `+refs/heads/${names}:${refOf(repository, address, names)}`;
    if (address !== this.address) await this.git(["fetch", "--quiet", "--prune", "--no-tags", "--", address, wanted]);
    return usual;
  }

  /** Fetches, and resolves to whether the host has the commit, on a branch or not. */
  async fetchCommit(commit: string): Promise<boolean> {
    await this.fetch();
    if (await this.find(`${commit}^{commit}`)) return true;
    return this.git(["fetch", "--quiet", "--", this.address, commit]).then(
      () => true,
      (error) => (error instanceof Refusal ? false : Promise.reject(error)),
    );
  }

  /** This mirror, able to read a chat's commits too. They are never copied here, where every chat could read them. */
  lentBy(store: CommitStore): Mirror {
    return new Mirror(this.address, this.path, this.settings, this.signal, store.objectFolders);
  }

  /** Never forces. If the push fails, `onUnsent` is awaited when the host is sure to lack the commit. */
  push(commit: string, address: string, branch: string, onUnsent?: () => Promise<void>): Promise<void> {
    return withDraft(this.path, async (trace) => {
      const words = ["push", "--quiet", "--", address, `${commit}:refs/heads/${branch}`];
      await this.git(words, { variables: { GIT_TRACE: trace } }).catch(async (error) => {
        // Git packs the commit only once it has reached the host, and sends nothing that counts before that.
        const hasPacked = existsSync(trace) && readFileSync(trace, "utf8").includes("pack-objects");
        if (!hasPacked || (error instanceof GitFailure && error.isRejection)) await onUnsent?.();
        throw error;
      });
    });
  }

  /** Empty if the host has no such branch. */
  async tipOnHost(address: string, branch: string): Promise<string> {
    return (await this.git(["ls-remote", "--", address, `refs/heads/${branch}`])).split("\t")[0] ?? "";
  }

  async find(name: string): Promise<string | undefined> {
    return (await this.git(["rev-parse", "--quiet", "--verify", name], { mayDiffer: true })) || undefined;
  }

  git(words: string[], { variables, ...options }: GitOptions = {}): Promise<string> {
    const {
      dataDir,
      git: { host, token },
    } = this.settings;
    const isRemote = ["ls-remote", "fetch", "push"].includes(words[0] ?? "");
    const signsIn = token && isRemote && words[words.indexOf("--") + 1]?.startsWith(`${host}/`);
    const env = {
      GIT_SSH_COMMAND: "ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new",
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name))),
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_TERMINAL_PROMPT: "0",
      ...(signsIn && { GOALPOST_GIT_TOKEN: token }),
      ...(words[0] !== "clone" && { GIT_DIR: this.path }),
      ...(this.lenders.length > 0 && { GIT_ALTERNATE_OBJECT_DIRECTORIES: alternatesOf(this.lenders) }),
      ...variables,
    };
    const config = [...CONFIG, ...(signsIn ? [`credential.${new URL(host).origin}.helper=${HELPER}`] : [])];
    return runGit(words, { dataDir, config, variables: env, cwd: this.path, signal: this.signal, ...options });
  }
}

export function mirrorPathOf(address: string, { dataDir }: Services["settings"]): string {
  return join(realPath(dataDir), "repositories", `${fingerprint(address)}.git`);
}

/** What a repository's mirror calls a branch at `address`, which is the repository's own or a fork's. */
export function refOf(repository: Repository, address: string, branch: string): string {
  return address === repository.address ? `refs/heads/${branch}` : `refs/forks/${fingerprint(address)}/${branch}`;
}
