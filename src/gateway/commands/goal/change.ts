import { parseExtension } from "../../../goal/amounts.ts";
import { parseContract } from "../../../goal/contract.ts";
import { isUnfinished } from "../../../goal/goal.ts";
import { refuseIfBusy } from "../../../goal/rules/controls.ts";
import { describeLeftRunning } from "../../../goal/views/phrases.ts";
import { Refusal } from "../../../util/errors.ts";
import { literal } from "../../../util/markdown.ts";
import { count, oneLine } from "../../../util/text.ts";
import type { Change } from "../../chat/change.ts";
import { isAside } from "../../chat/record.ts";
import { warnOfUnmatched } from "../../files/checkpoints.ts";
import { type CommandContext, hasOwnFiles, numberToRemove, type Outcome, requireGoal, turnRuns } from "../command.ts";
import { checkTerms, prepareGoal } from "./prepare.ts";

const MAX_QUEUED_GOALS = 10;

export async function set(context: CommandContext): Promise<Outcome> {
  refuseIfBusy(context.chat.record.goal, turnRuns(context));
  return { type: "set", goal: await prepareGoal(context), turnRuns: turnRuns(context) };
}

export async function clear({ chat, session }: CommandContext): Promise<Outcome> {
  requireGoal(chat);
  if (!isAside(chat.record.turn)) await session.runner.interrupt();
  const pids = (await session.runningProcesses()).map(({ pid }) => pid);
  return (change) => {
    const { record } = change;
    const queued = record.nextGoals.splice(0).length;
    const notes = [
      ...(queued > 0 ? [`Dropped ${count(queued, "queued goal")} too.`] : []),
      ...describeLeftRunning(pids),
    ];
    if (!isAside(record.turn)) change.dropTurn();
    change.apply({ type: "clear", note: notes.map((note) => `\n${note}`).join("") });
  };
}

export async function edit(context: CommandContext): Promise<Outcome> {
  const { chat, argument, suffix } = context;
  if (!argument && !suffix) throw new Refusal("Say what to change, as in /goal edit verify: npm test passes");
  if (!isUnfinished(chat.record.goal)) {
    throw new Refusal('There is no goal to edit. For a new goal that starts with "edit", send /goal objective: edit …');
  }
  const contract = parseContract(argument);
  const off = chat.record.checkpoints?.off;
  if (off && contract.protect.length > 0) throw new Refusal(`protect: needs checkpoints. ${off}`);
  await checkTerms(context, contract);
  const warning = await warnOfUnmatched(chat, chat.record.checkpoints?.baseline, contract);
  return (change) => {
    change.apply({ type: "edit", contract });
    if (warning) change.post(warning);
  };
}

export function extend({ chat, argument }: CommandContext): Outcome {
  if (!argument) throw new Refusal("Say by how much, as in /goal extend 200k, 10 turns, 1h or $2.");
  return { type: "extend", by: parseExtension(argument, chat.record.goal?.contract.limits.timeMs !== undefined) };
}

export async function next(context: CommandContext): Promise<Outcome> {
  const { chat, argument, entry } = context;
  if (/^(list|show)?$/i.test(argument) && !hasOwnFiles(entry)) {
    const lines = chat.record.nextGoals.map(
      ({ contract }, index) => `Next ${index + 1}: ${literal(oneLine(contract.objective, 200))}`,
    );
    return lines.join("\n") || "No goal is queued. Queue one with /goal next followed by its text.";
  }
  if (/^clear$/i.test(argument)) {
    return (change) => change.post(`Dropped ${count(change.record.nextGoals.splice(0).length, "queued goal")}.`);
  }
  const number = numberToRemove(argument, "/goal next");
  if (number !== undefined) return (change) => unqueue(change, number);
  const goal = await prepareGoal(context);
  return (change) => {
    const { nextGoals } = change.record;
    if (!isUnfinished(change.record.goal)) return change.apply({ type: "set", goal, turnRuns: turnRuns(context) });
    if (nextGoals.length >= MAX_QUEUED_GOALS) {
      throw new Refusal(`${MAX_QUEUED_GOALS} goals are queued already. Empty the queue with /goal next clear.`);
    }
    nextGoals.push(goal);
    change.post(
      `Queued (${nextGoals.length} waiting), to start when this goal completes: ${literal(oneLine(goal.contract.objective, 200))}`,
    );
  };
}

function unqueue(change: Change, number: number): void {
  const [removed] = number > 0 ? change.record.nextGoals.splice(number - 1, 1) : [];
  if (!removed) throw new Refusal(`There is no queued goal ${number}. See the numbers with /goal next.`);
  change.post(`Dropped from the queue: ${literal(oneLine(removed.contract.objective, 200))}`);
}
