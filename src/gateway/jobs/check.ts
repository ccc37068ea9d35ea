import { protectedChanges, summariseChanges } from "../../goal/changes.ts";
import type { GateResult, Goal } from "../../goal/goal.ts";
import { tail } from "../../util/text.ts";
import { snapshot } from "../files/checkpoints.ts";
import { type Job, stampOf } from "./job.ts";

const GATE_OUTPUT_LENGTH = 3000;

/** Compares the protected files with the goal's start, and then runs the gates. */
export async function check(job: Job, goal: Goal): Promise<void> {
  const { chat, signal } = job;
  const { checkpoints, processes } = await chat.workspace();
  const { baseline, latest, off } = chat.record.checkpoints ?? {};
  // A background process may have written since the turn ended.
  const now = (processes.list().length === 0 && latest) || (await snapshot(chat, signal));
  const changed = baseline && now ? await checkpoints.changes(baseline, now) : undefined;
  if (!changed && goal.contract.protect.length > 0) {
    throw new Error(`the protected files cannot be checked. ${off ?? "No checkpoint could be taken"}`);
  }
  const violations = protectedChanges(changed ?? [], goal.contract);
  const gates = violations.length > 0 ? [] : await runGates(job, goal);
  signal.throwIfAborted();
  if (gates.length + violations.length > 0) await chat.amendTrace({ gates, violations: violations.slice(0, 50) });
  await chat.update((change) => {
    // What a gate writes must not pass for the next turn's progress.
    if (gates.length > 0 && change.record.checkpoints) change.record.checkpoints.latest = undefined;
    change.apply({
      type: "checked",
      ...stampOf(goal),
      violations,
      gates,
      changes: changed && summariseChanges(changed, goal.contract),
      snapshot: now,
      judgeIsOff: !chat.services.judge,
    });
  });
}

async function runGates({ chat, signal }: Job, goal: Goal): Promise<GateResult[]> {
  const workspace = await chat.workspace();
  const results: GateResult[] = [];
  for (const { command, timeoutMs } of goal.contract.gates) {
    chat.show(`gate: ${command}`);
    const { exitCode, timedOut, output } = await workspace.run(command, { timeoutMs, signal });
    results.push({ command, exitCode, timedOut, output: tail(chat.services.mask(output).trim(), GATE_OUTPUT_LENGTH) });
    // After a pause, only the gate in flight finishes.
    if (exitCode !== 0 || timedOut || chat.record.goal?.revision !== goal.revision) break;
  }
  return results;
}
