import { fenced, literal } from "../../util/markdown.ts";
import { count, fingerprint, oneLine, tail, withoutNoise } from "../../util/text.ts";
import { formatDuration } from "../amounts.ts";
import type { Checked, Judged, Objection } from "../events.ts";
import { type GateResult, hasFailed, isLive } from "../goal.ts";
import { isPlanning } from "../plan.ts";
import { noteOnCheck, noteOnShortfall } from "../prompts.ts";
import { GATE_ATTEMPTS } from "../terms.ts";
import { describeFailing } from "../views/findings.ts";
import { describeExit, someOf } from "../views/phrases.ts";
import { actOnGrade } from "./completion.ts";
import { type LongerLimit, longerLimitFor } from "./gate-timeouts.ts";
import { afterPlanningTurn } from "./plan.ts";
import { NO_NEW_FAILURES, oldFailuresOf } from "./start.ts";
import type { Transition } from "./transition.ts";
import { endIfWrappedUp, PATIENCE, proceed, waitFor } from "./turns.ts";

const SHOWN_OUTPUT_LENGTH = 600;
/** How many failing tests the user is shown, and how many the agent. */
const SHOWN_TESTS = 8;
const NOTED_TESTS = 30;
const WHAT_COUNTS = `The result is what \`git add -A\` would commit, less what the user wrote during the goal. Make the \
gates pass on that alone. If they need a file of the user's, ask the user to send /accept.`;
const RESUME = { label: "Resume", command: "/goal resume" };

export function afterCheck(transition: Transition, check: Checked): void {
  const { goal } = transition;
  if (goal.step?.kind !== "check") return;
  if (isPlanning(goal)) {
    afterPlanningTurn(transition);
    return;
  }
  // Only the failed gate's output is needed later, and that output travels in the next step's note.
  goal.gateResults = check.gates.map((gate) => ({
    ...gate,
    output: tail(gate.output, 400),
    failing: gate.failing?.slice(0, SHOWN_TESTS),
  }));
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
    else if (goal.claimedComplete) afterClaim(transition, check);
    else
      proceed(transition, "not reported complete yet", "When it is done, call update_goal with complete.", "continue");
  }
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
  const failing = describeFailing(failed, NOTED_TESTS);
  countFailure(transition, {
    // How far a run gets before its limit differs from run to run.
    key: expired ? summary : `${summary}\n${withoutNoise(failed.output) || snapshot}`,
    longer: expired && longerLimitFor(expired),
    attempts: ran?.attempts ?? GATE_ATTEMPTS,
    summary,
    note: `The ${summary}${where}${caution}${failing && `\n${failing}.`}\nIts output ends:\n${failed.output || "(it printed nothing)"}`,
    output: failed.output,
    failing: describeFailing(failed, SHOWN_TESTS),
    mayExcuse:
      !gate?.oldFailures &&
      failed.failing?.some((name) => oldFailuresOf(transition.goal, failed.command)?.includes(name)),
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
  /** The failing tests, as Markdown. A pause shows them in place of the output. */
  failing?: string;
  /** Some of them failed at the start too. */
  mayExcuse?: boolean;
  longer?: LongerLimit;
  isOnCopy?: true;
}

function countFailure(transition: Transition, failure: Failure): void {
  const { attempts, summary, note, output, failing, mayExcuse, isOnCopy, longer } = failure;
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
    const ending = output ? `\nIts output ends:\n${fenced(tail(output, SHOWN_OUTPUT_LENGTH))}` : "";
    const shown = failing ? `\n${failing}.` : ending;
    const excusing = mayExcuse ? " If what failed at the start is no part of this goal, send /excuse." : "";
    const advice = longer
      ? `${longer.advice}\nIf it hangs, tell the agent why, then send /goal resume.`
      : `Give the agent a hint or change the terms, then send /goal resume.${excusing}`;
    const offers = longer?.actions ?? (mayExcuse ? [NO_NEW_FAILURES] : undefined);
    const reason = `the same failure ${count(times, "time")} in a row: ${oneLine(summary, 300)}`;
    transition.pause(reason, advice + shown, { advice, actions: offers && [...offers, RESUME] });
  }
}

export function afterJudge(transition: Transition, judged: Judged): void {
  const { goal } = transition;
  const { answer, liveProcesses, violations = [], tested, checks } = judged;
  if (goal.step?.kind !== "judge") return;
  if (tested) goal.atStart = tested.atStart;
  if (checks) goal.checks = checks.kept;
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
  const [failedCheck] = checks?.failing ?? [];
  const notes = checks?.failing.map(noteOnCheck) ?? [];
  if (verdict === "done" && failedCheck) {
    goal.verdict = undefined;
    const { command, output } = failedCheck;
    const summary = `the judge's check fails: ${command}`;
    const key = `${summary}\n${withoutNoise(output)}`;
    countFailure(transition, { key, attempts: GATE_ATTEMPTS, summary, note: notes.join("\n"), output, isOnCopy: true });
    return;
  }
  if (verdict === "done") {
    afterClaim(transition, judged);
    return;
  }
  if (endIfWrappedUp(transition)) return;
  const canWait = wait?.process === undefined ? (wait?.seconds ?? 0) > 0 : liveProcesses.includes(wait.process);
  if (verdict === "blocked") transition.block(reason);
  else if (verdict === "wait" && wait && canWait) transition.park(waitFor(wait, transition.now));
  else proceed(transition, reason, noteOnShortfall(answer, [...notes, ...(tested?.proof.warnings ?? [])]), "continue");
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

function afterClaim(transition: Transition, { tested, liveProcesses = [] }: Checked | Judged): void {
  const { goal } = transition;
  if (tested) goal.atStart = tested.atStart;
  const objection = tested?.objection;
  if (!objection) {
    actOnGrade(transition, tested, liveProcesses);
    return;
  }
  goal.verdict = undefined;
  if (objection.kind === "flawed") countFlaws(transition, objection.flaws);
  else countFailedGate(transition, objection.gate, tested.proof.snapshot, objection);
}
