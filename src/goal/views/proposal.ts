import { code, fenced, literal } from "../../util/markdown.ts";
import { count } from "../../util/text.ts";
import type { Goal } from "../goal.ts";
import { doneSteps, isPlanning } from "../plan.ts";
import type { Proposal } from "../terms.ts";

interface Style {
  words(text: string): string;
  name(text: string): string;
  command(text: string): string;
}

const MARKDOWN: Style = { words: (text) => literal(text), name: code, command: (text) => `\n${fenced(text)}` };
export const PLAIN: Style = { words: String, name: String, command: (text) => ` ${text}` };

/** Every command is shown whole, since it runs without a further question. */
export function describeProposal(goal: Goal, proposal: Proposal, { words, name, command }: Style = MARKDOWN): string[] {
  const { objective, gate, replaces, protect = [], subgoal, steps = [] } = proposal;
  const first = doneSteps(goal).length + 1;
  const lines = [
    objective && `Objective now: ${words(goal.contract.objective)}\nProposed: ${words(objective)}`,
    gate &&
      `${replaces ? `Replace the gate ${name(replaces)} with this one` : "Add this gate"}, which runs without asking you:${command(gate.command)}`,
    protect.length > 0 && `Protect: ${protect.map((path) => name(path)).join(", ")}`,
    subgoal && `Add the subgoal: ${words(subgoal)}`,
    steps.length > 0 &&
      `${isPlanning(goal) ? `The agent proposes ${count(steps.length, "step")}` : "Take these steps in place of those that are not done"}. Their checks run without asking you.`,
    ...steps.map(
      ({ title, detail, check, isTemporary }, index) =>
        `\nStep ${first + index}: ${words(title)}${detail ? `\n${words(detail)}` : ""}\nCheck${isTemporary ? ", for this step only" : ""}: ${name(check.command)}`,
    ),
  ];
  return lines.flatMap((line) => line || []);
}

/** A plan is changed by a reply, and so has no button to decline it. */
export function answersToProposal(goal: Goal, { id }: Proposal): { label: string; command: string }[] {
  if (goal.cause === "plan") return [{ label: "Start", command: `/approve ${id}` }];
  return [
    { label: "Accept", command: `/approve ${id}` },
    { label: "Decline", command: `/deny ${id}` },
  ];
}
