import { Conflict } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import { head } from "../../util/text.ts";
import type { Request } from "../events.ts";
import { noteOnRound } from "../prompts.ts";
import { startFreshTurn } from "./controls.ts";
import type { Transition } from "./transition.ts";

/** Reopens a goal for what has come up on its pull request. The feedback of earlier rounds has been dealt with. */
export function reopen(transition: Transition, { quotes, note }: Request & { type: "reopen" }): void {
  const { goal } = transition;
  if (goal.status !== "complete") throw new Conflict("The goal has been reopened already.");
  const kept = (goal.quotes ?? []).filter(({ isFeedback }) => !isFeedback);
  goal.quotes = [...kept, ...quotes.map((quote) => ({ ...quote, isFeedback: true }))];
  goal.round = { from: goal.result?.from, to: goal.result?.to, replies: {}, closing: "" };
  // The agent has been asked for a test before, and has said why there is none.
  if (goal.proof?.findings.some(({ kind }) => kind === "no_evidence")) goal.sentBack = ["evidence"];
  Object.assign(goal, { proof: undefined, result: undefined, verdict: undefined, turns: 0 });
  startFreshTurn(transition, noteOnRound(quotes));
  const sources = quotes.map(({ source }) => source).join("; ");
  transition.say("info", `↺ Goal reopened${note}: ${literal(head(sources, 600))}`);
}
