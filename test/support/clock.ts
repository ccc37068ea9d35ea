import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";

const PROGRAM = new URL("../../dist/", import.meta.url).href;
/** How often `sleepUntil` looks at the wall clock. */
const LOOK_EVERY_MS = 2000;
const LONGEST_HURRIED_MS = 2500;
const real = { now: Date.now, setTimeout, sleep: timers.setTimeout };

/** Node.js marks a timer that has fired or was cleared, and has no public way to ask. */
type Timer = NodeJS.Timeout & { _destroyed: boolean };

/** The program's timers that may be pending. */
const pending = new Map<Timer, { dueAt: number; ring(): void }>();
let wallAheadMs = 0;
let isHurried = false;

/** Whether `callee` was called by the program. Libraries, fakes and tests keep the real time. */
function isCalledByProgram(callee: (...given: never[]) => unknown) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const trace: { stack?: NodeJS.CallSite[] } = {};
  Object.assign(Error, { stackTraceLimit: 1, prepareStackTrace: (_error, sites) => sites });
  Error.captureStackTrace(trace, callee);
  const file = trace.stack?.[0]?.getFileName();
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return file?.startsWith(PROGRAM) ?? false;
}

function startTimer(ring: () => void, ms: number) {
  const skippedMs = isHurried && ms <= LONGEST_HURRIED_MS ? ms * 0.9 : 0;
  const wallAheadThenMs = wallAheadMs + Math.ceil(skippedMs);
  const timer = real.setTimeout(() => {
    wallAheadMs = Math.max(wallAheadMs, wallAheadThenMs);
    ring();
  }, ms - skippedMs);
  pending.set(timer as Timer, { dueAt: performance.now() + ms, ring });
  return timer;
}

const movable = {
  now: () => real.now() + (wallAheadMs && isCalledByProgram(movable.now) ? wallAheadMs : 0),
  setTimeout: (callback, ms = 0, ...given) =>
    isCalledByProgram(movable.setTimeout)
      ? startTimer(() => callback(...given), ms)
      : real.setTimeout(callback, ms, ...given),
  sleep(ms = 0, value?, options: { signal?: AbortSignal } = {}) {
    const { signal } = options;
    if (signal?.aborted || !isCalledByProgram(movable.sleep)) return real.sleep(ms, value, options);
    return new Promise((resolve) => {
      const end = () => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", end);
        // The real function words the rejection.
        resolve(signal?.aborted ? real.sleep(0, value, { signal }) : value);
      };
      const timer = startTimer(end, ms);
      signal?.addEventListener("abort", end);
    });
  },
};

function use({ now, setTimeout, sleep }: typeof real | typeof movable) {
  Object.assign(globalThis, { setTimeout });
  Object.assign(timers, { setTimeout: sleep });
  Date.now = now;
  syncBuiltinESMExports();
}

function ringUntil(time: number) {
  for (const [timer, entry] of [...pending].sort(([, a], [, b]) => a.dueAt - b.dueAt)) {
    if (timer._destroyed) pending.delete(timer);
    if (timer._destroyed || entry.dueAt > time) continue;
    clearTimeout(timer);
    entry.ring();
  }
}

/** The clock of the program that runs in the test's process. It runs by itself, and a test can move it ahead. */
export const clock = {
  /** Moves the wall clock, as a laptop's sleep does. Only timers that are nearly due fire, so that the program notices. */
  jump(ms: number) {
    wallAheadMs += ms;
    ringUntil(performance.now() + LOOK_EVERY_MS);
  },
  /** For the rest of this run, short waits such as holds and retries take a tenth of their time. Time-outs keep theirs. */
  hurry() {
    isHurried = true;
  },
};

/** Puts the program on the movable clock, and gives the function that takes it off. */
export function startClock() {
  use(movable);
  return async () => {
    // A process takes its timers and idle shells with it. Here the timers fire once, which dismisses those shells.
    ringUntil(Infinity);
    await timers.setImmediate();
    for (const timer of pending.keys()) clearTimeout(timer);
    pending.clear();
    wallAheadMs = 0;
    isHurried = false;
    use(real);
  };
}
