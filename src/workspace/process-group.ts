import { setTimeout as sleep } from "node:timers/promises";
import { membersOf } from "./process-identity.ts";

const GRACE_MS = 500;
/** A process that is stuck in the kernel, or belongs to another user, outlives even SIGKILL. */
const GIVE_UP_MS = 10_000;
const POLL_MS = 10;

/**
 * Ends a process group, and resolves to whether it is gone.
 * `spareLeader` is for the sandbox, whose own end would take the grace period from everything inside it.
 */
export async function endGroup(group: number, spareLeader = false): Promise<boolean> {
  if (!send(-group, 0)) return true;
  const targets = spareLeader ? membersOf(group).filter((pid) => pid !== group) : [-group];
  for (const target of targets) send(target, "SIGTERM");
  const began = performance.now();
  while (send(-group, 0) && membersOf(group).length > 0) {
    const waited = performance.now() - began;
    if (waited > GIVE_UP_MS) return false;
    if (waited > GRACE_MS) send(-group, "SIGKILL");
    await sleep(POLL_MS);
  }
  return true;
}

/** False when there is no such process or group. */
export function send(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal);
  } catch {
    return false;
  }
}
