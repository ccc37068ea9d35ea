import { someOf } from "../goal/views/phrases.ts";
import { Refusal } from "../util/errors.ts";
import { type Command, refuseWhileWorking, requireGoal } from "./command.ts";

export const accept: Command = {
  name: "accept",
  description: "Protect your own version of a protected file",
  usage: [["/accept", "protect your own version of a protected file, and go on"]],
  async run(context) {
    const { chat, signal, runsLong } = context;
    const { contract, status } = requireGoal(chat);
    refuseWhileWorking(context, "take your version");
    if (contract.protect.length === 0 || status === "complete") {
      throw new Refusal("No file is protected now, so there is nothing to accept.");
    }
    runsLong();
    const files = await chat.checkpoints.protection.acceptUsersEdits(signal);
    if (files?.length === 0) throw new Refusal("You have changed no protected file, so there is nothing to accept.");
    return (edit) => {
      const accepted = files ? `Your version is now the protected one: ${someOf(files)}.` : undefined;
      edit.post(accepted ?? "The protected files must now stay as they are at this moment.", {
        tone: status === "paused" ? "info" : "alert",
      });
      if (edit.record.goal?.status === "paused") edit.apply({ type: "resume" });
    };
  },
};
