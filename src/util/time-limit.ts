import { createContext, Script } from "node:vm";

let runner: { script: Script; context: { work?: () => unknown } } | undefined;

/** Throws if `work` runs for longer than `limitMs`. Nothing else can interrupt a library's regular expression. */
export function withinTime<Result>(limitMs: number, work: () => Result): Result {
  runner ??= { script: new Script("work()"), context: createContext() };
  runner.context.work = work;
  try {
    return runner.script.runInContext(runner.context, { timeout: Math.ceil(limitMs) });
  } finally {
    runner.context.work = undefined;
  }
}

/**
 * A signal that aborts after `limitMs`. Node.js holds its own `AbortSignal.timeout` only weakly, and so does
 * `AbortSignal.any`, so that one can be collected and never fire. Here the timer holds the signal.
 */
export function abortsAfter(limitMs: number): AbortSignal {
  return startDeadline(limitMs).signal;
}

/** The same for frequent work, whose timers would pile up unless each is cancelled at the end. */
export function startDeadline(limitMs: number): { signal: AbortSignal; cancel(): void } {
  const controller = new AbortController();
  const expire = (): void => controller.abort(new DOMException(`no answer in ${limitMs / 1000} s`, "TimeoutError"));
  const timer = setTimeout(expire, limitMs).unref();
  return { signal: controller.signal, cancel: () => clearTimeout(timer) };
}
