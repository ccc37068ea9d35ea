import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { Refusal } from "../../util/errors.ts";
import { randomId, tail } from "../../util/text.ts";
import { endFamily } from "../../workspace/process/end-processes.ts";
import { type Family, identify } from "../../workspace/process/identity.ts";
import { Orphans } from "../../workspace/process/orphans.ts";
import { GitFailure } from "./failure.ts";
import { progressIn, type Report, withoutProgress } from "./progress.ts";

const TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_BYTES = 128 * 1024 * 1024;
const MAX_COMPLAINT_LENGTH = 20_000;
const NOT_FOUND = 127;
/** A shell reports a program that a signal has ended with a code above this one. */
const SIGNALLED = 128;
/** Descriptor 3 closes when Goalpost dies, even by SIGKILL. The watcher then ends git and all that git has started. */
const WATCHED_GIT =
  '{ read -r _ <&3; kill 0; } >/dev/null 2>&1 & git "$@" 3<&-; code=$?; { kill $!; wait; } 2>/dev/null; exit $code';

export interface GitRun {
  dataDir: string;
  /** Each as `name=value`. */
  config: string[];
  variables: Record<string, string | undefined>;
  cwd: string;
  signal: AbortSignal;
  input?: string;
  /** For a command whose time does not depend on the size of the repository. */
  timeoutMs?: number;
  /** Treat exit code 1 as a result, such as "not found" or a conflict, and not as a failure. */
  mayDiffer?: boolean;
  /** Takes the output as it comes, however long it is. The result is then empty. */
  read?(output: AsyncIterable<Buffer>): Promise<void>;
  /** For a fetch with `--progress`. */
  report?: Report;
}

/** Runs git outside the sandbox. Settles only when git and its helpers, such as git-remote-http and ssh, have ended. */
export async function runGit(words: readonly string[], run: GitRun): Promise<string> {
  const { dataDir, config, variables, cwd, signal, input = "", timeoutMs, mayDiffer, read, report } = run;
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
    const progress = report && progressIn(chunk);
    if (progress) report(progress);
  });
  child.stdin.on("error", () => {}).end(input);
  // A helper that outlives a killed git would hold the pipes open.
  child.once("exit", (code) => (code === null || code > SIGNALLED) && void endFamily(family));
  let interrupt = (_reason: unknown): void => {};
  const onAbort = (): void => interrupt(signal.reason);
  const tooSlow = timeoutMs
    ? `git ${verb} got no answer within ${timeoutMs / 1000} seconds. Check the address and the network.`
    : `git ${verb} took over ${TIMEOUT_MS / 60_000} minutes. The repository may be too large, or the network too slow.`;
  const timer = setTimeout(() => interrupt(new Refusal(tooSlow)), timeoutMs ?? TIMEOUT_MS);
  signal.addEventListener("abort", onAbort);
  try {
    const [output, [code]] = await new Promise<[unknown, unknown[]]>((resolve, reject) => {
      interrupt = reject;
      Promise.all([read ? read(child.stdout) : textOf(child.stdout, verb), once(child, "close")]).then(resolve, reject);
      orphans.track(id, family, cwd);
    });
    if (code === 0 || (mayDiffer && code === 1)) return String(output ?? "");
    if (code === NOT_FOUND) throw new Refusal("git is not installed. Install it to work with repositories.");
    throw new GitFailure(verb, report ? withoutProgress(complaint) : complaint);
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
