import type { Entry } from "./entry.ts";

const MAX_LINE_LENGTH = 4000;
/** Matches `=== RUN   TestTotal/empty`. */
const PROGRESS = /=== (RUN|PAUSE|CONT) +(\S+)$/;
/** Matches `    --- PASS: TestTotal/empty (0.00s)`. Output without a final line break can precede it. */
const RESULT = /--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/;
const OUTCOMES = { PASS: "passed", FAIL: "failed", SKIP: "skipped" } as const;

/** Reads a package's import path, then what its tests printed with `-test.v`, then their exit code. */
export function readGoLog(log: string): Entry[] {
  const [name = "", ...lines] = log.trimEnd().split("\n");
  const outcomes = new Map<string, Entry["outcome"] | undefined>();
  for (const line of lines.map((each) => each.slice(-MAX_LINE_LENGTH))) {
    const [, step, running] = PROGRESS.exec(line) ?? [];
    // A test that is still running at the end has crashed or hung. One that waits for its turn has no outcome.
    if (running) outcomes.set(running, step === "PAUSE" ? undefined : "failed");
    const [, result, test = ""] = RESULT.exec(line) ?? [];
    if (result && outcomes.has(test)) outcomes.set(test, OUTCOMES[result as keyof typeof OUTCOMES]);
  }
  const parents = new Set([...outcomes.keys()].flatMap(parentsOf));
  const failed = [...outcomes.keys()].filter((test) => outcomes.get(test) === "failed");
  const explained = new Set(failed.flatMap(parentsOf));
  const entries = [...outcomes].flatMap(([test, outcome]): Entry[] => {
    const parts = [name, ...test.split("/")];
    if (!parents.has(test)) return outcome ? [{ parts, outcome }] : [];
    return outcome === "failed" && !explained.has(test) ? [{ parts, outcome: "unloaded" }] : [];
  });
  // The failure then lies in `init` or `TestMain`.
  if (failed.length === 0 && lines.at(-1) !== "exit 0") entries.push({ parts: [name], outcome: "unloaded" });
  return entries;
}

function parentsOf(test: string): string[] {
  return [...test.matchAll(/\//g)].map(({ index }) => test.slice(0, index));
}
