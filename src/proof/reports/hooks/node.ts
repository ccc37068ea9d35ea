import { hookAva } from "./ava.ts";
import { hookJest } from "./jest.ts";
import { hookMocha } from "./mocha.ts";
import { hookNodeTest } from "./node-test.ts";
import type { Plan, Tools } from "./plan.ts";
import { hookPlaywright } from "./playwright.ts";
import { hookVitest } from "./vitest.ts";

type Hook = (tools: Tools) => unknown;

/** Each runner's hook, by the path of its script. */
const HOOKS: [script: RegExp, hook: Hook][] = [
  // node_modules/vitest/vitest.mjs
  [/\/vitest\/vitest\.mjs$/, hookVitest],
  // node_modules/jest/bin/jest.js
  [/\/(jest(-cli)?\/bin\/jest|(react-scripts|craco\/dist)\/scripts\/test)\.js$/, hookJest],
  // node_modules/mocha/bin/mocha.js
  [/\/mocha\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/, hookMocha],
  // node_modules/ava/entrypoints/cli.mjs
  [/\/ava\/(entrypoints\/)?cli\.m?js$/, hookAva],
  // node_modules/@playwright/test/cli.js
  [/\/(@playwright\/test|playwright)\/cli\.js$/, hookPlaywright],
  // node_modules/tape/bin/tape. These print their names, and only their tests' child processes must be spared.
  [/\/(tape\/bin\/tape|tap\/(bin\/run\.js|dist\/esm\/run\.mjs))$/, ({ restoreVariables }) => restoreVariables()],
];

/** The source of the file that every Node.js process of the command loads first. */
export function nodePreload(plan: Plan): string {
  const hooks = HOOKS.map(([script, hook]) => `[${script}, ${hook}]`).join(",\n");
  // tsx wraps each function in a call of `__name`.
  return `const __name = (value) => value;
try {
  (${preload})(${JSON.stringify(plan)}, ${hookNodeTest}, [${hooks}], { require, module, load: (url) => import(url) });
} catch {}
`;
}

/** Runs inside the command's processes, from its source text. It leaves alone any process that is not a runner. */
function preload(
  plan: Plan,
  nodeTest: Hook,
  hooks: typeof HOOKS,
  { require, module, load }: Pick<Tools, "require" | "module" | "load">,
): void {
  // Tests replace these functions, so they are taken before any test runs.
  const { openSync, realpathSync, writeSync }: typeof import("node:fs") = require("node:fs");
  const { stringify } = JSON;
  if (!process.argv[1] || !require("node:worker_threads").isMainThread) return;
  const script = realpathSync(process.argv[1]);
  const hook = process.env.NODE_TEST_CONTEXT === "child-v8" ? nodeTest : hooks.find(([path]) => path.test(script))?.[1];
  const shim = plan.nodeShim ? [{ name: "PATH", text: plan.nodeShim, separator: ":" }] : [];
  if (!hook) {
    // The shim has taken itself off the PATH, but this may be npm, whose script needs it.
    const { PATH } = process.env;
    if (plan.nodeShim && PATH && !PATH.includes(plan.nodeShim)) process.env.PATH = `${plan.nodeShim}:${PATH}`;
    return;
  }

  const path = `${plan.records}/node.${process.pid}.${Math.random().toString(36).slice(2)}.jsonl`;
  const safely: Tools["safely"] =
    (listener) =>
    (...values) => {
      try {
        listener(...values);
      } catch {}
    };
  let descriptor: number | undefined;
  let unwritten = "";
  // A write fails while a test fakes the file system, so its text is kept for the next one.
  const flush = safely(() => {
    if (!unwritten) return;
    descriptor ??= openSync(path, "a");
    writeSync(descriptor, unwritten);
    unwritten = "";
  });
  process.on("exit", flush);
  const record: Tools["record"] = safely((file, titles, outcome) => {
    unwritten += `${stringify({ file, titles, outcome })}\n`;
    flush();
  });
  const after: Tools["after"] = (owner, method, listener) => {
    const methods = owner as Record<string, (...values: unknown[]) => unknown>;
    const [original, listen] = [methods[method], safely(listener as (...values: unknown[]) => void)];
    if (!original) return;
    methods[method] = function (this: unknown, ...values: unknown[]): unknown {
      const result = original.apply(this, values);
      listen(this, ...values);
      return result;
    };
  };
  const restoreVariables = (): void => {
    for (const { name, text, separator } of [...plan.added, ...shim]) {
      const value = process.env[name];
      if (value === text) delete process.env[name];
      else if (value?.includes(text))
        process.env[name] = value.replace(text + separator, "").replace(separator + text, "");
    }
  };
  Promise.resolve(hook({ require, module, load, script, record, restoreVariables, after, safely })).catch(() => {});
}
