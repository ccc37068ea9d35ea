import { refuseIfBusy } from "../goal/rules/controls.ts";
import { Refusal } from "../util/errors.ts";
import { type Command, turnRuns } from "./command.ts";
import { prepareGoal } from "./goal/prepare.ts";

export const prove: Command = {
  name: "prove",
  description: "Make a goal of what the agent changed for your messages",
  argument: { description: "Terms such as gate: npm test, or another objective", suggestions: [] },
  usage: [["/prove [terms]", "make a goal of what the agent changed for your messages"]],
  holdsUpOthers: true,
  async run(context) {
    const { chat, signal } = context;
    refuseIfBusy(chat.record.goal, turnRuns(context));
    const { messageWork } = chat.record;
    if (!messageWork || !(await chat.checkpoints.messageWork(signal)))
      throw new Refusal("No message has changed a file outside a goal. Set a goal with /goal <what you want done>.");
    const goal = await prepareGoal(context, messageWork.texts.join("\n\n"));
    await chat.checkpoints.startAt(messageWork.turnId, signal);
    return (edit) => {
      edit.apply({ type: "set", goal, turnRuns: turnRuns(context), begunAt: messageWork.startedAt });
      edit.record.checkpoints = { baseline: messageWork.snapshot };
    };
  },
};
