interface Window {
  /** One for each call made in the last `perMs`, oldest first. Each frees its place when it fires. */
  timers: NodeJS.Timeout[];
  waiting: (() => void)[];
}

/** Lets at most `calls` callers per key through in any `perMs`, first come first served. */
export class Pacer {
  readonly #calls: number;
  readonly #perMs: number;
  readonly #windows = new Map<string, Window>();

  constructor(calls: number, perMs: number) {
    this.#calls = calls;
    this.#perMs = perMs;
  }

  /** How many keys are held in memory. */
  get size(): number {
    return this.#windows.size;
  }

  /** How many callers would get through at once. */
  room(key: string): number {
    return this.#calls - (this.#windows.get(key)?.timers.length ?? 0);
  }

  wait(key: string): Promise<void> {
    const window = this.#windows.get(key) ?? { timers: [], waiting: [] };
    this.#windows.set(key, window);
    return new Promise((resolve) => {
      window.waiting.push(resolve);
      this.#admit(key, window);
    });
  }

  #admit(key: string, window: Window): void {
    if (window.waiting.length > 0 && window.timers.length < this.#calls) {
      const release = (): void => {
        window.timers.shift();
        this.#admit(key, window);
      };
      window.timers.push(setTimeout(release, this.#perMs).unref());
      window.waiting.shift()?.();
    }
    // Only a window that somebody waits for keeps the process alive.
    if (window.waiting.length > 0) window.timers[0]?.ref();
    if (window.timers.length === 0) this.#windows.delete(key);
  }
}
