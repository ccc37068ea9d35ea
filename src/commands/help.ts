import { NEW_GOAL_BUTTON } from "../chat/buttons.ts";
import { code, fenced } from "../util/markdown.ts";
import type { Lookup } from "./command.ts";

const EXAMPLE = fenced("/goal Make the tests pass\ngate: npm test\nprotect: test/**\nbudget: 500k");

export const help: Lookup = {
  name: "help",
  description: "List the commands",
  usage: [["/help", "this list"]],
  isLookup: true,
  run({ commands }) {
    const lines = commands.flatMap(({ usage }) => usage.map(([form, effect]) => `${code(form)} — ${effect}`));
    const text = `${lines.join("\n")}\n\nAny other message goes to the agent. A goal can carry its terms:\n${EXAMPLE}`;
    return (edit) => edit.post(text, { buttons: [NEW_GOAL_BUTTON] });
  },
};

export const start: Lookup = {
  name: "start",
  description: "What this bot does",
  usage: [],
  isLookup: true,
  run() {
    const text = `I work on a goal with a real shell until it is proven done, and buzz you once at the end. Try:\n${EXAMPLE}
Only the first line is needed. /stop ends everything at once, and /help lists the rest.`;
    return (edit) => edit.post(text, { buttons: [NEW_GOAL_BUTTON] });
  },
};
