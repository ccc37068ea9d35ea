import { Refusal } from "../../util/errors.ts";
import { code } from "../../util/markdown.ts";
import type { Report } from "../events.ts";
import { type Goal, hasFailed, hasFailingTests, isLive, MAX_FAILING, type StartResult } from "../goal.ts";
import { describeFailing } from "../views/findings.ts";
import { startOf } from "../views/gates.ts";
import type { Transition } from "./transition.ts";

export const NO_NEW_FAILURES = { label: "No new failures", command: "/excuse" };

/** The tests that this gate could be excused for. With too many to name, a new failure could hide among them. */
export function oldFailuresOf(goal: Goal, command: string): string[] | undefined {
  const start = startOf(goal, command);
  const failing = start && hasFailed(start) && start.tests?.ran ? start.failing : undefined;
  return failing?.length && failing.length < MAX_FAILING ? failing : undefined;
}

export function excusableGates(goal: Goal): Goal["contract"]["gates"] {
  return goal.contract.gates.filter(({ command, oldFailures }) => !oldFailures && oldFailuresOf(goal, command));
}

export function noteStart(transition: Transition, { results, notFound }: Report & { type: "start_measured" }): void {
  const { goal } = transition;
  const isCurrent = ({ command }: StartResult): boolean =>
    goal.contract.gates.some((gate) => gate.command === command) &&
    !results.some((result) => result.command === command);
  goal.atStart = [...(goal.atStart ?? []).filter(isCurrent), ...results];
  // A step's check is meant to fail at its start, and what fails in the other gates has been said before the first step.
  if (goal.plan?.length) return;
  if (notFound.length > 0)
    transition.confirm(`⚠ The gate ${notFound.map(code).join(", ")} cannot start, because its command was not found. \
The goal goes on, in case the agent is meant to provide it. If it is a typo, send /goal edit gate: and the right command.`);
  const red = results.filter(hasFailingTests);
  if (red.length === 0) return;
  const lines = red.map((result) => `At the start, in ${code(result.command)}, ${describeFailing(result)}.`);
  const mayExcuse = red.some(({ command }) => oldFailuresOf(goal, command));
  const advice =
    "\nThe agent must make them pass. If they are no part of this goal, send /excuse, and only new failures count.";
  transition.effects.push({
    ...{ type: "say", tone: "info", markdown: lines.join("\n") + (mayExcuse ? advice : "") },
    ...(mayExcuse && { actions: [NO_NEW_FAILURES], advice: [advice] }),
  });
}

export function forgetStart({ goal }: Transition): void {
  goal.atStart = undefined;
}

/** A goal that those failures have paused runs its gates again. */
export function excuseOldFailures(transition: Transition): void {
  const { goal } = transition;
  const gates = excusableGates(goal);
  if (gates.length === 0)
    throw new Refusal(
      goal.contract.gates.some(({ oldFailures }) => oldFailures)
        ? "Only new failures count already."
        : `No gate is known to have failed at the start in up to ${MAX_FAILING - 1} named tests. To narrow a gate, send /goal edit gate: and a command.`,
    );
  for (const gate of gates) gate.oldFailures = oldFailuresOf(goal, gate.command);
  transition.changeTerms("old failures excused");
  const resumes = goal.status === "paused" && goal.cause !== "user" && goal.gateResults.some(hasFailed);
  goal.streaks.failure = undefined;
  if (resumes) transition.activate({ kind: "check" });
  const lines = [
    `${resumes ? "▶ Goal resumed. " : ""}From now on, only new failures count in ${gates.map(({ command }) => code(command)).join(", ")}.`,
    ...(isLive(goal) ? [] : ["The goal is not running. Send /goal resume to go on."]),
  ];
  transition.confirm(lines.join("\n"));
}
