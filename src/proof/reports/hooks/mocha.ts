import type { EventEmitter } from "node:events";
import type { Tools } from "./plan.ts";

interface Runnable {
  type: string;
  file?: string;
  parent?: Runnable;
  titlePath(): string[];
}

/** Mocha takes only one reporter, so this watches all events until it has found the runner. */
export function hookMocha({ require, record, restoreVariables, after, safely }: Tools): void {
  let loading: string | undefined;
  let hasStarted = false;
  const note = (outcome: "passed" | "failed" | "skipped") =>
    safely((test: Runnable) => {
      const file = test.file ?? test.parent?.file ?? "";
      if (test.type !== "hook") record(file, test.titlePath(), outcome);
      else record(file, test.titlePath().slice(0, file ? -1 : undefined), "unloaded");
    });

  const { prototype } = require("node:events");
  const { emit } = prototype;
  after(prototype, "emit", (source: EventEmitter, event: string, _: unknown, file: string) => {
    const kind = source.constructor.name;
    const isLoading = kind === "Suite" && event === "pre-require";
    const isStart = (kind === "Runner" || kind === "ParallelBufferedRunner") && event === "start";
    if (hasStarted || !(isLoading || isStart)) return;
    // Not earlier, since Mocha starts itself again to pass options to Node.js.
    restoreVariables();
    [loading, hasStarted] = [isLoading ? file : undefined, isStart];
    if (!isStart) return;
    source.on("pass", note("passed")).on("fail", note("failed")).on("pending", note("skipped"));
    if (prototype.emit === watchedEmit) prototype.emit = emit;
  });
  const watchedEmit: unknown = prototype.emit;
  // Mocha gives up at the first file that it cannot load.
  process.on("exit", (code) => {
    if (loading && code !== 0) record(loading, [], "unloaded");
  });
}
