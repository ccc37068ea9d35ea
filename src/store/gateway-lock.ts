import { setTimeout as sleep } from "node:timers/promises";
import type { Backend, Lock } from "./backend.ts";
import { StoreInUse } from "./store.ts";

const ATTEMPTS = 5;
const RETRY_PAUSE_MS = 50;
const CONFIRM_EVERY_MS = 1_000;

/** Takes the gateway's lock and keeps it across a server's restarts. Returns the function that releases the lock. */
export async function holdLock(backend: Backend, onLost: () => void): Promise<() => Promise<void>> {
  let lock = await acquire(backend);
  if (!lock) {
    throw new StoreInUse(
      "Another Goalpost gateway is using this store. Stop it, or give this one its own GOALPOST_DATA_DIR or GOALPOST_STORE_URL. To wait for it to stop, as in a redeploy, set GOALPOST_STANDBY=on.",
    );
  }
  let released = false;
  const drop = async (): Promise<void> => {
    const held = lock;
    lock = undefined;
    await held?.release().catch(() => {});
  };
  const keep = async (): Promise<void> => {
    await lock?.confirm().catch(drop);
    try {
      if (!released) lock ??= await acquire(backend);
    } catch {
      // The server is down, so no other gateway can use it either.
      return void timer.refresh();
    }
    if (released) await drop();
    else if (lock) timer.refresh();
    else onLost();
  };
  const timer = setTimeout(keep, CONFIRM_EVERY_MS).unref();
  return () => {
    released = true;
    clearTimeout(timer);
    return drop();
  };
}

/** A server needs a moment to notice a killed holder. The pause is uneven so that two rivals fall out of step. */
async function acquire(backend: Backend): Promise<Lock | undefined> {
  for (let attempt = 1; ; attempt++) {
    const lock = await backend.lock();
    if (lock || attempt === ATTEMPTS) return lock;
    await sleep(RETRY_PAUSE_MS * (1 + Math.random()));
  }
}
