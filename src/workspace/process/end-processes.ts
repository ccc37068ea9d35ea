import { setTimeout as sleep } from "node:timers/promises";
import { type Family, HAS_PROC, identify, membersOf } from "./identity.ts";

const GRACE_MS = 500;
/** A process that is stuck in the kernel, or belongs to another user, outlives even SIGKILL. */
const GIVE_UP_MS = 10_000;
const POLL_MS = 10;
/** Most commands end at once, and a /stop waits for that. */
const QUICK_FOR_MS = 50;
const QUICK_POLL_MS = 1;
/** Bubblewrap and the init process that it starts. */
const SANDBOX_PROCESSES = 2;

/**
 * Ends a command's processes, and resolves to whether they are gone.
 * Bubblewrap itself gets no SIGTERM, since its exit would kill the processes inside before their grace period ends.
 */
export async function endFamily(family: Family, isSandbox = false): Promise<boolean> {
  const { leader } = family;
  // Nothing inside a sandbox outlives it, so there is no need to search /proc.
  if (isSandbox && leader && !send(-leader, 0)) return true;
  let members = membersOf(family);
  for (const pid of members) if (!isSandbox || pid !== leader) send(pid, "SIGTERM");
  // A sandbox that has yet to start its command would never pass the SIGTERM on.
  const graceMs = isSandbox && members.length <= SANDBOX_PROCESSES ? 0 : GRACE_MS;
  const began = performance.now();
  while (members.length > 0) {
    const waited = performance.now() - began;
    if (waited > GIVE_UP_MS) return false;
    // A signal to the group also reaches processes that were forked after the last search.
    if (waited >= graceMs) for (const target of leader ? [-leader, ...members] : members) send(target, "SIGKILL");
    await sleep(waited < QUICK_FOR_MS && HAS_PROC ? QUICK_POLL_MS : POLL_MS);
    // A search reads every process, so it waits until the known members are gone, or must be killed.
    members = waited < graceMs && HAS_PROC ? members.filter((pid) => identify(pid)) : [];
    if (members.length === 0) members = membersOf(family);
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
