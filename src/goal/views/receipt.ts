import { code, literal } from "../../util/markdown.ts";
import { count, oneLine } from "../../util/text.ts";
import type { Changes, Goal, Harm } from "../goal.ts";
import { describeBeforeAndAfter } from "./gates.ts";
import { describeLeftRunning, describeSpend, someOf } from "./phrases.ts";

const LISTED_FILES = 8;
const SEE_DIFF = " Check them with /diff.";
const SEE_UNDO = " /undo 1 brings back what was kept, and takes back the goal's work.";

/** Why the goal counts as done, and what it took. */
export function receipt(goal: Goal, judged: boolean, liveProcesses: readonly number[]): string {
  const criteria = judged ? (goal.verdict?.criteria ?? []) : [];
  const { warnings = [], notes = [] } = goal.proof ?? {};
  const lines = [
    // Warnings come first, since a phone's notification shows only the start.
    ...warnings.map((warning) => `⚠ ${literal(warning)}`),
    ...describeHarm(goal.proof?.harm),
    ...(goal.result?.obstacles ?? []).map((obstacle) => `⚠ ${literal(obstacle)}`),
    ...criteria.map(
      ({ criterion, evidence }) => `✓ ${literal(oneLine(evidence ? `${criterion} — ${evidence}` : criterion, 400))}`,
    ),
    ...goal.gateResults.map(
      (gate) => `Gate ${code(gate.command)}: exit ${gate.exitCode}${describeBeforeAndAfter(goal, gate)}`,
    ),
    ...[...notes, ...(goal.proof?.harm?.notes ?? [])].map((note) => literal(note)),
    goal.changes ? describeChanges(goal.changes) : "Files changed: unknown, as checkpoints are off",
    ...describeResult(goal).map((line) => literal(line)),
    `${count(goal.spent.turns, "turn")} · ${describeSpend(goal, goal.updatedAt)}`,
  ];
  lines.push(...untestedChanges(goal).map((warning) => `⚠ ${literal(warning)}${SEE_DIFF}`));
  lines.push(...lackOfGates(goal, judged));
  lines.push(...describeLeftRunning(liveProcesses));
  return `✓ Goal achieved: ${literal(goal.reason)}\n\n${lines.join("\n")}`;
}

/** The receipt's warnings and notes as plain sentences, for a page that lays them out itself. */
export function remarksInReceipt(goal: Goal): { warnings: string[]; notes: string[] } {
  const { warnings = [], notes = [], harm } = goal.proof ?? {};
  return {
    warnings: [...warnings, ...(harm?.warnings ?? []), ...(goal.result?.obstacles ?? []), ...untestedChanges(goal)],
    notes: [
      ...notes,
      ...(harm?.notes ?? []),
      ...describeResult(goal),
      ...lackOfGates(goal, goal.verdict?.verdict === "done"),
    ],
  };
}

function describeResult({ result, changes }: Goal): string[] {
  const { base = "", commit = "", branch, origin = base, leftOut = [] } = result ?? {};
  const more = origin === base ? "" : ` and changes that are not merged (${base.slice(0, 7)})`;
  return [
    ...(branch && changes?.files ? [`Result ${commit.slice(0, 7)}, on ${branch} (${origin.slice(0, 7)})${more}`] : []),
    ...(leftOut.length > 0 ? [`Changed in the folder, and no part of the result: ${someOf(leftOut, String)}.`] : []),
  ];
}

function describeHarm(harm: Harm | undefined): string[] {
  if (!harm?.warnings.length) return [];
  return [harm.warnings.map((warning) => `⚠ ${literal(warning)}`).join("\n") + (harm.isMendable ? SEE_UNDO : "")];
}

function untestedChanges({ changes, proof }: Goal): string[] {
  if (!changes?.suspicious.length || proof?.isTested) return [];
  return [`Existing tests or gate scripts were changed: ${changes.suspicious.join(", ")}.`];
}

function lackOfGates({ gateResults }: Goal, judged: boolean): string[] {
  if (gateResults.length > 0) return [];
  return [`No gate was set, so this rests on ${judged ? "the judge" : "the agent's word"} alone.`];
}

/** The receipt's sentences that hold only in a chat. Elsewhere, background processes end with the program. */
export function adviceInReceipt(liveProcesses: readonly number[]): string[] {
  return [SEE_DIFF, SEE_UNDO, ...describeLeftRunning(liveProcesses)];
}

export function describeChanges({ files, added, removed, listed }: Changes): string {
  if (files === 0) return "No files changed";
  const more = files > LISTED_FILES ? `, and ${files - LISTED_FILES} more` : "";
  const names = literal(listed.slice(0, LISTED_FILES).join(", "));
  return `${count(files, "file")} changed (+${added} −${removed}): ${names}${more}`;
}
