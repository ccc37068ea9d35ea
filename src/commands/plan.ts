import { button } from "../chat/buttons.ts";
import { isPlanning } from "../goal/plan.ts";
import { refuseIfBusy } from "../goal/rules/controls.ts";
import { title } from "../goal/views/phrases.ts";
import { listSteps } from "../goal/views/plan.ts";
import { answersToProposal, describeProposal } from "../goal/views/proposal.ts";
import { hasOwnFiles } from "./arguments.ts";
import { type Command, type CommandContext, type Outcome, turnRuns } from "./command.ts";
import { prepareGoal } from "./goal/prepare.ts";

export const plan: Command = {
  name: "plan",
  description: "Do a big job in steps, each checked and committed on its own",
  argument: { description: "What you want done", suggestions: [] },
  acceptsFile: true,
  usage: [["/plan [text]", "have a big job split into steps, or show the steps"]],
  async run(context) {
    const { chat, argument, entry } = context;
    if (/^(show|status|list)?$/i.test(argument) && !hasOwnFiles(entry)) return show(context);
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
