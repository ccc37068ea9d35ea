import { offer } from "../../chat/buttons.ts";
import { isAside } from "../../chat/record.ts";
import { parseExtension } from "../../goal/amounts.ts";
import { parseContract } from "../../goal/contract/index.ts";
import { isLoneTerm } from "../../goal/contract/spoken.ts";
import { type Goal, isLive, isUnfinished } from "../../goal/goal.ts";
import { refuseIfBusy } from "../../goal/rules/controls.ts";
import { describeLeftRunning, title } from "../../goal/views/phrases.ts";
import { Refusal } from "../../util/errors.ts";
import { type CommandContext, type Outcome, requireGoal, turnRuns } from "../command.ts";
import { setInPlace } from "./move.ts";
import { checkTerms, prepareGoal } from "./prepare.ts";

export async function set(context: CommandContext): Promise<Outcome> {
  const { goal } = context.chat.record;
  if (context.entry.isFromForm && goal && isUnfinished(goal)) return askFirst(context, goal);
  refuseIfBusy(goal, turnRuns(context));
  if (context.entry.place) return setInPlace(context, context.entry.place);
  return { type: "set", goal: await prepareGoal(context), turnRuns: turnRuns(context) };
}

/** The form has closed, so a button keeps what was typed into it. */
function askFirst({ entry, argument }: CommandContext, goal: Goal): Outcome {
  const [state, label, command] = isLive(goal)
    ? ["running", "Queue the new goal", `/goal next ${argument}`]
    : ["unfinished", "Replace it", entry.text];
  const text = `The new goal has not started, because this one is ${state}: ${title(goal)}`;
  return (edit) => edit.post(text, { buttons: [offer(edit, label, command, true)] });
}

export async function clear({ chat }: CommandContext): Promise<Outcome> {
  requireGoal(chat);
  if (!isAside(chat.record.turn)) await chat.endJob();
  const [leftRunning] = describeLeftRunning((await chat.folder.runningProcesses()).map(({ pid }) => pid));
  return (edit) => {
    if (!isAside(edit.record.turn)) edit.dropTurn();
    edit.apply({ type: "clear", note: leftRunning && `\n${leftRunning}` });
  };
}

export async function editTerms(context: CommandContext): Promise<Outcome> {
  const { chat, argument, suffix } = context;
  if (!argument && !suffix) throw new Refusal("Say what to change, as in /goal edit verify: npm test passes");
  if (!isUnfinished(chat.record.goal)) {
    throw new Refusal('There is no goal to edit. For a new goal that starts with "edit", send /goal objective: edit …');
  }
  const contract = parseContract(argument);
  if (isLoneTerm(contract.objective) && !/^objective:/i.test(argument))
    throw new Refusal(
      "That reads as a limit or a gate, and would replace the objective. Name its field, as in /goal edit turns: 5 or /goal edit gate: npm test. For a new objective, start with objective:",
    );
  const off = chat.checkpoints.problem;
  if (off && contract.protect.length > 0) throw new Refusal(`protect: needs checkpoints. ${off}`);
  await checkTerms(context, contract);
  const warning = await chat.checkpoints.warnOfUnmatched(contract);
  return (edit) => {
    edit.apply({ type: "edit", contract });
    if (warning) edit.post(warning);
  };
}

export function extend({ chat, argument }: CommandContext): Outcome {
  if (!argument) throw new Refusal("Say by how much, as in /goal extend 200k, 10 turns, 1h or $2.");
  return { type: "extend", by: parseExtension(argument, chat.record.goal?.contract.limits.timeMs !== undefined) };
}
