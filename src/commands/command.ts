import type { CommandInfo, Progress } from "../adapters/adapter.ts";
import type { Edit } from "../chat/edit.ts";
import type { ChatRecord, InboxEntry, PastGoal } from "../chat/record.ts";
import type { QueueRequest, Request } from "../goal/events.ts";
import { type Goal, isLive, NO_GOAL } from "../goal/goal.ts";
import { Conflict, Refusal } from "../util/errors.ts";
import type { Controls } from "./controls.ts";

export interface Invocation {
  chat: Controls;
  entry: InboxEntry;
  /** Aborted by /stop. */
  signal: AbortSignal;
  /** Call before slow work, so that later commands do not wait for this command. */
  runsLong(): void;
}

export interface CommandContext extends Invocation {
  argument: string;
  /** What followed a colon in the name, as in `/goal:500k`. */
  suffix: string | undefined;
  commands: readonly Command[];
}

/** A reply in Markdown, a request for the goal rules, or any edit that posts a reply. Stored in one write. */
export type Outcome = string | Request | QueueRequest | ((edit: Edit) => void);

/** A place that is ready for the chat. The chat stays where it is until `arrive` is part of a stored edit. */
export interface Destination {
  path: string;
  /** The last step before the edit, once nothing can refuse the move any more. */
  leave?(): Promise<void>;
  arrive(edit: Edit): void;
}

export interface Command extends CommandInfo {
  /** The command's lines in /help: what to type, and the effect. */
  usage: readonly (readonly [string, string])[];
  /** Later commands wait until this command ends. Only /stop does not wait, and cancels the command. */
  holdsUpOthers?: boolean;
  /** For a command that moves the chat: gets the place ready for a new goal, and leaves the old goal as it is. */
  prepareMove?(context: CommandContext, report: (progress: Progress) => void): Promise<Destination>;
  /** Throws a `Refusal` to turn the command down. */
  run(context: CommandContext): Outcome | Promise<Outcome>;
}

/** Only stored data, which the gateway can read while the chat's own machine is away. */
export interface LookupContext extends Pick<CommandContext, "commands" | "runsLong"> {
  chat: Pick<Controls, "id" | "record" | "chatsOf" | "read" | "store" | "settings">;
  entry: Pick<InboxEntry, "sender" | "isPrivate" | "isAutomatic">;
}

/** A read-only command that does not need the chat's machine. */
export interface Lookup extends Command {
  isLookup: true;
  run(context: LookupContext): Outcome | Promise<Outcome>;
}

export function isLookup(command: Command): command is Lookup {
  return "isLookup" in command;
}

export function requireGoal({ record }: Controls): Goal {
  if (!record.goal) throw new Refusal(NO_GOAL);
  return record.goal;
}

/** The earlier goal that a button, or a start such as `earlier 2`, names. `rest` is the remaining argument. */
export function earlierGoalIn({ chat: { record }, entry, argument }: CommandContext): {
  past?: PastGoal;
  rest: string;
} {
  const [asked = "", back = "1"] = /^earlier(?:\s+(\d+))?(?:\s+|$)/i.exec(argument) ?? [];
  const isPressed = entry.goalId !== undefined && entry.goalId !== record.goal?.id;
  if (!asked && !isPressed) return { rest: argument };
  const past = isPressed ? record.pastGoals.find(({ id }) => id === entry.goalId) : record.pastGoals[Number(back) - 1];
  if (!past) throw new Refusal("That goal's changes are not kept. /goal log lists the goals.");
  return { past, rest: argument.slice(asked.length) };
}

/** The queued messages that were sent before the command. */
export function messagesBefore({ inbox }: ChatRecord, command: InboxEntry): InboxEntry[] {
  const position = inbox.findIndex(({ id }) => id === command.id);
  return inbox.filter(({ isCommand }, index) => !isCommand && index < position);
}

/** Whether a turn is running. A message that came before the command counts, since its turn is about to start. */
export function turnRuns({ chat: { record }, entry }: Invocation): boolean {
  return record.turn !== undefined || messagesBefore(record, entry).length > 0;
}

/** Waits for an earlier /goal, such as a slow draft, since later commands are meant for the new goal. */
export async function afterGoalIsSet({ chat, entry, signal, runsLong }: Invocation): Promise<void> {
  const earlier = chat.runningBefore(entry.id, ["goal", "subgoal"]);
  if (earlier.length === 0 || isLive(chat.record.goal)) return;
  runsLong();
  await Promise.all(earlier);
  signal.throwIfAborted();
}

export function refuseWhileWorking(context: Invocation, action: string): void {
  if (turnRuns(context) || context.chat.record.goal?.status === "active") {
    throw new Conflict(`The agent is working, so I cannot ${action} now. Send /stop first.`);
  }
}
