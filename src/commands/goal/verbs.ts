import { looksLikeExtension } from "../../goal/amounts.ts";
import { Refusal } from "../../util/errors.ts";
import { nearest } from "../../util/text.ts";
import { isGateAction } from "./gate.ts";
import { isWaitTarget } from "./wait.ts";

const nothing = (): boolean => false;
const goalText = (): boolean => true;

/** For each verb, whether the text after the verb is its argument. Otherwise the whole text is an objective. */
const TAKES = {
  status: nothing,
  show: nothing,
  draft: goalText,
  pause: nothing,
  resume: nothing,
  clear: nothing,
  edit: goalText,
  extend: looksLikeExtension,
  gate: isGateAction,
  wait: isWaitTarget,
  unwait: nothing,
  next: goalText,
  log: nothing,
} satisfies Record<string, (rest: string) => boolean>;

export type Verb = keyof typeof TAKES;
export const VERBS = Object.keys(TAKES) as Verb[];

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

/** Matches words that follow a verb without making an objective, such as `for now` in "pause for now". */
const FILLER = /^(?:(?:please|pls|now|for|it|the|this|goal|again)(?:[\s,.!]+|$)){0,4}$/i;

interface Typed {
  argument: string;
  /** The budget of `/goal:500k`. */
  suffix?: string;
  hasFiles?: boolean;
}

/** What a `/goal` command asks for. A near miss is refused with a hint, since a new goal would replace the old goal. */
export function chooseVerb({ argument, suffix, hasFiles }: Typed): { verb: Verb | "set"; argument: string } {
  if (!argument && !hasFiles && suffix === undefined) return { verb: "status", argument };
  const [, first = "", rest = ""] = /^(\S*)\s*([\s\S]*)$/.exec(argument) ?? [];
  const verb = VERBS.find((name) => name === first.toLowerCase());
  const own = verb === "extend" || verb === "wait" ? rest.replace(/^(by|for)\s+/i, "") : rest;
  if (verb && (!own || TAKES[verb](own))) {
    if (suffix === undefined || TAKES[verb] === goalText) return { verb, argument: own };
    throw new Refusal(`/goal ${verb} takes no budget after a colon. To raise the budget, send /goal extend 200k.`);
  }
  const isBare = !rest || (FILLER.test(rest) && !hasFiles);
  const meant = isBare ? nearMiss(first.toLowerCase(), rest !== "") : undefined;
  if (meant) throw new Refusal(`Did you mean ${meant}? For a goal with that text, send /goal objective: ${argument}`);
  return { verb: "set", argument };
}

export function setsGoal(typed: Typed): boolean {
  try {
    const { verb, argument } = chooseVerb(typed);
    return ["set", "draft", "next"].includes(verb) && argument !== "";
  } catch {
    return false;
  }
}

function nearMiss(typed: string, isInPhrase: boolean): string | undefined {
  const word = typed.replace(/^-+|(?<=[^.,!?])[.,!?]+$/g, "");
  const verb = isInPhrase
    ? VERBS.find((name) => name === word)
    : (nearest(word, VERBS, word.length > 5 ? 2 : 1) ?? VERBS.find((name) => word.length > 2 && name.startsWith(word)));
  return MISTAKEN_VERBS.get(word) ?? (verb && `/goal ${verb}`);
}
