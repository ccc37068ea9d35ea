import { parseDefaults } from "../goal/contract/defaults.ts";
import { isUnfinished } from "../goal/goal.ts";
import type { Defaults } from "../goal/terms.ts";
import { describeGate } from "../goal/views/contract.ts";
import { skipDamaged } from "../store/store.ts";
import { code, fenced } from "../util/markdown.ts";
import type { Command } from "./command.ts";

const EXAMPLE = fenced("/project\nsetup: npm ci\ngate: npm test\nprotect: test/**");

export const project: Command = {
  name: "project",
  description: "Show or set the terms of every goal in this folder",
  argument: { description: "setup:, gate: and protect: lines, or clear", suggestions: ["clear"] },
  usage: [["/project [<lines> | clear]", "setup:, gate: and protect: for every goal in this folder"]],
  async run({ chat, argument }) {
    const folder = code(chat.folder.path);
    const unaffected = isUnfinished(chat.record.goal) ? "\nThe current goal keeps the terms that it has." : "";
    if (/^clear$/i.test(argument)) {
      await chat.defaults.write(undefined);
      return `Dropped the defaults for ${folder}.${unaffected}`;
    }
    const stored = await chat.defaults.read().catch(skipDamaged);
    if (/^(show|list)?$/i.test(argument)) {
      return stored
        ? `Every goal in ${folder} gets:\n${describe(stored)}`
        : `${folder} has no defaults. Set some like this:\n${EXAMPLE}`;
    }
    // As with /goal edit, a kind of line that is named replaces the old lines of that kind, and other kinds stay.
    const { setup = stored?.setup, gates, protect } = parseDefaults(argument);
    const defaults = {
      setup,
      gates: gates.length > 0 ? gates : (stored?.gates ?? []),
      protect: protect.length > 0 ? protect : (stored?.protect ?? []),
    };
    await chat.defaults.write(defaults);
    return `Saved. Every new goal in ${folder} gets:\n${describe(defaults)}${unaffected}`;
  },
};

function describe({ setup, gates, protect }: Defaults): string {
  return [
    ...(setup ? [`Set-up: ${describeGate(setup)}`] : []),
    ...gates.map((gate) => `Gate: ${describeGate(gate)}`),
    ...(protect.length > 0 ? [`Protect: ${protect.map(code).join(", ")}`] : []),
  ].join("\n");
}
