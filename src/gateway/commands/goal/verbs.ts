import { looksLikeAmount } from "../../../goal/amounts.ts";
import { Refusal } from "../../../util/errors.ts";
import { nearest } from "../../../util/text.ts";
import { isGateAction } from "./gate.ts";
import { isWaitTarget } from "./wait.ts";

const nothing = (): boolean => false;
const goalText = (): boolean => true;

/** For each verb, whether the text after it is its argument. If it is not, the whole is an objective. */
const TAKES = {
  status: nothing,
  show: nothing,
  draft: goalText,
  pause: nothing,
  resume: nothing,
  clear: nothing,
  edit: goalText,
  extend: isExtension,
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

interface Typed {
  argument: string;
  /** The budget of `/goal:500k`. */
  suffix?: string;
  hasFiles?: boolean;
}

/** What a `/goal` command asks for. A near miss is refused with a hint, since a new goal would replace the old one. */
export function chooseVerb({ argument, suffix, hasFiles }: Typed): { verb: Verb | "set"; argument: string } {
  if (!argument && !hasFiles && suffix === undefined) return { verb: "status", argument };
  const [, first = "", rest = ""] = /^(\S*)\s*([\s\S]*)$/.exec(argument) ?? [];
  const verb = VERBS.find((name) => name === first.toLowerCase());
  const own = verb === "extend" || verb === "wait" ? rest.replace(/^(by|for)\s+/i, "") : rest;
  if (verb && (!own || TAKES[verb](own))) {
    if (suffix === undefined || TAKES[verb] === goalText) return { verb, argument: own };
    throw new Refusal(`/goal ${verb} takes no budget after a colon. To raise the budget, send /goal extend 200k.`);
  }
  const meant = rest ? undefined : nearMiss(first.toLowerCase());
  if (meant) throw new Refusal(`Did you mean ${meant}? For a goal with that one word, send /goal objective: ${first}`);
  return { verb: "set", argument };
}

/** A misspelt amount counts, so that it is refused. "3 endpoints with paging" has too many words to be one. */
function isExtension(rest: string): boolean {
  return looksLikeAmount(rest) && rest.split(/\s+/).filter((word) => !/\d|^and$/.test(word)).length <= 2;
}

function nearMiss(typed: string): string | undefined {
  const word = typed.replace(/^-+|(?<=.)[.!?]+$/g, "");
  const verb =
    nearest(word, VERBS, word.length > 5 ? 2 : 1) ?? VERBS.find((name) => word.length > 2 && name.startsWith(word));
  return MISTAKEN_VERBS.get(word) ?? (verb && `/goal ${verb}`);
}
