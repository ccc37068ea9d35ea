import { describeViolation, protectedFiles, summariseChanges } from "../../goal/changes.ts";
import { type GateResult, type Goal, hasFailed } from "../../goal/goal.ts";
import { tail } from "../../util/text.ts";
import type { FileChange } from "../../workspace/types.ts";
import { amendTrace } from "../chat/traces.ts";
import { saveOriginals, snapshot } from "../files/checkpoints.ts";
import { type Job, liveProcessesOf, stampOf } from "./job.ts";

const GATE_OUTPUT_LENGTH = 3000;

/** Runs the gates, and compares the protected files with the goal's start both before and after them. */
export async function check(job: Job, goal: Goal): Promise<void> {
  const { chat, signal } = job;
  const { processes } = await chat.workspace();
  // A background process may have written since the turn ended.
  const before = (processes.list().length === 0 && chat.record.checkpoints?.latest) || (await snapshot(chat, signal));
  let changed = await changesUpTo(before, job, goal);
  let violated = protectedFiles(changed ?? [], goal.contract);
  const gates = violated.length > 0 ? [] : await runGates(job, goal);
  const after = gates.length > 0 ? await snapshot(chat, signal) : before;
  if (after !== before) {
    changed = await changesUpTo(after, job, goal);
    // Test runners leave caches and reports beside the tests, so counting new files would fail every such gate.
    violated = protectedFiles(changed?.filter(({ kind }) => kind !== "added") ?? [], goal.contract);
  }
  const violations = violated.map(describeViolation);
  const originals = violated.length > 0 ? await saveOriginals(chat, violated) : [];
  const liveProcesses = await liveProcessesOf(chat);
  signal.throwIfAborted();
  if (gates.length + violations.length > 0) await amendTrace(chat, { gates, violations });
  await chat.update((change) => {
    // What a gate writes must not pass for the next turn's progress.
    if (change.record.checkpoints) change.record.checkpoints.latest = after;
    change.apply({
      type: "checked",
      ...stampOf(goal),
      violations,
      originals,
      gates,
      liveProcesses,
      changes: changed && summariseChanges(changed, goal.contract),
      snapshot: before,
      judgeIsOff: !chat.services.judge,
    });
  });
}

async function changesUpTo(now: string | undefined, { chat }: Job, goal: Goal): Promise<FileChange[] | undefined> {
  const { baseline, off = "No checkpoint could be taken" } = chat.record.checkpoints ?? {};
  if (baseline && now) return (await chat.workspace()).checkpoints.changes(baseline, now);
  if (goal.contract.protect.length > 0) throw new Error(`the protected files cannot be checked. ${off}`);
  return undefined;
}

async function runGates({ chat, signal }: Job, goal: Goal): Promise<GateResult[]> {
  const workspace = await chat.workspace();
  const results: GateResult[] = [];
  for (const { command, timeoutMs } of goal.contract.gates) {
    chat.show(`gate: ${command}`);
    const { exitCode, timedOut, output } = await workspace.run(command, { timeoutMs, signal });
    results.push({ command, exitCode, timedOut, output: tail(chat.services.mask(output).trim(), GATE_OUTPUT_LENGTH) });
    // After a pause, only the gate in flight finishes.
    if (results.some(hasFailed) || chat.record.goal?.revision !== goal.revision) break;
  }
  return results;
}
