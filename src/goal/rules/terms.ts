import { Conflict, Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { count, head, oneLine } from "../../util/text.ts";
import { warnOfStrayTerms } from "../contract/stray-terms.ts";
import { elapsedMs, isLive, tokenBudget, turnLimit, usedUpBudget } from "../goal.ts";
import { lastingGates } from "../plan.ts";
import { type Contract, type Gate, type Limits, MAX_GATES, MAX_SUBGOALS, TURN_BACKSTOP } from "../terms.ts";
import { describeGate, describeLimits, describeTerms } from "../views/contract.ts";
import { describeBudget, extendHint, title } from "../views/phrases.ts";
import { resume, startFreshTurn } from "./controls.ts";
import { planAnew } from "./plan.ts";
import type { Transition } from "./transition.ts";

const MAX_SUBGOAL_LENGTH = 1000;
const NOT_RUNNING = "The goal is not running. Send /goal resume to go on.";

/** A field that the edit names is replaced; the others stay. */
export function edit(transition: Transition, { contract }: { contract: Contract }): void {
  const { goal } = transition;
  const named = Object.entries(contract).filter(([, value]) => typeof value !== "object" || Array.isArray(value));
  const limits = { ...goal.contract.limits, ...contract.limits };
  const ofSteps = goal.contract.gates.filter(
    ({ isOfStep, command }) => isOfStep && !contract.gates.some((gate) => gate.command === command),
  );
  Object.assign(goal.contract, Object.fromEntries(named.filter(([, value]) => String(value ?? ""))), { limits });
  if (contract.gates.length > 0) {
    goal.contract.gates = [...ofSteps, ...contract.gates];
    goal.gateResults = [];
  }
  if (contract.objective) planAnew(transition);
  // The proposal shows an objective that is no longer the goal's.
  if (contract.objective && goal.proposal?.objective) goal.proposal = undefined;
  transition.changeTerms("edited");
  const lines = [`Goal edited: ${title(goal, 1000)}`, ...describeTerms(goal, 300), ...warnOfStrayTerms(contract)];
  if (!isLive(goal)) lines.push(NOT_RUNNING);
  transition.confirm(lines.join("\n"));
}

export function extend(transition: Transition, { by }: { by: Limits }): void {
  const { goal, now } = transition;
  const { limits } = goal.contract;
  const wasOutOfTurns = goal.status === "paused" && goal.turns >= turnLimit(goal);
  if (by.turns && turnLimit(goal) >= TURN_BACKSTOP) {
    throw new Refusal(
      `${TURN_BACKSTOP} turns in a row is the most. Once it pauses, /goal resume starts the count anew.`,
    );
  }
  if (by.turns) limits.turns = Math.min(TURN_BACKSTOP, raised("turn limit", turnLimit(goal), goal.turns, by.turns));
  if (by.tokens) limits.tokens = raised("token budget", tokenBudget(goal), goal.spent.tokens, by.tokens);
  if (by.timeMs) limits.timeMs = raised("time limit", limits.timeMs, elapsedMs(goal, now), by.timeMs);
  if (by.cost) limits.cost = raised("cost limit", limits.cost, goal.spent.cost ?? 0, by.cost);
  transition.changeTerms("extended");
  const hadEnded = by.turns ? wasOutOfTurns : goal.status === "budget_limited";
  const usedUp = usedUpBudget(goal, now);
  const resumes = hadEnded && !usedUp;
  if (resumes) startFreshTurn(transition);
  const lines = [`${resumes ? "▶ Goal resumed. " : ""}Limits now: ${describeLimits(goal)}`];
  if (usedUp) lines.push(`It has used ${describeBudget(goal, usedUp)}. ${extendHint(usedUp)}`);
  else if (!isLive(goal)) lines.push(NOT_RUNNING);
  transition.confirm(lines.join("\n"));
}

/** The last call can overshoot a limit, and an extension must always leave some budget. */
function raised(name: string, limit: number | undefined, used: number, amount: number): number {
  if (limit === undefined) throw new Refusal(`This goal has no ${name} to extend. Set one with /goal edit.`);
  return amount < 0 ? amount : (limit + amount > used ? limit : used) + amount;
}

export function addGate(transition: Transition, { gate }: { gate: Gate }): void {
  const { contract } = transition.goal;
  // A step's check that is added holds for all later steps too.
  const gates = contract.gates.filter(({ command, isOfStep }) => !isOfStep || command !== gate.command);
  const twin = gates.findIndex(({ command }) => command === gate.command);
  if (twin >= 0) throw new Refusal(`That is gate ${twin + 1} already. See them with /goal gate list.`);
  if (lastingGates(contract).length >= MAX_GATES)
    throw new Refusal(`A goal takes ${MAX_GATES} gates at most. Join commands with &&.`);
  gates.push(gate);
  contract.gates = gates;
  transition.changeTerms("gate added");
  transition.confirm(`Gate ${gates.length} added: ${describeGate(gate)}`);
}

export function replaceGate(transition: Transition, replaced: string, gate: Gate): void {
  const { goal } = transition;
  const { gates } = goal.contract;
  const index = gates.findIndex(({ command }) => command === replaced);
  if (index < 0) throw new Refusal(`The goal has no gate ${oneLine(replaced, 200)}, so none was replaced.`);
  const isOfStep = gates.every((each) => each.isOfStep || ![replaced, gate.command].includes(each.command));
  const all = gates.with(index, { ...gate, ...(isOfStep && { isOfStep }) });
  goal.contract.gates = all.filter(({ command }, place) => place === index || command !== gate.command);
  goal.gateResults = [];
  goal.streaks.failure = undefined;
  transition.changeTerms("gate replaced");
  transition.confirm(`The gate ${code(replaced)} is replaced by ${describeGate(gate)}`);
  // The old gate is most likely what the goal has stopped on.
  if (goal.status === "paused" && goal.cause !== "user") resume(transition);
  else if (!isLive(goal)) transition.confirm(NOT_RUNNING);
}

export function removeGates(transition: Transition, number?: number): void {
  const removed = remove(transition.goal.contract.gates, number, "gate", "/goal gate list");
  transition.changeTerms("gate removed");
  transition.confirm(
    `Removed ${count(removed.length, "gate")}: ${removed.map((gate) => code(gate.command)).join(", ")}`,
  );
}

export function addSubgoal(transition: Transition, { text }: { text: string }): void {
  const { subgoals } = transition.goal;
  if (text.length > MAX_SUBGOAL_LENGTH) {
    throw new Refusal(`A subgoal takes ${MAX_SUBGOAL_LENGTH} characters at most, and this has ${text.length}.`);
  }
  if (subgoals.length >= MAX_SUBGOALS) {
    throw new Refusal(`A goal takes ${MAX_SUBGOALS} subgoals at most. Drop one with /subgoal remove <n>.`);
  }
  subgoals.push(text);
  transition.changeTerms("subgoal added");
  transition.confirm(`Subgoal ${subgoals.length} added: ${literal(text)}`);
}

export function revise(transition: Transition, { text, attachments }: { text: string; attachments: string[] }): void {
  const { goal } = transition;
  if (goal.status !== "complete") throw new Conflict("The goal has been reopened already.");
  addSubgoal(transition, { text });
  goal.attachments.push(...attachments);
  Object.assign(goal, { proof: undefined, result: undefined, verdict: undefined, round: undefined });
  resume(transition, `The user has reviewed the finished work, and asks for this change: ${text}`);
  transition.joinConfirmations();
}

export function removeSubgoals(transition: Transition, number?: number): void {
  const removed = remove(transition.goal.subgoals, number, "subgoal", "/subgoal");
  transition.changeTerms("subgoal removed");
  transition.confirm(`Removed ${count(removed.length, "subgoal")}: ${literal(head(removed.join("; "), 300))}`);
}

/** Takes out the item with this number, or every item if `number` is undefined. */
function remove<Item>(items: Item[], number: number | undefined, noun: string, listCommand: string): Item[] {
  if (items.length === 0) throw new Refusal(`This goal has no ${noun}s.`);
  if (number === undefined) return items.splice(0);
  if (!items[number - 1]) throw new Refusal(`There is no ${noun} ${number}. See the numbers with ${listCommand}.`);
  return items.splice(number - 1, 1);
}
