import { button } from "../chat/buttons.ts";
import { isUnfinished } from "../goal/goal.ts";
import { Refusal } from "../util/errors.ts";
import { code } from "../util/markdown.ts";
import { oneLine } from "../util/text.ts";
import { unquoted } from "./arguments.ts";
import type { Command, CommandContext, Outcome } from "./command.ts";
import type { Choice } from "./controls.ts";

const MAX_BUTTONS = 8;

export const model: Command = {
  name: "model",
  description: "Show or switch this chat's model",
  argument: { description: "A model's name or number", suggestions: [] },
  usage: [["/model [name]", "show or switch this chat's model"]],
  run(context) {
    const { models, agents } = context.chat.setup();
    const agent = context.chat.record.agent ?? agents[0]?.name;
    if (agent !== "builtin") throw new Refusal(`This chat uses ${agent}, which picks its own model. See /agent.`);
    return choose(context, "model", models, "GOALPOST_MODELS");
  },
};

export const agent: Command = {
  name: "agent",
  description: "Show or switch the agent that works in this chat",
  argument: { description: "An agent's name or number", suggestions: [] },
  usage: [["/agent [name]", "show or switch the agent that works here"]],
  run: (context) => choose(context, "agent", context.chat.setup().agents, "GOALPOST_AGENTS"),
};

/** Shows the choices, or switches to the named choice. The first choice is the default, and is stored as undefined. */
function choose(
  { chat, argument }: CommandContext,
  kind: "model" | "agent",
  choices: readonly Choice[],
  setting: string,
): Outcome {
  const { record } = chat;
  if (!argument) {
    const current = choices.find(({ name }) => name === record[kind]) ?? choices[0];
    const lines = choices.map(
      (choice, index) => `${index + 1}. ${code(choice.name)}${choice === current ? " — in use" : ""}`,
    );
    const hint =
      choices.length > 1
        ? `Switch with /${kind} and a name or number.`
        : `Whoever runs the bot can offer more with ${code(setting)}.`;
    const buttons = choices.flatMap((choice, index) =>
      choice === current ? [] : button(oneLine(choice.name, 40), `/${kind} ${index + 1}`),
    );
    return (edit) => edit.post(`${lines.join("\n")}\n\n${hint}`, { buttons: buttons.slice(0, MAX_BUTTONS) });
  }
  const chosen = find(unquoted(argument).toLowerCase(), choices);
  const waiting = [...(isUnfinished(record.goal) && record.goal ? [record.goal] : []), ...record.nextGoals];
  if (!chosen.reportsCost && waiting.some(({ contract }) => contract.limits.cost !== undefined))
    throw new Refusal(
      `The goal has a cost limit, and the cost of ${chosen.name} is not known. Finish or clear the goal first.`,
    );
  return (edit) => {
    edit.record[kind] = chosen === choices[0] ? undefined : chosen.name;
    edit.post(`This chat uses ${code(chosen.name)}${edit.record.turn ? " from the next turn on" : " now"}.`);
  };
}

/** Finds a choice by its name, its number, or a unique part of its name. */
function find(typed: string, choices: readonly Choice[]): Choice {
  const exact =
    choices.find(({ name }) => name.toLowerCase() === typed) ?? choices[typed === "default" ? 0 : Number(typed) - 1];
  const [only, ...others] = exact ? [exact] : choices.filter(({ name }) => name.toLowerCase().includes(typed));
  if (only && others.length === 0) return only;
  const names = (only ? [only, ...others] : choices).map(({ name }) => name).join(", ");
  throw new Refusal(`"${oneLine(typed, 60)}" ${only ? "fits more than one" : "is not on offer"}. Pick from: ${names}.`);
}
