import { isKnownProgram, parseGate, parseTimeout } from "../../goal/gate-syntax.ts";
import { listGates } from "../../goal/views/contract.ts";
import { Refusal } from "../../util/errors.ts";
import { nearest } from "../../util/text.ts";
import { type CommandContext, type Outcome, requireGoal } from "../command.ts";

const ACTIONS = ["add", "list", "remove", "clear"];

/** A typo or a missing `add` counts, so that `/goal gate ad npm test` gets a hint and does not become a goal. */
export function isGateAction(rest: string): boolean {
  const [word = "", ...others] = rest.toLowerCase().split(/\s+/);
  if (word === "and") return false;
  if (word === "timeout") return others.length <= 2 && /^(\d|$)/.test(others[0] ?? "");
  if (others.length === 0 || isKnownProgram(word)) return true;
  return nearest(word, ACTIONS, 1) !== undefined || ["rm", "delete"].includes(word);
}

export function gate({ chat, argument }: CommandContext): Outcome {
  const [, word = "", rest = ""] = /^(\S*)\s*([\s\S]*)$/.exec(argument) ?? [];
  const action = word.toLowerCase() || "list";
  if (action === "add") return { type: "add_gate", gate: parseGate(rest) };
  if (action === "timeout" && rest) return { type: "raise_timeouts", timeoutMs: parseTimeout(rest) };
  if (action === "remove" && /^#?\d+$/.test(rest))
    return { type: "remove_gate", number: Number(rest.replace("#", "")) };
  if (action === "clear" && !rest) return { type: "clear_gates" };
  if (action === "list" && !rest) {
    return listGates(requireGoal(chat)).join("\n") || "This goal has no gates. Add one, as in /goal gate add npm test";
  }
  throw new Refusal(
    "Send /goal gate add <command>, /goal gate list, /goal gate timeout 20m, /goal gate remove <n> or /goal gate clear.",
  );
}
