import { code, fenced, literal } from "../../util/markdown.ts";
import { count, fingerprint, oneLine, tail, withoutNoise } from "../../util/text.ts";
import { formatDuration } from "../amounts.ts";
import type { Checked, Judged, Objection, Report } from "../events.ts";
import { type GateResult, hasFailed, isLive, type StartResult } from "../goal.ts";
import { noteOnShortfall } from "../prompts.ts";
import { GATE_ATTEMPTS } from "../terms.ts";
import { describeExit, someOf } from "../views/phrases.ts";
import { adviceInReceipt, receipt } from "../views/receipt.ts";
import { type LongerLimit, longerLimitFor } from "./gate-timeouts.ts";
import type { Transition } from "./transition.ts";
import { endIfWrappedUp, PATIENCE, proceed, waitFor } from "./turns.ts";

const SHOWN_OUTPUT_LENGTH = 600;
const WHAT_COUNTS = `The result is what \`git add -A\` would commit, less what the user wrote during the goal. Make the \
gates pass on that alone. If they need a file of the user's, ask the user to send /accept.`;
const RESUME = { label: "Resume", command: "/goal resume" };

export function afterCheck(transition: Transition, check: Checked): void {
  const { goal } = transition;
  if (goal.step?.kind !== "check") return;
  // Only the failed gate's output is needed later, and that output travels in the next step's note.
  goal.gateResults = check.gates.map((gate) => ({ ...gate, output: tail(gate.output, 400) }));
  goal.changes = check.changes;
  const failed = check.gates.find(hasFailed);

  if (check.violations.length > 0) {
    const when = check.gates.length > 0 ? " They changed while the gates ran." : "";
    countViolations(transition, check.violations, when, check.originals);
  } else if (failed) {
    countFailedGate(transition, failed, check.snapshot);
  } else {
    // Passing in the project does not end a run of failures on the fresh copy.
    if (!goal.streaks.failure?.isOnCopy) goal.streaks.failure = undefined;
    if (!check.judgeIsOff) goal.step = { kind: "judge" };
    else if (goal.claimedComplete) complete(transition, "the agent reports it complete", false, check);
    else
      proceed(transition, "not reported complete yet", "When it is done, call update_goal with complete.", "continue");
  }
}

export function noteStart(transition: Transition, { results, notFound }: Report & { type: "start_measured" }): void {
  const { goal } = transition;
  const isCurrent = ({ command }: StartResult): boolean => goal.contract.gates.some((gate) => gate.command === command);
  goal.atStart = [...(goal.atStart ?? []).filter(isCurrent), ...results];
  if (notFound.length === 0) return;
  transition.confirm(`⚠ The gate ${notFound.map(code).join(", ")} cannot start, because its command was not found. \
The goal goes on, in case the agent is meant to provide it. If it is a typo, send /goal edit gate: and the right command.`);
}

export function forgetStart({ goal }: Transition): void {
  goal.atStart = undefined;
}

/** `copy` is present if the gate passed in the folder, and failed on a copy. */
function countFailedGate(
  transition: Transition,
  failed: GateResult,
  snapshot?: string,
  copy?: Objection & { gate: GateResult },
): void {
  const { gates, setup } = transition.goal.contract;
  const gate = gates.find(({ command }) => command === failed.command);
  const ran = gate ?? setup;
  const expired = failed.timedOut ? ran : undefined;
  const exit = describeExit(failed) + (expired ? ` at its limit of ${formatDuration(expired.timeoutMs)}` : "");
  const lacking = copy?.leftOut.length ? `, which leaves out ${someOf(copy.leftOut, String)}` : "";
  const place = copy ? ` on ${copy.kind === "fresh" ? "a fresh copy" : "the result"}${lacking}` : "";
  const summary = `${gate ? "gate" : "set-up"} failed${place} (${exit}): ${failed.command}`;
  const caution = expired
    ? "\nIf something hangs, fix that. If it is only slow, do not cut it down: the user can raise the limit."
    : "";
  const where = [
    copy?.kind === "fresh"
      ? `\nA fresh copy has only the files that git does not ignore, and then runs: ${setup?.command}`
      : "",
    copy?.kind === "result" || lacking ? `\n${WHAT_COUNTS}` : "",
  ].join("");
  countFailure(transition, {
    // How far a run gets before its limit differs from run to run.
    key: expired ? summary : `${summary}\n${withoutNoise(failed.output) || snapshot}`,
    longer: expired && longerLimitFor(expired),
    attempts: ran?.attempts ?? GATE_ATTEMPTS,
    summary,
    note: `The ${summary}${where}${caution}\nIts output ends:\n${failed.output || "(it printed nothing)"}`,
    output: failed.output,
    isOnCopy: copy && true,
  });
}

function countViolations(transition: Transition, violations: string[], when: string, originals: string[] = []): void {
  const files = oneLine(violations.join(", "), 1000);
  const copies = originals.length > 0 ? `\nCopies of the originals, for cp:\n${originals.join("\n")}` : "";
  const note = `These files are protected and differ from the goal's start: ${files}.${when} Restore each exactly as it was (delete an added one), and reach the goal without changing them.${copies}`;
  countFailure(transition, { key: files, attempts: GATE_ATTEMPTS, summary: `protected files changed: ${files}`, note });
}

function countFlaws(transition: Transition, flaws: readonly string[]): void {
  const note = flaws.join("\n");
  const summary = oneLine(flaws.map((flaw) => flaw.split("\n")[0]).join(" "), 1000);
  countFailure(transition, { key: note, attempts: GATE_ATTEMPTS, summary, note, isOnCopy: true });
}

export function askAboutProtection(transition: Transition, { files }: { files?: string[] }): void {
  if (!isLive(transition.goal)) return;
  if (!files) {
    const nextStep = "Look at them, then send /accept to protect them as they are now.";
    const reason = "its checkpoints are gone or damaged, so the protected files cannot be checked";
    transition.pause(reason, nextStep, { actions: [{ label: "Accept the files", command: "/accept" }] });
    return;
  }
  transition.pause(
    `protected files changed, and not through the agent: ${oneLine(files.join(", "), 300)}`,
    "Send /accept to protect your version, or /goal resume to have the old one put back.",
    {
      actions: [
        { label: "Keep my version", command: "/accept" },
        { label: "Put the old one back", command: "/goal resume" },
        { label: "Diff", command: "/diff" },
      ],
    },
  );
}

interface Failure {
  /** Stays the same while the failure is unchanged from the last attempt. */
  key: string;
  attempts: number;
  summary: string;
  note: string;
  output?: string;
  longer?: LongerLimit;
  isOnCopy?: true;
}

function countFailure(transition: Transition, failure: Failure): void {
  const { attempts, summary, note, output, isOnCopy, longer } = failure;
  const { streaks, spent } = transition.goal;
  const key = fingerprint(failure.key);
  const earlier = streaks.failure?.key === key ? streaks.failure : undefined;
  // The check that follows a user's message is no new attempt by the agent.
  const times = (earlier?.times ?? 0) + (earlier?.turn === spent.turns ? 0 : 1);
  streaks.judgeFailure = 0;
  streaks.failure = { key, times, turn: spent.turns, isOnCopy };
  if (endIfWrappedUp(transition)) return;
  if (times < attempts) {
    // The goal goes on meanwhile, since a hang is the agent's to fix and the user may be asleep.
    if (longer && !earlier)
      transition.confirm(`⏱ The ${literal(oneLine(summary, 300))}\n${longer.advice}`, longer.actions, [longer.advice]);
    proceed(transition, summary, note, "continue");
  } else {
    const shown = output ? `\nIts output ends:\n${fenced(tail(output, SHOWN_OUTPUT_LENGTH))}` : "";
    const advice = longer
      ? `${longer.advice}\nIf it hangs, tell the agent why, then send /goal resume.`
      : "Give the agent a hint or change the terms, then send /goal resume.";
    const reason = `the same failure ${count(times, "time")} in a row: ${oneLine(summary, 300)}`;
    transition.pause(reason, advice + shown, { advice, actions: longer && [...longer.actions, RESUME] });
  }
}

export function afterJudge(transition: Transition, judged: Judged): void {
  const { goal } = transition;
  const { answer, liveProcesses, violations = [], tested } = judged;
  if (goal.step?.kind !== "judge") return;
  if (tested) goal.atStart = tested.atStart;
  if (violations.length > 0) {
    countViolations(transition, violations, " They changed after your turn, perhaps through a background process.");
    return;
  }
  if ("error" in answer) {
    afterJudgeFailure(transition, answer.error);
    return;
  }
  goal.streaks.judgeFailure = 0;
  goal.verdict = answer;
  const { verdict, reason, wait } = answer;
  if (verdict === "done") {
    complete(transition, reason, true, judged);
    return;
  }
  if (endIfWrappedUp(transition)) return;
  const canWait = wait?.process === undefined ? (wait?.seconds ?? 0) > 0 : liveProcesses.includes(wait.process);
  if (verdict === "blocked") transition.block(reason);
  else if (verdict === "wait" && wait && canWait) transition.park(waitFor(wait, transition.now));
  else proceed(transition, reason, noteOnShortfall(answer, tested?.proof.warnings), "continue");
}

function afterJudgeFailure(transition: Transition, error: string): void {
  if (endIfWrappedUp(transition)) return;
  if (++transition.goal.streaks.judgeFailure < PATIENCE) {
    const note = "The judge gave no verdict. If the goal is met, show the evidence again; otherwise carry on.";
    proceed(transition, `the judge gave no verdict (${error})`, note, "continue");
  } else {
    const advice = ", then send /goal resume";
    const nextStep = `Check GOALPOST_JUDGE_MODEL${advice}.`;
    transition.pause(`the judge failed ${PATIENCE} turns in a row: ${error}`, nextStep, { advice });
  }
}

function complete(
  transition: Transition,
  reason: string,
  isJudged: boolean,
  { tested, liveProcesses = [] }: Checked | Judged,
): void {
  const { goal } = transition;
  if (tested) goal.atStart = tested.atStart;
  const objection = tested?.objection;
  if (objection) {
    goal.verdict = undefined;
    if (objection.kind === "flawed") countFlaws(transition, objection.flaws);
    else countFailedGate(transition, objection.gate, tested.proof.snapshot, objection);
    return;
  }
  transition.enter("complete", reason);
  Object.assign(goal, { recentCalls: [], proof: tested?.proof, proposal: undefined, ...tested?.kept });
  transition.say("alert", receipt(goal, isJudged, liveProcesses), { advice: adviceInReceipt(liveProcesses) });
}
