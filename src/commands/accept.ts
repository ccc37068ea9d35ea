import { protectedFiles } from "../goal/protect.ts";
import { doubtsId } from "../goal/sequel.ts";
import { someOf } from "../goal/views/phrases.ts";
import { Refusal } from "../util/errors.ts";
import { type Command, refuseWhileWorking, requireGoal } from "./command.ts";
import { acceptDoubts } from "./doubts.ts";

export const accept: Command = {
  name: "accept",
  description: "Accept a doubtful result, or your own changes",
  usage: [["/accept", "accept a doubtful result, or let the goal build on your own changes"]],
  async run(context) {
    const { chat, signal, runsLong } = context;
    const { contract, status } = requireGoal(chat);
    const doubts = doubtsId(chat.record.goal);
    if (doubts) return acceptDoubts(context, doubts);
    refuseWhileWorking(context, "take your version");
    if (status === "complete") throw new Refusal("The goal is complete, so there is nothing to accept.");
    runsLong();
    const files = await chat.checkpoints.protection.acceptUsersEdits(signal);
    const kind = contract.protect.length > 0 ? "protected file, nor any other" : "file during the goal";
    if (files?.length === 0) throw new Refusal(`You have changed no ${kind}, so there is nothing to accept.`);
    const isProtected =
      files &&
      protectedFiles(
        files.map((path) => ({ path })),
        contract,
      ).length > 0;
    return (edit) => {
      const what = isProtected ? "Your version is now the protected one" : "The goal now builds on your version of";
      const accepted = files && `${what}: ${someOf(files)}.`;
      edit.post(accepted ?? "The protected files must now stay as they are at this moment.", {
        tone: status === "paused" ? "info" : "alert",
      });
      if (edit.record.goal?.status === "paused") edit.apply({ type: "resume" });
    };
  },
};
