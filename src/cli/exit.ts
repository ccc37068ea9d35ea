import type { System } from "./system.ts";

export const EXIT = { ok: 0, unfinished: 1, usage: 2, interrupted: 130 } as const;

/** Resolves at the first of these signals. Later ones are ignored, so that they cannot cut the clean-up short. */
export function signalled(...signals: NodeJS.Signals[]): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of signals) process.on(signal, () => resolve());
  });
}

/** Aborts when a server is told to stop. */
export function untilSignalled(system: System): AbortSignal {
  const stopping = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) system.on(signal, () => stopping.abort());
  return stopping.signal;
}
