import { setTimeout as sleep } from "node:timers/promises";

/** Polls until `check` returns something truthy, and returns that. `describe` explains a timeout. */
export async function until<T>(
  check: () => T | Promise<T>,
  describe: string | (() => string) = String(check),
  timeoutMs = 30_000,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const found = await check();
    if (found) return found;
    if (Date.now() > deadline) {
      throw new Error(`Timed out waiting for ${typeof describe === "string" ? describe : describe()}`);
    }
    await sleep(5);
  }
}
