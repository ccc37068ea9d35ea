import { Refusal } from "../../util/errors.ts";
import type { Request, Tested } from "../events.ts";
import type { Proof } from "../goal.ts";
import { currentStep, positionOf } from "../plan.ts";
import { NOTE_ON_EVIDENCE, noteOnDoubts } from "../prompts.ts";
import { answersToDoubts, doubtsId, keyOf, openDoubts } from "../sequel.ts";
import { sentenceOf, showRemarks, withLines } from "../views/findings.ts";
import { adviceInReceipt, receipt } from "../views/receipt.ts";
import { startFreshTurn } from "./controls.ts";
import { finishStep } from "./plan.ts";
import type { Transition } from "./transition.ts";
import { proceed } from "./turns.ts";

const AGENTS_WORD = "the agent reports it complete";

/** Acts on the grade of a claim that the gates and the judge have let pass. */
export function actOnGrade(transition: Transition, tested: Tested | undefined, liveProcesses: readonly number[]): void {
  const { goal } = transition;
  const { sequel = "complete" } = tested ?? {};
  if (!tested || sequel === "complete") {
    complete(transition, tested?.proof, tested?.kept, liveProcesses);
    return;
  }
  const doubts = openDoubts(goal, tested.proof);
  if (sequel === "ask_user") {
    blockOnDoubts(transition, tested.proof);
    return;
  }
  goal.sentBack = [...(goal.sentBack ?? []), sequel === "mend" ? "doubt" : "evidence"];
  goal.verdict = undefined;
  goal.streaks.idle = 0;
  if (sequel === "mend")
    proceed(transition, doubts.map(sentenceOf).join(" "), noteOnDoubts(doubts.map(withLines)), "continue");
  else proceed(transition, "no test fails without the change yet", NOTE_ON_EVIDENCE, "continue");
}

function complete(
  transition: Transition,
  proof: Proof | undefined,
  kept: Tested["kept"],
  liveProcesses: readonly number[],
): void {
  const { goal } = transition;
  const step = currentStep(goal);
  if (step) {
    finishStep(transition, step, proof, kept);
    return;
  }
  const verdict = goal.verdict?.verdict === "done" ? goal.verdict : undefined;
  transition.enter("complete", verdict?.reason ?? AGENTS_WORD);
  Object.assign(goal, { recentCalls: [], proof, proposal: undefined, sentBack: undefined, ...kept });
  if (kept && goal.round?.to === kept.result.to && goal.round.from === kept.result.from) {
    transition.say("info", "↺ The agent has changed nothing in this round.");
    return;
  }
  // Nobody has asked for a round, and the phone buzzes once the pull request is ready or needs the user.
  transition.say(goal.round ? "info" : "alert", receipt(goal, verdict !== undefined, liveProcesses), {
    advice: adviceInReceipt(liveProcesses),
  });
}

function blockOnDoubts(transition: Transition, proof: Proof): void {
  const { goal } = transition;
  const sentences = openDoubts(goal, proof).map(sentenceOf);
  transition.enter("blocked", `the result is doubtful. ${sentences[0]}`);
  Object.assign(goal, { cause: "doubt", proof });
  const advice =
    "\nSend /accept if that is what you wanted, or /deny to have it done without. Or reply, and say what to do.";
  const lines = [
    `⛔ Goal blocked — the gates pass, but the result${currentStep(goal) ? ` of ${positionOf(goal)}` : ""} is doubtful.\n`,
    ...showRemarks(sentences, proof.findings, "⚠ "),
  ];
  transition.say("alert", lines.join("\n") + advice, {
    advice: [advice],
    actions: [...answersToDoubts(goal), { label: "Diff", command: "/diff" }],
  });
}

function proofInQuestion({ goal }: Transition, id: string): Proof {
  if (!goal.proof || doubtsId(goal) !== id) throw new Refusal("That question is over, so nothing was changed.");
  return goal.proof;
}

export function acceptDoubts(
  transition: Transition,
  { id, isUnchanged, kept }: Request & { type: "accept_doubts" },
): void {
  const { goal } = transition;
  const proof = proofInQuestion(transition, id);
  goal.accepted = [...(goal.accepted ?? []), ...openDoubts(goal, proof).map(keyOf)];
  if (isUnchanged && !proof.isOutdated) {
    complete(transition, proof, kept, []);
    return;
  }
  transition.activate({ kind: "check" });
  transition.say("info", "Accepted. The files or the terms have changed since, so I am checking the work again.");
}

export function refuseDoubts(transition: Transition, { id }: { id: string }): void {
  const { goal } = transition;
  const doubts = openDoubts(goal, proofInQuestion(transition, id)).map(withLines);
  Object.assign(goal, { turns: 0, verdict: undefined });
  startFreshTurn(
    transition,
    `The user has refused the work, because of this. Reach the goal without it:\n${doubts.join("\n")}`,
  );
  transition.confirm("▶ Refused. The agent is told to reach the goal without that.");
}
