import type { ChatRecord } from "../chat/record.ts";
import { repositoryAt } from "../forge/state.ts";
import { changeDefaults, parseDefaults } from "../goal/contract/defaults.ts";
import { isUnfinished } from "../goal/goal.ts";
import type { Defaults } from "../goal/terms.ts";
import { describeGate, SHIPS_ITSELF } from "../goal/views/contract.ts";
import { skipDamaged } from "../store/store.ts";
import { code, fenced } from "../util/markdown.ts";
import type { Command } from "./command.ts";

const EXAMPLE = fenced("/project\nsetup: npm ci\ngate: npm test\nprotect: test/**\nship: auto");
const NO_REPOSITORY =
  "⚠ This chat has no repository in this folder, so nothing is shipped. Send /repo with its address, and set ship: auto in the folder that it opens.";

export const project: Command = {
  name: "project",
  description: "Show or set the terms of every goal in this folder",
  argument: { description: "setup:, gate:, protect: and ship: lines, or clear", suggestions: ["ship: auto", "clear"] },
  usage: [
    ["/project [<lines> | clear]", "setup:, gate: and protect: for every goal in this folder"],
    ["/project ship: auto|manual", "open each goal's pull request by itself, or wait for /ship"],
  ],
  async run({ chat, argument }) {
    const folder = code(chat.folder.path);
    if (/^clear$/i.test(argument)) {
      await chat.defaults.write(undefined);
      return [`Dropped the defaults for ${folder}.`, ...unaffectedIn(chat.record, undefined)].join("\n");
    }
    const describe = (defaults: Defaults): string[] => [
      ...listTerms(defaults),
      ...(defaults.ship && !repositoryAt(chat.record, chat.folder.path) ? [NO_REPOSITORY] : []),
    ];
    const stored = await chat.defaults.read().catch(skipDamaged);
    if (/^(show|list)?$/i.test(argument)) {
      return stored
        ? [`Every goal in ${folder} gets:`, ...describe(stored)].join("\n")
        : `${folder} has no defaults. Set some like this:\n${EXAMPLE}`;
    }
    const written = parseDefaults(argument);
    const defaults = changeDefaults(stored, written);
    await chat.defaults.write(defaults);
    return [
      ...(defaults
        ? [`Saved. Every new goal in ${folder} gets:`, ...describe(defaults)]
        : [`Saved. ${folder} has no defaults.`]),
      ...(written.shipping === "manual" ? ["A new goal is pushed only after /ship."] : []),
      ...unaffectedIn(chat.record, defaults),
    ].join("\n");
  },
};

function listTerms({ setup, gates, protect, ship }: Defaults): string[] {
  return [
    ...(setup ? [`Set-up: ${describeGate(setup)}`] : []),
    ...gates.map((gate) => `Gate: ${describeGate(gate)}`),
    ...(protect.length > 0 ? [`Protect: ${protect.map(code).join(", ")}`] : []),
    ...(ship ? [SHIPS_ITSELF] : []),
  ];
}

/** A push cannot be taken back, so a goal that will still ship itself is named as such. */
function unaffectedIn({ goal, nextGoals }: ChatRecord, defaults: Defaults | undefined): string[] {
  const current = isUnfinished(goal) ? goal : undefined;
  const stillShips = !defaults?.ship && [current, ...nextGoals].some((each) => each?.contract.ship);
  return [
    ...(current ? ["The current goal keeps the terms that it has."] : []),
    ...(stillShips ? ["⚠ A goal that was set or queued with ship: auto still ships itself."] : []),
  ];
}
