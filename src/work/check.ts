import { summariseChanges } from "../goal/changes.ts";
import { stampOf } from "../goal/events.ts";
import { type GateResult, type Goal, hasFailed } from "../goal/goal.ts";
import { isPlanning } from "../goal/plan.ts";
import { describeViolation } from "../goal/protect.ts";
import { startOf } from "../goal/views/gates.ts";
import type { Run } from "../proof/claim.ts";
import { runGates, withoutReport } from "../proof/gates.ts";
import type { Comparison } from "./checkpoints/protection.ts";
import { equip } from "./found-checks.ts";
import type { Job } from "./job.ts";
import type { Result } from "./order.ts";
import { keepReports } from "./proof/reports.ts";

const TRACED_VIOLATIONS = 50;
/** More failures at once are no matter of chance. */
const MOST_FLAKY = 5;

/** Runs the gates, and compares the protected files with the goal's start both before and after the gates. */
export async function check(job: Job, goal: Goal): Promise<Result> {
  const { protection } = job.checkpoints;
  const nothing = { violations: [], gates: [], judgeIsOff: !job.judge };
  if (isPlanning(goal)) return { kind: "reported", report: { type: "checked", ...stampOf(goal), ...nothing } };
  // Work that began with a message reaches its check without a turn of the goal's own.
  await equip(job, goal);
  if (job.chat.state().goal?.equipped && !goal.equipped) return { kind: "nothing" };
  const run = await runBetweenSnapshots(job, goal);
  if (!run) return { kind: "nothing" };
  const { gates, before, after } = run;
  // Test runners leave caches and reports beside the tests, so counting new files would fail every such gate.
  const violated = after?.violated.filter(({ kind }) => gates.length === 0 || kind !== "added") ?? [];
  const violations = violated.map(describeViolation);
  const hasFindings = gates.length + violations.length > 0;
  const isGreen = gates.length === goal.contract.gates.length && !gates.some(hasFailed) && violations.length === 0;
  const completes = isGreen && !job.judge && goal.claimedComplete;
  const tested = completes
    ? await (await import("./proof/index.ts")).testClaim(job, { ...goal, gateResults: gates }, after?.snapshot)
    : undefined;
  return {
    kind: "reported",
    report: {
      type: "checked",
      ...stampOf(goal),
      violations,
      originals: await protection.saveOriginals(violated),
      gates,
      liveProcesses: (await job.folder.runningProcesses()).map(({ pid }) => pid),
      changes: after && summariseChanges(after.changes, goal.contract),
      snapshot: before?.snapshot,
      judgeIsOff: !job.judge,
      tested,
    },
    findings: hasFindings
      ? { gates, violations: violations.slice(0, TRACED_VIOLATIONS), warnings: tested?.proof.warnings }
      : undefined,
  };
}

/** Returns undefined if the goal has paused instead, for the user to decide on protected files or lost checkpoints. */
async function runBetweenSnapshots(
  job: Job,
  goal: Goal,
): Promise<{ gates: GateResult[]; before?: Comparison; after?: Comparison } | undefined> {
  const { checkpoints, signal } = job;
  const { protection } = checkpoints;
  const author = { id: `gates-${goal.spent.turns}`, kind: "gate", turn: goal.spent.turns } as const;
  const hasGates = goal.contract.gates.length > 0;
  let gates: GateResult[] = [];
  let before: Comparison | undefined;
  let end: string | undefined;
  try {
    before = await protection.compare(signal, hasGates ? await checkpoints.beginWork(author, signal) : undefined);
    if (await protection.pauseForUser(before)) return undefined;
    if (!before?.violated.length) gates = await runGatesInProject(job, goal);
  } finally {
    end = await checkpoints.endWork();
  }
  const after = gates.length > 0 && end !== before?.snapshot ? await protection.compare(signal, end) : before;
  // A gate may have destroyed the checkpoints.
  if (!after && (await protection.pauseForUser(undefined))) return undefined;
  return { gates, before, after };
}

async function runGatesInProject(job: Job, goal: Goal): Promise<GateResult[]> {
  job.setInCommand(goal.contract.gates.length > 0);
  const runs = await runGates(await job.folder.workspace(), goal.contract.gates, job.signal, {
    attempts: (first) => (mayBeFlaky(goal, first) ? 2 : 1),
    onStart: ({ command }) => job.show(`gate: ${command}`),
    // After a pause, only the gate in flight finishes.
    endsRun: (result) => hasFailed(result) || job.chat.state().goal?.revision !== goal.revision,
  });
  if (!runs.some(hasFailed)) keepReports(job.folder, "check", runs);
  return runs.map(withoutReport);
}

/** A few tests fail that did not at the start. That blames the agent, so it must happen twice. */
function mayBeFlaky(goal: Goal, { command, tests, failing = [], timedOut }: Run): boolean {
  const { oldFailures = [] } = goal.contract.gates.find((gate) => gate.command === command) ?? {};
  const known = startOf(goal, command)?.failing ?? [];
  const isNew = (name: string): boolean => !known.includes(name) || oldFailures.includes(name);
  return (
    !timedOut &&
    tests !== undefined &&
    tests.failed > 0 &&
    tests.failed - oldFailures.length <= MOST_FLAKY &&
    failing.every(isNew)
  );
}
