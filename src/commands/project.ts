import type { ChatRecord } from "../chat/record.ts";
import { repositoryAt } from "../forge/state.ts";
import { changeDefaults, parseDefaults } from "../goal/contract/defaults.ts";
import { takeNotes, withNotes } from "../goal/contract/notes.ts";
import { isUnfinished } from "../goal/goal.ts";
import type { Defaults } from "../goal/terms.ts";
import { describeGate, SHIPS_ITSELF } from "../goal/views/contract.ts";
import { listSurvey } from "../project/wording.ts";
import { skipDamaged } from "../store/store.ts";
import { code, fenced } from "../util/markdown.ts";
import type { Command } from "./command.ts";
import type { Controls } from "./controls.ts";
import { listNotes, noteCommand } from "./notes.ts";

const EXAMPLE = fenced("/project\nsetup: npm ci\ngate: npm test\nprotect: test/**\nship: auto\nnote: no semicolons");
const NO_REPOSITORY =
  "⚠ This chat has no repository in this folder, so nothing is shipped. Send /repo with its address, and set ship: auto in the folder that it opens.";

const CHECKS_ARE_OFF = "I find and install nothing here by myself, until /project checks on.";

export const project: Command = {
  name: "project",
  description: "Show or set the terms of every goal in this folder",
  argument: {
    description: "setup:, gate:, protect:, ship: and note: lines, or clear",
    suggestions: ["ship: auto", "checks off", "clear"],
  },
  usage: [
    ["/project [<lines> | clear]", "setup:, gate: and protect: for every goal in this folder"],
    ["/project checks on|off", "find the project's install and checks anew, or drop them"],
    ["/project ship: auto|manual", "open each goal's pull request by itself, or wait for /ship"],
    ["/project note: <text>", "teach every later goal something; /project remove note <n> takes it back"],
  ],
  async run(context) {
    const { chat, argument } = context;
    const aboutNotes = noteCommand(context);
    if (aboutNotes) return aboutNotes;
    const notes = await chat.notes.read();
    const folder = code(chat.folder.path);
    const [, state] = /^checks:?\s+(on|off)[.!]?$/i.exec(argument) ?? [];
    if (state) return turnChecks(chat, state.toLowerCase() === "on" ? "on" : "off");
    const survey = await chat.checks.read();
    if (/^clear$/i.test(argument)) {
      await chat.defaults.write(undefined);
      // The found checks are terms like any other. Where none are known, there is nothing to drop.
      const hasFound = survey !== undefined || chat.checks.areBeingTried;
      if (hasFound) await chat.checks.turn("off");
      const kept = notes.length > 0 ? ["The notes stay, until /project clear notes."] : [];
      return [
        `Dropped the defaults for ${folder}.`,
        ...(hasFound ? [CHECKS_ARE_OFF] : []),
        ...kept,
        ...unaffectedIn(chat.record, undefined),
      ].join("\n");
    }
    const describe = (defaults: Defaults): string[] => [
      ...listTerms(defaults),
      ...(defaults.ship && !repositoryAt(chat.record, chat.folder.path) ? [NO_REPOSITORY] : []),
    ];
    const stored = await chat.defaults.read().catch(skipDamaged);
    if (/^(show|list|checks)?$/i.test(argument)) {
      const own = [...(stored ? describe(stored) : []), ...listNotes(notes)];
      const isOff = await chat.checks.areOff();
      const found = survey && !isOff && !stored?.gates.length ? listSurvey(survey) : [];
      const lines = [
        ...(own.length > 0 ? [`Every goal in ${folder} gets:`, ...own] : []),
        ...(found.length > 0 ? [`Found in ${folder}, for every goal without a gate:`, ...found] : []),
      ];
      const shown = lines.length > 0 ? lines : [`${folder} has no defaults. Set some like this:\n${EXAMPLE}`];
      return [...shown, ...(isOff ? [CHECKS_ARE_OFF] : [])].join("\n");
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
      ...(survey && written.gates.length > 0 ? ["Your gates take the place of the checks that I found."] : []),
      ...(written.shipping === "manual" ? ["A new goal is pushed only after /ship."] : []),
      ...unaffectedIn(chat.record, defaults),
    ].join("\n");
  },
};

async function turnChecks(chat: Controls, state: "on" | "off"): Promise<string> {
  await chat.checks.turn(state);
  const hasGates = Boolean((await chat.defaults.read().catch(skipDamaged))?.gates.length);
  const reply = {
    on: hasGates
      ? "The next goal installs what is missing. Your own /project gates stay in place of the checks that I would find."
      : "The next goal without a gate finds the project's checks anew, and tries them.",
    off: `Dropped the checks that I find. ${CHECKS_ARE_OFF}`,
  }[state];
  const hasThem = state === "off" && isUnfinished(chat.record.goal) && chat.record.goal?.equipped;
  return hasThem ? `${reply}\nThe current goal keeps its gates, until /goal gate clear.` : reply;
}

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
