import { parseExtension } from "../../../goal/amounts.ts";
import { parseContract } from "../../../goal/contract.ts";
import { isUnfinished } from "../../../goal/goal.ts";
import { refuseIfBusy } from "../../../goal/rules/controls.ts";
import { Refusal } from "../../../util/errors.ts";
import { literal } from "../../../util/markdown.ts";
import { count, oneLine } from "../../../util/text.ts";
import { warnOfUnmatched } from "../../files/checkpoints.ts";
import { type CommandContext, type Outcome, requireGoal, turnRuns } from "../command.ts";
import { checkTerms, prepareGoal } from "./prepare.ts";

const MAX_QUEUED_GOALS = 10;

export async function set(context: CommandContext): Promise<Outcome> {
  refuseIfBusy(context.chat.record.goal, turnRuns(context));
  return { type: "set", goal: await prepareGoal(context), turnRuns: turnRuns(context) };
}

export async function clear({ chat, session }: CommandContext): Promise<Outcome> {
  requireGoal(chat);
  if (chat.record.turn?.kind !== "user") await session.runner.interrupt();
  return (change) => {
    const { record } = change;
    const queued = record.nextGoals.splice(0).length;
    if (record.turn?.kind !== "user") change.dropTurn();
    change.apply({ type: "clear", note: queued > 0 ? `\nDropped ${count(queued, "queued goal")} too.` : "" });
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

export function extend({ argument }: CommandContext): Outcome {
  if (!argument) throw new Refusal("Say by how much, as in /goal extend 200k, 10 turns, 1h or $2.");
  return { type: "extend", by: parseExtension(argument) };
}

export async function next(context: CommandContext): Promise<Outcome> {
  const { chat, argument, entry } = context;
  if (!argument && !entry.attachments?.length) {
    const lines = chat.record.nextGoals.map(
      ({ contract }, index) => `Next ${index + 1}: ${literal(oneLine(contract.objective, 200))}`,
    );
    return lines.join("\n") || "No goal is queued. Queue one with /goal next followed by its text.";
  }
  if (/^clear$/i.test(argument)) {
    return (change) => change.post(`Dropped ${count(change.record.nextGoals.splice(0).length, "queued goal")}.`);
  }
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
