import type { EventEmitter } from "node:events";
import type { Tools } from "./plan.ts";

interface Runnable {
  type: string;
  file?: string;
  parent?: Runnable;
  titlePath(): string[];
}

/** Mocha takes only one reporter, so this listens to its root suite and its runner as they are made. */
export function hookMocha({ require, record, restoreVariables, after, safely }: Tools): void {
  let loading: string | undefined;
  let hasRoot = false;
  const note = (outcome: "passed" | "failed" | "skipped") =>
    safely((test: Runnable) => {
      const file = test.file ?? test.parent?.file ?? "";
      if (test.type !== "hook") record(file, test.titlePath(), outcome);
      else record(file, test.titlePath().slice(0, file ? -1 : undefined), "unloaded");
    });

  const events = require("node:events");
  const { init } = events;
  after(events, "init", (made: EventEmitter) => {
    const kind = made.constructor.name;
    if (kind === "Suite" && !hasRoot) {
      hasRoot = true;
      // Not earlier, since Mocha starts itself again to pass options to Node.js.
      restoreVariables();
      made.on("pre-require", (_, file) => {
        loading = file;
      });
    } else if (hasRoot && (kind === "Runner" || kind === "ParallelBufferedRunner")) {
      [events.init, loading] = [init, undefined];
      made.on("pass", note("passed")).on("fail", note("failed")).on("pending", note("skipped"));
    }
  });
  // Mocha gives up at the first file that it cannot load.
  process.on("exit", (code) => {
    if (loading && code !== 0) record(loading, [], "unloaded");
  });
}
