import { button } from "../chat/buttons.ts";
import { isUnfinished } from "../goal/goal.ts";
import { isPlanning } from "../goal/plan.ts";
import { refuseIfBusy } from "../goal/rules/controls.ts";
import { title } from "../goal/views/phrases.ts";
import { listSteps } from "../goal/views/plan.ts";
import { answersToProposal, describeProposal } from "../goal/views/proposal.ts";
import { Refusal } from "../util/errors.ts";
import { hasOwnFiles } from "./arguments.ts";
import { type Command, type CommandContext, type Outcome, turnRuns } from "./command.ts";
import { goal as goalCommand } from "./goal/index.ts";
import { prepareGoal } from "./goal/prepare.ts";
import { chooseVerb } from "./goal/verbs.ts";

export const plan: Command = {
  name: "plan",
  description: "Do a big job in steps, each checked and committed on its own",
  argument: { description: "What you want done", suggestions: [] },
  acceptsFile: true,
  usage: [["/plan [text]", "have a big job split into steps, or show the steps"]],
  async run(context) {
    const { chat, argument, entry } = context;
    if (/^(show|status|list)?$/i.test(argument) && !hasOwnFiles(entry)) return show(context);
    const { verb } = chooseVerb({ ...context, hasFiles: hasOwnFiles(entry) });
    // An objective may well begin with "draft", "next" or, where there is nothing to edit, "edit".
    const isObjective = ["set", "draft", "next"].includes(verb) || (verb === "edit" && !isUnfinished(chat.record.goal));
    if (!isObjective) return goalCommand.run(context);
    const { cause, proposal } = chat.record.goal ?? {};
    if (cause === "plan" && proposal && /^[a-z]+[.!]?$/i.test(argument))
      throw new Refusal("The plan waits for your answer. Send /approve to start, or reply and say what to change.");
    refuseIfBusy(chat.record.goal, turnRuns(context));
    const goal = { ...(await prepareGoal(context)), plan: [] };
    const note = "\nThe agent reads the project first, and proposes steps for you to accept.";
    return { type: "set", goal, turnRuns: turnRuns(context), note };
  },
};

function show({ chat: { record } }: CommandContext): Outcome {
  const { goal } = record;
  if (!goal?.plan) return "There is no plan here. Start one with /plan followed by what you want done.";
  const { proposal } = goal;
  if (proposal?.steps) {
    const buttons = answersToProposal(goal, proposal).map(({ label, command }) => button(label, command, goal.id));
    return (edit) => edit.post([...listSteps(goal), ...describeProposal(goal, proposal)].join("\n"), { buttons });
  }
  const steps = isPlanning(goal) ? ["The agent has proposed no steps yet."] : listSteps(goal);
  return [`Plan (${goal.status}): ${title(goal)}`, ...steps].join("\n");
}
