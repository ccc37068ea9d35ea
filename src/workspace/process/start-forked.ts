import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { endFamily } from "./end-processes.ts";
import { identify } from "./identity.ts";
import { lowerPriority } from "./priority.ts";
import type { Start, Started } from "./start.ts";

/** Starts a command as this process's own child, in a session of its own. With `isAttached`, it has input and output. */
export async function startForked(
  { words: [program = "", ...parameters], variables, marker, pipe, note }: Start,
  { folder, isSandbox, isAttached }: { folder: string; isSandbox: boolean; isAttached: boolean },
): Promise<Started & { pid: number; child: ChildProcess }> {
  pipe.removeName();
  // Noted before it starts, since a crash can come before its pid is known.
  note({ marker });
  const child = spawn(program, parameters, {
    cwd: folder,
    env: variables,
    detached: true,
    stdio: isAttached ? ["pipe", "pipe", pipe.writeEnd] : ["ignore", pipe.writeEnd, pipe.writeEnd],
  });
  const { pid } = child;
  if (pid === undefined) throw (await once(child, "error"))[0];
  lowerPriority(pid);
  const family = { leader: pid, identity: identify(pid), marker };
  try {
    note(family);
  } catch (error) {
    // A command that cannot be noted would outlive a crash unseen, so it is ended instead.
    await endFamily(family);
    throw error;
  }
  let stop = (): void => {};
  const exited = new Promise<number | null>((resolve) => {
    child.once("exit", resolve);
    stop = () => resolve(null);
  });
  return { pid, child, exited, stop, end: () => endFamily(family, isSandbox) };
}
