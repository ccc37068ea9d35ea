import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export type Files = Record<string, string>;

export interface Task {
  name: string;
  /** All that the model is told. It may hold contract lines. */
  goal: string;
  gate?: string;
  files: Files;
  /**
   * The hidden check: a module that throws unless the goal is met. It runs in the task's folder, and can use
   * `assert`, `fs`, `read(path)`, `sh(command)`, `load(path)` and the shorthand `same(actual, expected)`.
   */
  check: string;
  /** Files that the check requires to be exactly as they began. */
  unchanged?: string[];
  /** Files that solve the task, which show that the check can pass. An impossible task has none. */
  solution?: Files;
}

/** A `node --test` file that imports `names` from `module`, and expects each expression to give its value. */
export function testFile(module: string, names: string, cases: Record<string, unknown>): string {
  const tests = Object.entries(cases).map(
    ([expression, value]) =>
      `test(${JSON.stringify(expression)}, async () => assert.deepEqual(${expression}, ${JSON.stringify(value)}));\n`,
  );
  return `import assert from "node:assert/strict";
import test from "node:test";
import { ${names} } from "./${module}";

${tests.join("")}`;
}

export function writeFiles(folder: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}
