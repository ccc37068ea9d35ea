import type { Tools } from "./plan.ts";

interface TestEvent {
  type: string;
  data: {
    name: string;
    nesting: number;
    skip?: unknown;
    todo?: unknown;
    details?: { type?: string; error?: Buffer };
  };
}

/**
 * Runs in the process of each file of `node --test`, and sees the events that it serializes for its parent.
 * The reporters name no files, and a second reporter would clash with the ones that the command names.
 */
export function hookNodeTest({ require, script, record, restoreVariables, after, safely }: Tools): void {
  restoreVariables();
  const open: { name: string; isParent?: boolean; isBroken?: boolean }[] = [];
  let [hasTests, hasFailed, hasAsserted] = [false, false, false];
  record(script, [], "started");

  after(require("node:v8").DefaultSerializer.prototype, "writeValue", (_: unknown, { type, data }: TestEvent) => {
    if (type === "test:start") {
      open.length = data.nesting;
      for (const parent of open) parent.isParent = true;
      open.push({ name: data.name });
    }
    if (type !== "test:pass" && type !== "test:fail") return;
    const titles = [...open.slice(0, data.nesting).map(({ name }) => name), data.name];
    const isSkipped = [data.skip, data.todo].some((note) => note !== undefined && note !== false);
    const isFailure = type === "test:fail" && !isSkipped;
    // The error is already serialized, and its `failureType` stands in it as plain text.
    const isOwnFailure = isFailure && !/subtestsFailed|cancelledByParent/.test(String(data.details?.error));
    hasTests = true;
    hasFailed ||= isFailure;
    if (open[data.nesting]?.isParent || (data.details?.type === "suite" && !isSkipped)) {
      if (isOwnFailure) record(script, titles, "unloaded");
    } else if (data.name === script) record(script, [], "unloaded");
    else record(script, titles, isSkipped ? "skipped" : isFailure ? "failed" : "passed");
  });

  process.on(
    "uncaughtExceptionMonitor",
    safely((error: Error) => {
      hasAsserted ||= error.name === "AssertionError";
    }),
  );
  process.on("exit", (code) => {
    record(script, [], "ended");
    // A script without tests is one test itself.
    if (!hasTests) record(script, [], code === 0 ? "passed" : hasAsserted ? "failed" : "unloaded");
    else if (code !== 0 && !hasFailed) record(script, [], "unloaded");
  });
}
