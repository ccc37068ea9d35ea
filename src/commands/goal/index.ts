import { hasOwnFiles } from "../arguments.ts";
import { afterGoalIsSet, type Command, type CommandContext, type Outcome } from "../command.ts";
import { clear, editTerms, extend, set } from "./change.ts";
import { draft } from "./draft.ts";
import { gate } from "./gate.ts";
import { next } from "./next.ts";
import { log, show, status } from "./read.ts";
import { chooseVerb, VERBS, type Verb } from "./verbs.ts";
import { wait } from "./wait.ts";

const actions: Record<Verb | "set", (context: CommandContext) => Outcome | Promise<Outcome>> = {
  set,
  status,
  show,
  draft,
  pause: () => ({ type: "pause" }),
  resume: () => ({ type: "resume" }),
  clear,
  edit: editTerms,
  extend,
  gate,
  wait,
  unwait: () => ({ type: "unwait" }),
  next,
  log,
};

/** These verbs do not steer a goal, so they need not wait for a draft to finish. */
const AT_ONCE: readonly string[] = ["set", "draft", "status", "show", "log"];

export const goal: Command = {
  name: "goal",
  description: "Set a goal, or see and steer the current one",
  argument: {
    description: "What you want done, or a verb such as status, pause or draft",
    suggestions: VERBS.flatMap((verb) =>
      verb === "gate" ? ["gate add", "gate list", "gate timeout", "gate remove", "gate clear"] : [verb],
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
    ["/goal gate add|list|timeout|remove|clear", "commands that must pass"],
    ["/goal wait <pid or time>", "park it; /goal unwait releases it"],
    ["/goal next [text]", "queue the next goal, or list the queue"],
  ],
  async run(context) {
    const { verb, argument } = chooseVerb({ ...context, hasFiles: hasOwnFiles(context.entry) });
    if (!AT_ONCE.includes(verb)) await afterGoalIsSet(context);
    return actions[verb]({ ...context, argument });
  },
};
