import type { ChatRecord } from "../chat/record.ts";
import { repositoryAt } from "../forge/state.ts";
import { changeDefaults, parseDefaults } from "../goal/contract/defaults.ts";
import { takeNotes, withNotes } from "../goal/contract/notes.ts";
import { isUnfinished } from "../goal/goal.ts";
import type { Defaults } from "../goal/terms.ts";
import { describeGate, SHIPS_ITSELF } from "../goal/views/contract.ts";
import { skipDamaged } from "../store/store.ts";
import { code, fenced } from "../util/markdown.ts";
import type { Command } from "./command.ts";
import { listNotes, noteCommand } from "./notes.ts";

const EXAMPLE = fenced("/project\nsetup: npm ci\ngate: npm test\nprotect: test/**\nship: auto\nnote: no semicolons");
const NO_REPOSITORY =
  "⚠ This chat has no repository in this folder, so nothing is shipped. Send /repo with its address, and set ship: auto in the folder that it opens.";

export const project: Command = {
  name: "project",
  description: "Show or set the terms of every goal in this folder",
  argument: {
    description: "setup:, gate:, protect:, ship: and note: lines, or clear",
    suggestions: ["ship: auto", "clear"],
  },
  usage: [
    ["/project [<lines> | clear]", "setup:, gate: and protect: for every goal in this folder"],
    ["/project ship: auto|manual", "open each goal's pull request by itself, or wait for /ship"],
    ["/project note: <text>", "teach every later goal something; /project remove note <n> takes it back"],
  ],
  async run(context) {
    const { chat, argument } = context;
    const aboutNotes = noteCommand(context);
    if (aboutNotes) return aboutNotes;
    const notes = await chat.notes.read();
    const folder = code(chat.folder.path);
    if (/^clear$/i.test(argument)) {
      await chat.defaults.write(undefined);
      const kept = notes.length > 0 ? ["The notes stay, until /project clear notes."] : [];
      return [`Dropped the defaults for ${folder}.`, ...kept, ...unaffectedIn(chat.record, undefined)].join("\n");
    }
    const describe = (defaults: Defaults): string[] => [
      ...listTerms(defaults),
      ...(defaults.ship && !repositoryAt(chat.record, chat.folder.path) ? [NO_REPOSITORY] : []),
    ];
    const stored = await chat.defaults.read().catch(skipDamaged);
    if (/^(show|list)?$/i.test(argument)) {
      return stored || notes.length > 0
        ? [`Every goal in ${folder} gets:`, ...(stored ? describe(stored) : []), ...listNotes(notes)].join("\n")
        : `${folder} has no defaults. Set some like this:\n${EXAMPLE}`;
    }
    const { notes: more, rest } = takeNotes(argument);
    const written = parseDefaults(rest);
    const all = more.length > 0 ? await chat.notes.change((saved) => withNotes(saved, more)) : notes;
    if (rest.trim() === "")
      return ["Saved. From their next turn on, the agent and the judge get:", ...listNotes(all)].join("\n");
    const defaults = changeDefaults(stored, written);
    await chat.defaults.write(defaults);
    return [
      ...(defaults
        ? [`Saved. Every new goal in ${folder} gets:`, ...describe(defaults)]
        : [`Saved. ${folder} has no defaults.`]),
      ...listNotes(all),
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
