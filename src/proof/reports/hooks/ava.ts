import type { Tools } from "./plan.ts";

interface Message {
  ava?: { type: string; testFile?: string; title?: string; skip?: boolean; todo?: boolean; knownFailing?: boolean };
}

/** Sees the messages from ava's workers. Its output names the file only when there are several, so names would change. */
export function hookAva({ require, record, restoreVariables, after }: Tools): void {
  restoreVariables();
  const onEvent = (_: unknown, event: string, message?: Message): void => {
    // By now, ava's own listener has added the file to the message.
    const { type = "", testFile, title = "", skip, todo, knownFailing } = (event === "message" && message?.ava) || {};
    if (!testFile) return;
    if (type === "selected-test" && (skip || todo)) record(testFile, [title], "skipped");
    else if (type === "test-passed" || type === "test-failed") {
      record(testFile, [title], type === "test-failed" ? "failed" : knownFailing ? "skipped" : "passed");
    } else if (["uncaught-exception", "hook-failed", "missing-ava-import", "internal-error"].includes(type)) {
      record(testFile, [], "unloaded");
    }
  };
  after(require("node:worker_threads").Worker.prototype, "emit", onEvent);
  after(require("node:child_process").ChildProcess.prototype, "emit", onEvent);
}
