import { type Finding, type Grade, isCutOff } from "../../goal/findings.ts";
import { type GateResult, type Goal, hasFailed } from "../../goal/goal.ts";
import { isWarning, linesOf, sentenceOf } from "../../goal/views/findings.ts";
import { startOf } from "../../goal/views/gates.ts";
import { summariseSteps } from "../../goal/views/plan.ts";
import { code, fenced, literal } from "../../util/markdown.ts";
import { count, oneLine } from "../../util/text.ts";
import { WITHHELD } from "../secrets/personal.ts";
import { inert } from "../wording.ts";
import { type Repeat, stepsToRepeat } from "./repeat.ts";

const SHOWN_EXCERPTS = 6;
const SHOWN_FINDINGS = 30;
const COMMAND_LENGTH = 200;

const MEANING: Record<Grade, string> = {
  proven: "**Proven.** A check fails without this change and passes with it, and the existing checks still hold.",
  unproven: "**Not proven.** No check fails, but none can tell this change from no change.",
  doubtful: "**Not proven.** The checks pass, but there is a reason to doubt them.",
  failed: "**Not proven.** A check fails.",
};
const ACCEPTED = "**Doubtful, and accepted** by the person who asked for this change. The checks pass, but see below.";

export interface Proved extends Repeat {
  /** Why the request is a draft, and what else a reviewer should know, in plain sentences. */
  doubts: readonly string[];
  remarks: readonly string[];
  /** The pushed commit. */
  commit: string;
}

/**
 * The proof, for a reader who has never heard of Goalpost. It is made from findings and runs alone: the judge's reason
 * and criteria restate the user's words, and so does the reason why a goal has stopped. Mask `goal` first.
 */
export function proofOf(goal: Goal, proved: Proved): string {
  const { doubts, remarks, commit } = proved;
  const { proof, status, gateResults, verdict } = goal;
  const isComplete = status === "complete";
  const findings = (proof?.findings ?? []).slice(0, SHOWN_FINDINGS);
  // A proof of format 1 has only its sentences.
  const sentences = findings.length > 0 ? [] : (proof?.warnings ?? []);
  const fixed = findings.some(isWarning) ? [] : findings.filter((each) => each.kind === "fixed");
  const parts = [
    "## Checked by Goalpost",
    `An AI agent made this change. Goalpost checked it, and wrote only this last part, for ${commit.slice(0, 7)}.`,
    ...doubts.map((doubt) => `⚠ **This is a draft.** ${plainly(doubt)}`),
    isComplete && doubts.length === 0 ? meaningOf(goal) : "",
    ...summariseSteps(goal).map(plainly),
    ...[...remarks, ...sentences, ...untested(goal)].map((remark) => `⚠ ${plainly(remark)}`),
    ...findings.filter(isWarning).map((each, index) => `⚠ ${describe(each, index < SHOWN_EXCERPTS)}`),
    ...fixed.map(describeFixed),
    isComplete && gateResults.length > 0 ? tableOf(goal) : "",
    ...findings.filter(isNote).map((each, index) => describe(each, index < SHOWN_EXCERPTS)),
    isComplete && verdict?.verdict === "done" ? "A model that reviewed the work separately found it complete." : "",
    stepsToRepeat(goal, fixed, proved),
  ];
  return parts.filter(Boolean).join("\n\n");
}

function meaningOf({ proof, accepted, gateResults }: Goal): string {
  const grade = proof?.grade ?? "unproven";
  if (grade === "unproven" && gateResults.length === 0) return "**Not proven.** No tests or other checks were run.";
  if (grade === "unproven" && isCutOff(proof?.findings ?? []))
    return "**Not proven.** No new failure was seen, but an old one keeps a part of the checks from counting.";
  return grade === "doubtful" && accepted ? ACCEPTED : MEANING[grade];
}

function untested({ changes, gateResults }: Goal): string[] {
  const changed = gateResults.length === 0 && changes?.suspicious.join(", ");
  return changed ? [`Existing tests or their scripts were changed: ${changed}.`] : [];
}

function isNote(finding: Finding): boolean {
  return !isWarning(finding) && finding.kind !== "fixed" && finding.kind !== "withdrawn";
}

function describeFixed({ command, tests: { first, count: total } }: Finding & { kind: "fixed" }): string {
  const check = command === WITHHELD ? "A check that the reviewing model wrote" : shortly(command);
  if (total === 0) return `${check} fails without the change, and passes with it.`;
  const names = first.map((name) => `- ${inert(code(oneLine(name, COMMAND_LENGTH)))}`);
  const more = total > first.length ? [`- and ${total - first.length} more`] : [];
  const opening =
    total === 1 ? "This test fails without the change, and passes" : "These tests fail without the change, and pass";
  return [`${opening} with it:`, "", ...names, ...more].join("\n");
}

function describe(finding: Finding, hasLines: boolean): string {
  const lines = hasLines && linesOf(finding);
  return `${plainly(sentenceFor(finding))}${lines ? `\n\n${fenced(lines, "diff")}` : ""}`;
}

/** A reason is a model's or a program's own words, and stays in the chat. */
function sentenceFor(finding: Finding): string {
  if (finding.kind === "refused") return "The reviewing model does not agree that the work is done.";
  if (finding.kind === "not_checked") return "The comparison with the old code could not be finished.";
  if (finding.kind === "unread")
    return `${oneLine(finding.command, COMMAND_LENGTH)} lists no tests by name, so only its exit code counts.`;
  // The advice that ends one sentence is for the user.
  return sentenceOf(finding).replace(/ If an install or a build .*/, "");
}

/** Markdown for one of the chat's sentences, without the words that only Goalpost's users know. */
function plainly(sentence: string): string {
  const reworded = sentence
    .replace("no gate checks", "no check covers")
    .replace(/\b([Tt]he|this) gate(s?)\b/g, "$1 check$2")
    .replace(/\b([Tt]he) judge\b/g, "$1 reviewing model")
    .replace(/\bat the start\b/g, "before this change");
  return inert(literal(oneLine(reworded, Infinity))).replace(/<(?=[a-z!/?])/gi, "<\u2060");
}

function tableOf(goal: Goal): string {
  const rows = goal.gateResults.map(
    (run) =>
      `| ${shortly(run.command).replaceAll("|", "\\|")} | ${outcomeOf(startOf(goal, run.command))} | ${outcomeOf(run)} |`,
  );
  return ["| Check | Before | After |", "|---|---|---|", ...rows].join("\n");
}

function outcomeOf(run: Omit<GateResult, "output"> | undefined): string {
  if (!run) return "not known";
  const { ran = 0, failed = 0 } = run.tests ?? {};
  if (failed > 0) return `${failed} of ${count(ran, "test")} ${failed === 1 ? "fails" : "fail"}`;
  return hasFailed(run) ? "fails" : `passes${ran > 0 ? ` (${count(ran, "test")})` : ""}`;
}

function shortly(command: string): string {
  return inert(code(oneLine(command, COMMAND_LENGTH)));
}
