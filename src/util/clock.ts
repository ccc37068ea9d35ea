import { setTimeout as sleep } from "node:timers/promises";

const LOOK_EVERY_MS = 2000;

/**
 * Resolves when the wall clock passes `time`, and rejects when `signal` aborts. One long timer would stand still while
 * the machine sleeps, so this keeps looking at the clock.
 */
export async function sleepUntil(time: number, signal: AbortSignal): Promise<void> {
  do {
    const leftMs = Math.max(0, time - Date.now());
    await sleep(Math.min(leftMs, LOOK_EVERY_MS), undefined, { signal }).catch(() => signal.throwIfAborted());
  } while (Date.now() < time);
}
