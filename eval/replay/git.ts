import { execFileSync } from "node:child_process";

const MAX_OUTPUT_BYTES = 1024 ** 3;

/** Runs git without the user's settings, whose hooks, filters and diff options would change what is replayed. */
export function gitBytes(cwd: string, args: string[], input?: string | Buffer): Buffer {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return execFileSync("git", args, { cwd, env, input, stdio: "pipe", maxBuffer: MAX_OUTPUT_BYTES });
}

export function git(cwd: string, args: string[], input?: string | Buffer): string {
  return gitBytes(cwd, args, input).toString();
}

/** Undefined if git fails, as it does for a name that does not exist. */
export function tryGit(cwd: string, args: string[]): string | undefined {
  try {
    return git(cwd, args);
  } catch {
    return undefined;
  }
}

/** Splits the output of a command that was given `-z`. */
export function names(output: string): string[] {
  return output.split("\0").filter(Boolean);
}
