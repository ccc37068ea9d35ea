import { Refusal } from "../../util/errors.ts";
import { code } from "../../util/markdown.ts";
import { formatDuration } from "../amounts.ts";
import type { Say } from "../events.ts";
import { isLive } from "../goal.ts";
import { type Gate, MAX_GATE_TIMEOUT_MS } from "../terms.ts";
import type { Transition } from "./transition.ts";

const OFFERED_FACTOR = 4;

export interface LongerLimit {
  /** A sentence that needs a chat. */
  advice: string;
  actions: NonNullable<Say["actions"]>;
}

/** The offer to make when `gate` has timed out. Undefined when the gate has the longest limit already. */
export function longerLimitFor({ timeoutMs }: Gate): LongerLimit | undefined {
  if (timeoutMs >= MAX_GATE_TIMEOUT_MS) return undefined;
  const longer = formatDuration(Math.min(Math.ceil((timeoutMs * OFFERED_FACTOR) / 1000) * 1000, MAX_GATE_TIMEOUT_MS));
  const command = `/goal gate timeout ${longer}`;
  return { advice: `If it is only slow, send ${command}`, actions: [{ label: `Allow ${longer}`, command }] };
}

/** Gives every gate and the set-up at least `timeoutMs`. A goal that a failure has paused runs its gates again. */
export function raiseTimeouts(transition: Transition, { timeoutMs }: { timeoutMs: number }): void {
  const { goal } = transition;
  const { gates, setup } = goal.contract;
  const raised = [...(setup ? [setup] : []), ...gates].filter((gate) => gate.timeoutMs < timeoutMs);
  const limit = formatDuration(timeoutMs);
  if (raised.length === 0) throw new Refusal(`No gate has a limit under ${limit}. See them with /goal gate list.`);
  for (const gate of raised) gate.timeoutMs = timeoutMs;
  transition.changeTerms("gate timeout raised");
  const resumes = goal.status === "paused" && goal.cause !== "user" && goal.streaks.failure !== undefined;
  goal.streaks.failure = undefined;
  if (resumes) transition.activate({ kind: "check" });
  const lines = [
    `${resumes ? "▶ Goal resumed. " : ""}${raised.map(({ command }) => code(command)).join(", ")} may now take ${limit}.`,
    `For later goals, start a gate with ${code(`--timeout ${limit}`)}, in /project too.`,
    ...(isLive(goal) ? [] : ["The goal is not running. Send /goal resume to go on."]),
  ];
  transition.confirm(lines.join("\n"));
}
