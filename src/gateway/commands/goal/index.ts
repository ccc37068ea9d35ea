import { looksLikeAmount } from "../../../goal/amounts.ts";
import { Refusal } from "../../../util/errors.ts";
import { nearest } from "../../../util/text.ts";
import type { Command, CommandContext, Outcome } from "../command.ts";
import { clear, edit, extend, next, set } from "./change.ts";
import { draft } from "./draft.ts";
import { gate, isGateAction } from "./gate.ts";
import { log, show, status } from "./read.ts";
import { isWaitTarget, wait } from "./wait.ts";

interface Verb {
  run(context: CommandContext): Outcome | Promise<Outcome>;
  /** Whether the text after the verb is its argument. If it is not, the whole is an objective. */
  takes?(rest: string): boolean;
}

const anything = (): boolean => true;

const verbs = new Map<string, Verb>([
  ["status", { run: status }],
  ["show", { run: show }],
  ["draft", { run: draft, takes: anything }],
  ["pause", { run: () => ({ type: "pause" }) }],
  ["resume", { run: () => ({ type: "resume" }) }],
  ["clear", { run: clear }],
  ["edit", { run: edit, takes: anything }],
  ["extend", { run: extend, takes: looksLikeAmount }],
  ["gate", { run: gate, takes: isGateAction }],
  ["wait", { run: wait, takes: isWaitTarget }],
  ["unwait", { run: () => ({ type: "unwait" }) }],
  ["next", { run: next, takes: anything }],
  ["log", { run: log }],
]);

/** Words that people take for verbs, and that nobody means as a whole objective. */
const MISTAKEN_VERBS = new Map([
  ...["stop", "cancel", "abort", "kill", "end"].map((word) => [word, "/stop"] as const),
  ...["continue", "start", "go", "unpause", "retry"].map((word) => [word, "/goal resume"] as const),
  ...["delete", "remove", "reset", "off", "done"].map((word) => [word, "/goal clear"] as const),
  ...["help", "?"].map((word) => [word, "/help"] as const),
  ["list", "/goals"],
  ["diff", "/diff"],
  ["undo", "/undo"],
]);

export const goal: Command = {
  name: "goal",
  description: "Set a goal, or see and steer the current one",
  argument: {
    description: "What you want done, or a verb such as status, pause or draft",
    suggestions: [...verbs.keys()].flatMap((verb) =>
      verb === "gate" ? ["gate add", "gate list", "gate remove", "gate clear"] : [verb],
    ),
  },
  acceptsFile: true,
  form: {
    title: "New goal",
    fields: [
      {
        label: "Objective",
        prefix: "objective: ",
        placeholder: "Make the tests pass",
        required: true,
        multiline: true,
      },
      { label: "How to verify it", prefix: "verify: ", placeholder: "Every test in test/ passes" },
      { label: "Constraints", prefix: "constraints: ", placeholder: "Keep the public API as it is" },
      { label: "Gate: a command that must exit 0", prefix: "gate: ", placeholder: "npm test" },
      { label: "Token budget", prefix: "budget: ", placeholder: "500k" },
    ],
  },
  usage: [
    ["/goal <text>", "set a goal and start on it"],
    ["/goal:500k <text>", "the same, with a token budget"],
    ["/goal draft <text>", "have the contract written for you"],
    ["/goal status|show|log", "progress, the whole contract, the turns"],
    ["/goal pause|resume|clear", "hold it, go on, drop it"],
    ["/goal edit <text>", "change the objective or named fields"],
    ["/goal extend <amount>", "raise a limit: 200k, 10 turns, 1h, $2"],
    ["/goal gate add|list|remove|clear", "commands that must pass"],
    ["/goal wait <pid or time>", "park it; /goal unwait releases it"],
    ["/goal next [text]", "queue the next goal, or list the queue"],
  ],
  run(context) {
    const { argument, entry, suffix } = context;
    if (!argument && !entry.attachments?.length && suffix === undefined) return status(context);
    const [, first = "", rest = ""] = /^(\S*)\s*([\s\S]*)$/.exec(argument) ?? [];
    const word = first.toLowerCase();
    const verb = verbs.get(word);
    if (verb && (!rest || verb.takes?.(rest))) return verb.run({ ...context, argument: rest });
    const meant = rest ? undefined : nearMiss(word);
    if (meant)
      throw new Refusal(`Did you mean ${meant}? For a goal with that one word, send /goal objective: ${first}`);
    return set(context);
  },
};

function nearMiss(typed: string): string | undefined {
  const word = typed.replace(/^-+|(?<=.)[.!?]+$/g, "");
  const names = [...verbs.keys()];
  const verb =
    nearest(word, names, word.length > 5 ? 2 : 1) ?? names.find((name) => word.length > 2 && name.startsWith(word));
  return MISTAKEN_VERBS.get(word) ?? (verb && `/goal ${verb}`);
}
