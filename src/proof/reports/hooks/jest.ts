import type { Tools } from "./plan.ts";

interface FileResult {
  testFilePath: string;
  testExecError?: unknown;
  displayName?: { name: string };
  testResults: { ancestorTitles: string[]; title: string; status: string; failing?: boolean }[];
}

/** Sees each file's result as Jest adds it to the total. A `--reporters` would replace the project's reporters. */
export function hookJest({ require, record, restoreVariables, safely }: Tools): void {
  restoreVariables();
  const note = safely(({ testFilePath, testExecError, displayName, testResults }: FileResult) => {
    if (testExecError) record(testFilePath, [], "unloaded");
    for (const { ancestorTitles, title, status, failing } of testResults) {
      const outcome = status === "failed" ? status : status === "passed" && !failing ? status : "skipped";
      record(testFilePath, [displayName?.name ?? "", ...ancestorTitles, title], outcome);
    }
  });
  // The module's exports cannot be changed, so Jest is handed a copy.
  const modules = require("node:module");
  const load = modules._load;
  modules._load = function (this: unknown, name: string, ...rest: unknown[]): unknown {
    const loaded = load.call(this, name, ...rest);
    if (name !== "@jest/test-result") return loaded;
    const addResult = (total: unknown, result: FileResult): unknown => {
      note(result);
      return loaded.addResult(total, result);
    };
    return Object.create(loaded, { addResult: { value: addResult } });
  };
}
