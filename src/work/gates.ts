import { type GateResult, hasFailed } from "../goal/goal.ts";
import type { Gate } from "../goal/terms.ts";
import { TestCounter } from "../goal/test-counts.ts";
import { tail, withoutColour } from "../util/text.ts";
import type { Workspace } from "../workspace/types.ts";

const OUTPUT_LENGTH = 3000;
/** Test runners then run once instead of watching, and refuse to write missing snapshots. */
const AS_IN_CI = { CI: "true" };

interface GateHooks {
  onStart?(gate: Gate): void;
  /** Asked after each gate. By default, the first failure ends the run. */
  endsRun?(result: GateResult): boolean;
}

/** Runs gates in order. Every run of a gate or a set-up goes through here. */
export async function runGates(
  workspace: Workspace,
  gates: readonly Gate[],
  signal: AbortSignal,
  { onStart, endsRun = hasFailed }: GateHooks = {},
): Promise<GateResult[]> {
  const results: GateResult[] = [];
  for (const gate of gates) {
    onStart?.(gate);
    const result = await runGate(workspace, gate, signal);
    results.push(result);
    if (endsRun(result)) break;
  }
  return results;
}

async function runGate(workspace: Workspace, { command, timeoutMs }: Gate, signal: AbortSignal): Promise<GateResult> {
  const startedAt = Date.now();
  let counter = new TestCounter();
  let lastRunAt = startedAt;
  const onRun = (): void => {
    counter = new TestCounter();
    lastRunAt = Date.now();
  };
  const onOutput = (chunk: Buffer): void => counter.add(chunk.toString());
  const { exitCode, timedOut, output } = await workspace.run(command, {
    timeoutMs,
    signal,
    onOutput,
    onRun,
    variables: AS_IN_CI,
    isGate: true,
  });
  const timeMs = Date.now() - lastRunAt;
  return {
    command,
    exitCode,
    timedOut,
    output: tail(withoutColour(output).trim(), OUTPUT_LENGTH),
    tests: counter.end(),
    startedAt,
    timeMs,
  };
}
