import { spawn } from "node:child_process";
import { once } from "node:events";
import { tail } from "../../src/util/text.ts";

const TIMEOUT_MS = 10 * 60_000;
const KEPT_CHARACTERS = 1500;

export interface Ran {
  passed: boolean;
  output: string;
}

export function quoted(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** Runs a command with no help from Goalpost. A timeout or an interruption ends its children too. */
export async function shell(command: string, cwd: string, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<Ran> {
  signal.throwIfAborted();
  const child = spawn("sh", ["-c", command], { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output = tail(output + text, KEPT_CHARACTERS);
    });
  }
  const end = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // The whole group has ended already.
    }
  };
  const timer = setTimeout(end, TIMEOUT_MS);
  signal.addEventListener("abort", end);
  // A server that the command left behind would keep the pipes open.
  child.on("exit", end);
  const [code] = await once(child, "close").finally(() => {
    clearTimeout(timer);
    signal.removeEventListener("abort", end);
  });
  signal.throwIfAborted();
  return { passed: code === 0, output };
}
