import timers from "node:timers/promises";

/** Taken now, since the movable clock replaces it with one that costs more. */
const sleep = timers.setTimeout;

/** Polls until `check` returns something truthy, and returns that. `describe` explains a timeout. */
export async function until<T>(
  check: () => T | Promise<T>,
  describe: string | (() => string) = String(check),
  timeoutMs = 45_000,
): Promise<NonNullable<T>> {
  const began = performance.now();
  for (;;) {
    const found = await check();
    if (found) return found;
    const waitedMs = performance.now() - began;
    if (waitedMs > timeoutMs) {
      throw new Error(`Timed out waiting for ${typeof describe === "string" ? describe : describe()}`);
    }
    // A long wait looks less often, which leaves the processor to what it waits for.
    await sleep(Math.min(5 + waitedMs / 20, 50));
  }
}
