import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import PQueue from "p-queue";
import type { Services } from "../chat/handle.ts";
import { codeOf, Refusal } from "../util/errors.ts";
import { fingerprint, oneLine } from "../util/text.ts";

const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 32 * 1024 * 1024;
/** What git and ssh need to reach a server. Nobody's git settings are read. */
const PASSED_ON = /^(PATH|HOME|SSH_AUTH_SOCK|GIT_SSH_COMMAND|GIT_SSL_CA\w+|SSL_CERT_\w+|(https?|all|no)_proxy)$/i;
/** Git asks it for that one host only, so a redirect gets nothing. */
const HELPER = '!answer() { echo username=x-access-token; echo "password=$GOALPOST_GIT_TOKEN"; }; answer';
const ADVICE: [sign: RegExp, fix: string, chatFix?: string][] = [
  [/publickey|Host key verification/i, "Give the bot's user an ssh key that the host knows, or use the https address."],
  [/\b429\b|rate limit/i, "The host limits requests, so try again later."],
  [
    /\b403\b|permission|not allowed|access denied|service not enabled/i,
    "GOALPOST_GIT_TOKEN needs the right to read and write this repository's contents.",
  ],
  [
    /rejected|declined/i,
    "The work is still in the folder.",
    "Put right what the host objects to, and send /ship again.",
  ],
  [
    /could not resolve|couldn't connect|failed to connect|connection (refused|timed out)|certificate/i,
    "Check the address and the network.",
  ],
  [
    /authenticat|username|not found|not exported|does not appear|\b40[14]\b/i,
    "Check the address. A private repository needs GOALPOST_GIT_TOKEN with access to it, and GOALPOST_GIT_HOST set to its host.",
  ],
];

export interface GitOptions {
  input?: string;
  variables?: Record<string, string>;
  cwd?: string;
  /** Exit code 1 is an answer, such as no or a conflict. */
  mayDiffer?: boolean;
}

const queues = new Map<string, PQueue>();

/** Goalpost's own bare copy of a remote. The token is used only here, where no agent can put a hook or a setting. */
export class Mirror {
  readonly path: string;

  private constructor(
    readonly address: string,
    private readonly settings: Services["settings"],
    private readonly signal: AbortSignal,
  ) {
    this.path = join(settings.dataDir, "repositories", `${fingerprint(address)}.git`);
  }

  /** Chats take turns on a mirror. */
  static async use<Result>(
    address: string,
    { settings }: Services,
    signal: AbortSignal,
    work: (mirror: Mirror) => Promise<Result>,
  ): Promise<Result> {
    const mirror = new Mirror(address, settings, signal);
    const queue = queues.get(address) ?? new PQueue({ concurrency: 1 }).on("idle", () => queues.delete(address));
    queues.set(address, queue);
    let running: Promise<Result> | undefined;
    const start = (): Promise<Result> => {
      mkdirSync(mirror.path, { recursive: true, mode: 0o700 });
      running = mirror.git(["init", "--quiet", "--bare", "--template="]).then(() => work(mirror));
      return running;
    };
    // The queue gives up at once on a stop, and git must have ended before that is answered.
    return queue.add(start, { signal }).finally(() => running?.catch(() => {}));
  }

  /** Brings every branch up to date, and gives the name of the default one. */
  async fetch(): Promise<string> {
    const head = await this.git(["ls-remote", "--symref", "--", this.address, "HEAD"]);
    const base = /^ref: refs\/heads\/(\S+)\s+HEAD$/m.exec(head)?.[1];
    if (!base || !/^[\da-f]{40}/m.test(head))
      throw new Refusal("That repository has no default branch yet. Push a first commit to it.");
    await this.git([
      "fetch",
      "--quiet",
      "--prune",
      "--",
      this.address,
      "+refs/heads/*:refs/heads/*",
      "+refs/tags/*:refs/tags/*",
    ]);
    await this.git(["symbolic-ref", "HEAD", `refs/heads/${base}`]);
    return base;
  }

  /** Never forces. */
  async push(commit: string, branch: string): Promise<void> {
    await this.git(["push", "--quiet", "--", this.address, `${commit}:refs/heads/${branch}`]);
  }

  async tipOf(branch: string): Promise<string | undefined> {
    return (
      (await this.git(["rev-parse", "--quiet", "--verify", `refs/heads/${branch}`], { mayDiffer: true })) || undefined
    );
  }

  treeOf(commit: string): Promise<string> {
    return this.git(["rev-parse", `${commit}^{tree}`]);
  }

  async holds(commit: string, ancestor: string): Promise<boolean> {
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

  git(words: string[], { input = "", variables, cwd, mayDiffer }: GitOptions = {}): Promise<string> {
    const { signal, settings } = this;
    const { host, token } = settings.git;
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
    const options = [
      "-c",
      "gc.autoDetach=false",
      ...(signsIn ? ["-c", `credential.${new URL(host).origin}.helper=${HELPER}`] : []),
    ];
    return new Promise((resolve, reject) => {
      const limits = { env, cwd: cwd ?? this.path, signal, timeout: TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES };
      const child = execFile("git", [...options, ...words], limits, (error, output, complaint) => {
        if (signal.aborted) reject(signal.reason);
        else if (!error || (mayDiffer && error.code === 1)) resolve(output.replace(/\n$/, ""));
        else reject(explain(words[0] ?? "", error, complaint));
      });
      child.stdin?.on("error", () => {}).end(input);
    });
  }
}

function explain(verb: string, error: Error & { killed?: boolean }, complaint: string): Refusal {
  if (codeOf(error) === "ENOENT") return new Refusal("git is not installed. Install it to work with repositories.");
  if (error.killed)
    return new Refusal(
      `git ${verb} took over ${TIMEOUT_MS / 60_000} minutes. The repository may be too large, or the network too slow.`,
    );
  if (verb === "merge-tree" && complaint.includes("usage:"))
    return new Refusal("That needs git 2.38 or later. Install a newer git.");
  const said = oneLine(complaint.replace(/^(hint|To) .*$/gm, ""), 400).replace(/\.$/, "");
  const [, fix = "", chatFix] = ADVICE.find(([sign]) => sign.test(complaint)) ?? [];
  return new Refusal(`git ${verb === "ls-remote" ? "fetch" : verb} failed: ${said}. ${fix}`.trimEnd(), chatFix);
}
