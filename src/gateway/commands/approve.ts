import { isLive } from "../../goal/goal.ts";
import { Refusal } from "../../util/errors.ts";
import { code } from "../../util/markdown.ts";
import { oneLine } from "../../util/text.ts";
import type { Command } from "./command.ts";

export const approve: Command = {
  name: "approve",
  description: "Allow the command that is waiting",
  argument: { description: "goal: allow this exact command for the rest of the goal", suggestions: ["goal"] },
  usage: [["/approve [goal]", "allow the waiting command once, or for this goal"]],
  run({ session: { approvals }, argument }) {
    const [matched, forGoal, id] = /^(goal|once)?\s*([\da-f]{10})?$/.exec(argument.toLowerCase()) ?? [];
    if (matched === undefined)
      throw new Refusal("Send /approve to allow it once, or /approve goal for the whole goal.");
    const { id: answered } = approvals.find(id);
    return (change) => {
      // The request can run out while this waits for the store.
      const { action, settle } = approvals.find(answered);
      const lasts = forGoal === "goal" && isLive(change.record.goal);
      if (lasts) change.record.allowed = approvals.allowance(action);
      change.post(`Allowed ${lasts ? "for this goal" : "once"}: ${code(oneLine(action, 200))}`);
      change.afterSave.push(() => settle(undefined));
    };
  },
};

export const deny: Command = {
  name: "deny",
  description: "Refuse the command that is waiting",
  usage: [["/deny", "refuse it"]],
  run({ session, argument }) {
    const { action, settle } = session.approvals.find(/^[\da-f]{10}$/.exec(argument)?.[0]);
    return (change) => {
      change.post(`Denied: ${code(oneLine(action, 200))}`);
      change.afterSave.push(() => settle("the user denied it"));
    };
  },
};
