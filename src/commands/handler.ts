import type { Edit } from "../chat/edit.ts";
import type { ChatRecord, InboxEntry } from "../chat/record.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import { nearest, oneLine } from "../util/text.ts";
import type { Command, Invocation, Outcome } from "./command.ts";

/**
 * Matches `/goal:500k Fix it`. A path does not match, and so reaches the agent. Keyboards add invisible direction
 * marks and a closing full stop, and neither may keep `/stop` from working. A bare colon is punctuation, unless an
 * amount follows.
 */
const COMMAND = /^[\s\p{Cf}]*\/([a-z]\w{0,31})\p{Cf}*(?:[.!]+\s*$|:(?=\s+[^\s\d-])|:(\S*))?(?:\s([\s\S]*))?$/iu;

export function parseCommand(text: string): { name: string; suffix?: string; argument: string } | undefined {
  const [, name, suffix, argument = ""] = COMMAND.exec(text) ?? [];
  return name === undefined ? undefined : { name: name.toLowerCase(), suffix, argument: argument.trim() };
}

export function isCommand(text: string): boolean {
  return parseCommand(text) !== undefined;
}

export function isStop({ isCommand, text }: Pick<InboxEntry, "isCommand" | "text">): boolean {
  return isCommand && parseCommand(text)?.name === "stop";
}

export function isKnownCommand(text: string, commands: readonly Command[]): boolean {
  const name = parseCommand(text)?.name;
  return commands.some((command) => command.name === name);
}

/** The one handler, for every adapter. It throws a `Refusal` to turn a command down. */
export async function runCommand(invocation: Invocation, commands: readonly Command[]): Promise<Outcome> {
  const { name = "", suffix, argument = "" } = parseCommand(invocation.entry.text) ?? {};
  return commandNamed(name, commands).run({ ...invocation, argument, suffix, commands });
}

/** Refuses a command that names its goal, if the chat has another by now. */
export function requireNamedGoal({ goal, pastGoals }: ChatRecord, { forGoal }: InboxEntry): void {
  if (forGoal === undefined || forGoal === (goal?.id ?? "")) return;
  const meant = pastGoals.find(({ id }) => id === forGoal);
  const was = meant ? `the earlier goal "${meant.objective}"` : forGoal ? "another goal" : "a chat without a goal";
  const now = goal ? `The chat's goal is now "${oneLine(goal.contract.objective, 100)}".` : "The chat has no goal now.";
  throw new Conflict(`That was meant for ${was}, so it did nothing. ${now}`);
}

/** Refuses a name that no command has. */
export function commandNamed(name: string, commands: readonly Command[]): Command {
  const command = commands.find((known) => known.name === name);
  if (command) return command;
  const names = commands.map((known) => known.name);
  const meant = nearest(name, names, 2);
  throw new Refusal(`There is no /${name} command. ${meant ? `Did you mean /${meant}?` : "/help lists them all."}`);
}

/** Stores a command's outcome, and takes the command out of the inbox. */
export function applyOutcome(edit: Edit, commandId: string, outcome: Outcome): void {
  edit.answers = commandId;
  if (typeof outcome === "string") edit.post(outcome);
  else if (typeof outcome === "function") outcome(edit);
  else edit.apply(outcome);
  edit.record.inbox = edit.record.inbox.filter(({ id }) => id !== commandId);
  edit.answers = undefined;
  edit.startQueuedGoal();
}
