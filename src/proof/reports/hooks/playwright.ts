import type { Tools } from "./plan.ts";

interface Suite {
  type: string;
  title: string;
  parent?: Suite;
  location?: { file: string };
}

interface TestCase {
  title: string;
  parent: Suite;
  location: { file: string };
  expectedStatus: string;
  results: unknown[];
  outcome(): "skipped" | "expected" | "unexpected" | "flaky";
}

/** Playwright adds the reporter that a variable names to the project's own. The preload's file becomes that reporter. */
export function hookPlaywright({ module, record, restoreVariables, safely }: Tools): void {
  restoreVariables();
  if (process.env.PW_TEST_REPORTER || process.argv[2] !== "test") return;
  process.env.PW_TEST_REPORTER = module.filename;
  const note = (test: TestCase): void => {
    const suites: Suite[] = [];
    for (let suite: Suite | undefined = test.parent; suite; suite = suite.parent) suites.unshift(suite);
    const file = suites.find(({ type }) => type === "file")?.location?.file ?? test.location.file;
    const titles = [...suites.filter(({ type }) => type !== "file").map(({ title }) => title), test.title];
    const outcome = test.outcome();
    if (outcome === "unexpected") record(file, titles, "failed");
    else if (test.expectedStatus !== "passed") record(file, titles, "skipped");
    // The others that Playwright calls skipped never ran, as after a failed hook.
    else if (outcome !== "skipped") record(file, titles, "passed");
  };
  module.exports = function Reporter(): object {
    delete process.env.PW_TEST_REPORTER;
    let tests: TestCase[] = [];
    return {
      printsToStdio: () => false,
      onBegin: safely((_: unknown, root: { allTests(): TestCase[] }) => {
        tests = root.allTests();
      }),
      onError: safely(({ location }: Pick<Suite, "location">) => location && record(location.file, [], "unloaded")),
      onEnd: safely(() => tests.filter(({ results }) => results.length > 0).forEach(note)),
    };
  };
}
