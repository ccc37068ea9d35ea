import { listSubgoals } from "../../goal/views/contract.ts";
import { Refusal } from "../../util/errors.ts";
import { type Command, requireGoal } from "./command.ts";

export const subgoal: Command = {
  name: "subgoal",
  description: "Add a criterion to the running goal",
  argument: { description: "The criterion, or: remove <n>, clear", suggestions: ["remove", "clear"] },
  usage: [["/subgoal [<text> | remove <n> | clear]", "list, add or drop extra criteria"]],
  run({ chat, argument }) {
    if (/^(list)?$/i.test(argument)) {
      return (
        listSubgoals(requireGoal(chat)).join("\n") ||
        "This goal has no subgoals. Add one with /subgoal followed by its text."
      );
    }
    if (/^clear$/i.test(argument)) return { type: "clear_subgoals" };
    if (/^remove$/i.test(argument)) throw new Refusal("Say which one, as in /subgoal remove 2.");
    const number = /^remove\s+#?(-?\d+)$/i.exec(argument)?.[1];
    return number ? { type: "remove_subgoal", number: Number(number) } : { type: "add_subgoal", text: argument };
  },
};
