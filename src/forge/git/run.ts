import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { Refusal } from "../../util/errors.ts";
import { oneLine, randomId, tail } from "../../util/text.ts";
import { endFamily } from "../../workspace/process/end-processes.ts";
import { type Family, identify } from "../../workspace/process/identity.ts";
import { Orphans } from "../../workspace/process/orphans.ts";

const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 128 * 1024 * 1024;
const MAX_COMPLAINT_LENGTH = 20_000;
const NOT_FOUND = 127;
/** A shell reports a program that a signal has ended with a code above this one. */
const SIGNALLED = 128;
/** Descriptor 3 closes when Goalpost dies, even by SIGKILL. The watcher then ends git and all that git has started. */
const WATCHED_GIT =
  '{ read -r _ <&3; kill 0; } >/dev/null 2>&1 & git "$@" 3<&-; code=$?; { kill $!; wait; } 2>/dev/null; exit $code';
const ADVICE: [sign: RegExp, fix: string, chatFix?: string][] = [
  [/\.lock': File exists/, "Another git is at work there, so try again when it has ended."],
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

export interface GitRun {
  dataDir: string;
  /** Each as `name=value`. */
  config: string[];
  variables: Record<string, string | undefined>;
  cwd: string;
  signal: AbortSignal;
  input?: string;
  /** Treat exit code 1 as a result, such as "not found" or a conflict, and not as a failure. */
  mayDiffer?: boolean;
  /** Takes the output as it comes, however long it is. The result is then empty. */
  read?(output: AsyncIterable<Buffer>): Promise<void>;
}

/** Runs git outside the sandbox. Settles only when git and its helpers, such as git-remote-http and ssh, have ended. */
export async function runGit(words: readonly string[], run: GitRun): Promise<string> {
  const { dataDir, config, variables, cwd, signal, input = "", mayDiffer, read } = run;
  signal.throwIfAborted();
  const [verb = ""] = words;
  const [id, orphans] = [randomId(), new Orphans(dataDir)];
  const child = spawn("/bin/sh", ["-c", WATCHED_GIT, "sh", ...config.flatMap((each) => ["-c", each]), ...words], {
    cwd,
    env: { ...variables, GOALPOST_COMMAND: id },
    detached: true,
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  }) as ChildProcessWithoutNullStreams;
  if (child.pid === undefined) throw (await once(child, "error"))[0];
  const family: Family = { leader: child.pid, identity: identify(child.pid), marker: `GOALPOST_COMMAND=${id}` };
  let complaint = "";
  child.stderr.setEncoding("utf8").on("data", (chunk) => {
    complaint = tail(complaint + chunk, MAX_COMPLAINT_LENGTH);
  });
  child.stdin.on("error", () => {}).end(input);
  // A helper that outlives a killed git would hold the pipes open.
  child.once("exit", (code) => (code === null || code > SIGNALLED) && void endFamily(family));
  let interrupt = (_reason: unknown): void => {};
  const onAbort = (): void => interrupt(signal.reason);
  const tooSlow = `git ${verb} took over ${TIMEOUT_MS / 60_000} minutes. The repository may be too large, or the network too slow.`;
  const timer = setTimeout(() => interrupt(new Refusal(tooSlow)), TIMEOUT_MS);
  signal.addEventListener("abort", onAbort);
  try {
    const [output, [code]] = await new Promise<[unknown, unknown[]]>((resolve, reject) => {
      interrupt = reject;
      Promise.all([read ? read(child.stdout) : textOf(child.stdout, verb), once(child, "close")]).then(resolve, reject);
      orphans.track(id, family, cwd);
    });
    if (code === 0 || (mayDiffer && code === 1)) return String(output ?? "");
    throw explain(verb, code, complaint);
  } catch (error) {
    await endFamily(family);
    throw error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", onAbort);
    for (const pipe of child.stdio) pipe?.destroy();
    orphans.forget(id);
  }
}

async function textOf(output: Readable, verb: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of output) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_OUTPUT_BYTES)
      throw new Refusal(`git ${verb} printed over ${MAX_OUTPUT_BYTES / 2 ** 20} MB. The repository is too large.`);
  }
  return Buffer.concat(chunks).toString().replace(/\n$/, "");
}

function explain(verb: string, code: unknown, complaint: string): Refusal {
  if (code === NOT_FOUND) return new Refusal("git is not installed. Install it to work with repositories.");
  const said = oneLine(complaint.replace(/^(hint|To) .*$/gm, ""), 400).replace(/\.$/, "") || "it was killed";
  const [, fix = "", chatFix] = ADVICE.find(([sign]) => sign.test(complaint)) ?? [];
  return new Refusal(`git ${verb === "ls-remote" ? "fetch" : verb} failed: ${said}. ${fix}`.trimEnd(), chatFix);
}
