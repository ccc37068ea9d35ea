import { count } from "../../util/text.ts";
import type { GateResult, Goal, StartResult, TestCounts } from "../goal.ts";

/** The gate's result at the goal's start, or undefined while that result is unknown. */
export function startOf({ atStart = [] }: Pick<Goal, "atStart">, command: string): StartResult | undefined {
  return atStart.find(
    (result) => result.command === command && !result.deferred && !result.timedOut && !result.couldNotStart,
  );
}

/** What follows a passed gate's exit code, such as ` · 76 tests ran · failed at the start (9 of 76 tests)`. */
export function describeBeforeAndAfter(goal: Pick<Goal, "atStart">, { command, tests }: GateResult): string {
  const start = startOf(goal, command);
  const then =
    start &&
    `${start.exitCode !== 0 ? "failed at the start" : "passed at the start too"}${describeCounts(start.tests)}`;
  const isUnstarted = goal.atStart?.some((result) => result.command === command && result.couldNotStart);
  const unknown = isUnstarted ? "it could not run at the start" : "its result at the start is not known";
  return `${tests ? ` · ${count(tests.ran, "test")} ran` : ""} · ${then ?? unknown}`;
}

function describeCounts(tests: TestCounts | undefined): string {
  return tests ? ` (${tests.failed > 0 ? `${tests.failed} of ` : ""}${count(tests.ran, "test")})` : "";
}
