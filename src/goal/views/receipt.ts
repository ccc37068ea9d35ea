import { code, literal } from "../../util/markdown.ts";
import { count, oneLine } from "../../util/text.ts";
import type { Changes, Goal, Harm } from "../goal.ts";
import { describeHandovers } from "../handover.ts";
import type { Verdict } from "../terms.ts";
import { linesOf, meaningOfGrade, sentenceOf, showRemarks } from "./findings.ts";
import { describeBeforeAndAfter } from "./gates.ts";
import { describeExit, describeLeftRunning, describeSpend, someOf } from "./phrases.ts";
import { summariseSteps } from "./plan.ts";

const LISTED_FILES = 8;
const ACCEPTED = "Doubtful, and accepted by the person who set the goal:";
const SEE_DIFF = " Check them with /diff.";
const SEE_UNDO = " /undo 1 brings back what was kept, and takes back the goal's work.";

/** Why the goal counts as done, and what it took. */
export function receipt(goal: Goal, judged: boolean, liveProcesses: readonly number[]): string {
  const { warnings = [], notes = [], findings = [] } = goal.proof ?? {};
  const lines = [
    // The grade and the warnings come first, since a phone's notification shows only the start.
    describeGrade(goal),
    ...showRemarks(warnings, findings, "⚠ "),
    ...describeHarm(goal.proof?.harm),
    ...(goal.result?.obstacles ?? []).map((obstacle) => `⚠ ${literal(obstacle)}`),
    ...showRemarks(notes, findings),
    ...describeCriteria(judged ? goal.verdict : undefined),
    ...describeGates(goal),
    ...(goal.proof?.harm?.notes ?? []).map((note) => literal(note)),
    goal.changes ? describeChanges(goal.changes) : "Files changed: unknown, as checkpoints are off",
    ...[...describeCourse(goal), ...describeResult(goal), ...describePullRequest(goal)].map((line) => literal(line)),
    `${count(goal.spent.turns, "turn")} · ${describeSpend(goal, goal.updatedAt)}`,
  ];
  lines.push(...untestedChanges(goal).map((warning) => `⚠ ${literal(warning)}${SEE_DIFF}`));
  lines.push(...lackOfGates(goal, judged));
  lines.push(...describeLeftRunning(liveProcesses));
  return `✓ Goal achieved: ${literal(goal.reason)}\n\n${lines.join("\n")}`;
}

export function describeCriteria(verdict: Verdict | undefined): string[] {
  return (verdict?.criteria ?? []).map(
    ({ criterion, met, evidence }) =>
      `${met ? "✓" : "✗"} ${literal(oneLine(evidence ? `${criterion} — ${evidence}` : criterion, 400))}`,
  );
}

export function describeGates(runs: Pick<Goal, "gateResults" | "atStart">): string[] {
  return runs.gateResults.map(
    (gate) => `Gate ${code(gate.command)}: ${describeExit(gate)}${describeBeforeAndAfter(runs, gate)}`,
  );
}

export function describeGrade({ proof, status, accepted }: Goal): string {
  const grade = proof?.grade ?? "unproven";
  return grade === "doubtful" && status === "complete" && accepted ? ACCEPTED : meaningOfGrade(grade, proof?.findings);
}

/** The receipt's warnings and notes as plain sentences, for a page that lays them out itself. */
export function remarksInReceipt(goal: Goal): {
  grade: string;
  warnings: string[];
  notes: string[];
  lines: Record<string, string>;
} {
  const { warnings = [], notes = [], findings = [], harm } = goal.proof ?? {};
  return {
    grade: describeGrade(goal),
    lines: Object.fromEntries(findings.filter(linesOf).map((finding) => [sentenceOf(finding), linesOf(finding)])),
    warnings: [...warnings, ...(harm?.warnings ?? []), ...(goal.result?.obstacles ?? []), ...untestedChanges(goal)],
    notes: [
      ...notes,
      ...(harm?.notes ?? []),
      ...describeCourse(goal),
      ...describeResult(goal),
      ...describePullRequest(goal),
      ...lackOfGates(goal, goal.verdict?.verdict === "done"),
    ],
  };
}

function describeCourse(goal: Goal): string[] {
  return [...summariseSteps(goal), ...describeHandovers(goal.handovers)];
}

function describeResult({ result, changes }: Goal): string[] {
  const { base = "", commit = "", branch, origin = base, leftOut = [] } = result ?? {};
  const more = origin === base ? "" : ` and changes that are not merged (${base.slice(0, 7)})`;
  return [
    ...(branch && changes?.files ? [`Result ${commit.slice(0, 7)}, on ${branch} (${origin.slice(0, 7)})${more}`] : []),
    ...(leftOut.length > 0 ? [`Changed in the folder, and no part of the result: ${someOf(leftOut, String)}.`] : []),
  ];
}

/** What a tap on Open PR would publish, besides the change. */
function describePullRequest({ result, changes, screenshots = [] }: Goal): string[] {
  if (!result?.branch || !changes?.files) return [];
  const images = `The pull request gets the ${screenshots.length > 1 ? `last ${screenshots.length} images` : "image"} that the agent sent, if the host takes images.`;
  return [
    ...(result.title ? [`Pull request title: ${result.title}`] : []),
    ...(screenshots.length > 0 ? [images] : []),
  ];
}

function describeHarm(harm: Harm | undefined): string[] {
  if (!harm?.warnings.length) return [];
  return [harm.warnings.map((warning) => `⚠ ${literal(warning)}`).join("\n") + (harm.isMendable ? SEE_UNDO : "")];
}

/** With a gate, the proof has compared the old tests with the new. */
function untestedChanges({ changes, gateResults }: Goal): string[] {
  if (!changes?.suspicious.length || gateResults.length > 0) return [];
  return [`Existing tests or gate scripts were changed: ${changes.suspicious.join(", ")}.`];
}

function lackOfGates({ gateResults, proof }: Goal, judged: boolean): string[] {
  if (gateResults.length > 0 || proof?.grade === "proven") return [];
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
