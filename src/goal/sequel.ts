import { fingerprint } from "../util/text.ts";
import { type Doubt, findingSchema, isDoubt } from "./findings.ts";
import { type Goal, type Proof, turnLimit, usedUpBudget } from "./goal.ts";
import { currentStep } from "./plan.ts";

/** What follows a claim on which the gates and the judge agree. */
export type Sequel = "complete" | "mend" | "add_check" | "ask_user";

export function sequelOf(goal: Goal, proof: Proof, now: number): Sequel {
  const { sentBack = [], turns, wrappedUp } = goal;
  const hasTurnLeft = turns < turnLimit(goal) && !wrappedUp && !usedUpBudget(goal, now);
  if (openDoubts(goal, proof).length > 0) return hasTurnLeft && !sentBack.includes("doubt") ? "mend" : "ask_user";
  // The user has accepted a step's check as its evidence.
  const lacksEvidence = !currentStep(goal) && proof.findings.some(({ kind }) => kind === "no_evidence");
  return lacksEvidence && hasTurnLeft && !sentBack.includes("evidence") ? "add_check" : "complete";
}

/** The doubts that the user has not accepted. */
export function openDoubts({ accepted = [] }: Goal, { findings }: Proof): Doubt[] {
  return findings.filter(isDoubt).filter((doubt) => !accepted.includes(keyOf(doubt)));
}

/** The same for a doubt whose lines have only moved. */
export function keyOf(doubt: Doubt): string {
  // Parsing puts the keys in one order, whether or not the doubt has been stored.
  return fingerprint(JSON.stringify(findingSchema.parse(doubt), (key, value) => (key === "line" ? undefined : value)));
}

/** Names the question that a goal is blocked on, so that a button cannot answer a later one. */
export function doubtsId(goal: Goal | undefined): string | undefined {
  return goal?.cause === "doubt" ? fingerprint(`${goal.id} ${goal.statusAt}`).slice(0, 10) : undefined;
}

export function answersToDoubts(goal: Goal): { label: string; command: string }[] {
  const id = doubtsId(goal);
  return [
    { label: "Accept", command: `/approve ${id}` },
    { label: "Refuse", command: `/deny ${id}` },
  ];
}
