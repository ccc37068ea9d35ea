import { z } from "zod";
import { buttonSchema, commandStateSchema, incomingSchema, outgoingSchema } from "../adapters/adapter.ts";
import { gradeSchema } from "../goal/findings.ts";
import { goalSchema, newGoalSchema } from "../goal/goal.ts";
import { type OpenTurn, openTurnSchema } from "../goal/open-turn.ts";

const inboxEntrySchema = incomingSchema.extend({
  isCommand: z.boolean(),
  /** The goal that the command is about, if it came from a button or from Goalpost. */
  goalId: z.string().optional(),
  /** Until this time, the rest of a split paste may still arrive. */
  heldUntil: z.number().optional(),
  /** The text is complete, and the entry is held only for forwarded messages that may follow. */
  isWhole: z.boolean().optional(),
  /** The prompt's parts for a turn that starts early. Some context is told only once, and the turn may be taken back. */
  prepared: z.object({ context: z.array(z.string()), text: z.string() }).optional(),
  /** The forwarded messages had too many files, and the user has been told. */
  lacksFiles: z.boolean().optional(),
  /** The sender has taken the command back, so its outcome must not be stored. */
  isCancelled: z.boolean().optional(),
  progress: commandStateSchema.shape.progress,
});
export type InboxEntry = z.infer<typeof inboxEntrySchema>;

const outboxEntrySchema = outgoingSchema.extend({
  createdAt: z.number(),
  /** A progress note, which may be dropped once a newer message is waiting. */
  isProgress: z.boolean().optional(),
  /** A loud message that answers nothing a user has just sent. Quiet hours take its sound away. */
  isUnasked: z.boolean().optional(),
  /** The message's last line, which stays in the chat when the rest is too long and goes as a file. */
  footer: z.string().optional(),
  /** The entry reports a failed delivery, so its own failure is not reported again. */
  isApology: z.boolean().optional(),
  stepsSent: z.number(),
});
export type OutboxEntry = z.infer<typeof outboxEntrySchema>;

const pastGoalSchema = z.object({
  id: z.string(),
  objective: z.string(),
  status: z.string(),
  grade: gradeSchema.optional(),
  startedBy: z.string(),
  turns: z.number(),
  tokens: z.number(),
  endedAt: z.number().optional(),
  /** The goal's position in the chat's log of goals, which holds the full goal. */
  sequence: z.number(),
  /** How many traces the chat had when the goal was archived. */
  traceCount: z.number(),
});
export type PastGoal = z.infer<typeof pastGoalSchema>;

/**
 * All of a chat's state that must change together. Keyv has no transactions, so this is one value: a single write
 * takes a message from the inbox, advances the goal and puts the answer in the outbox.
 */
export const coreRecordSchema = z.object({
  /** Where the chat lives now, after a group became a supergroup. */
  address: z.string().optional(),
  /** Set on the new address instead: the chat that holds its state. */
  aliasOf: z.string().optional(),
  /**
   * The machine that runs this chat, and alone writes this record. The default is the gateway. With `isArriving`,
   * another machine has just set the goal, so finding the goal active is no sign of a restart.
   */
  owner: z.object({ machine: z.string(), isArriving: z.boolean().optional() }).optional(),
  /** The bot was blocked or removed. Delivery waits until someone writes again. */
  unreachable: z.boolean().optional(),
  /** Only one person reads this chat. */
  isPrivate: z.boolean().optional(),
  /** The top of what /cd can reach, in place of the workspace. */
  root: z.string().optional(),
  /** What /cd has picked, below the root or the workspace. */
  folder: z.string().optional(),
  /** The same for the goal, once the chat has gone elsewhere without it. The top is "". */
  goalFolder: z.string().optional(),
  /** While the goal is a scheduled run in another folder, the one that the chat goes back to. The top is "". */
  returnFolder: z.string().optional(),
  quiet: z.boolean().optional(),
  /** What /model and /agent have picked, or undefined for the default. */
  model: z.string().optional(),
  agent: z.string().optional(),
  goal: goalSchema.optional(),
  nextGoals: z.array(newGoalSchema),
  /** Newest first. */
  pastGoals: z.array(pastGoalSchema),
  inbox: z.array(inboxEntrySchema),
  /** The ids of the latest incoming messages, since a platform may deliver a message twice. */
  receivedIds: z.array(z.string()),
  /** How the latest followed commands ended. Oldest first. */
  endings: z.array(commandStateSchema.extend({ id: z.string() })).optional(),
  outbox: z.array(outboxEntrySchema),
  turn: openTurnSchema.optional(),
  /** Opaque outside `work/checkpoints`. Cleared when the goal is replaced or the folder changes. */
  checkpoints: z.unknown().optional(),
  /** The plain messages for which the agent has changed files outside a goal, and where the first one's turn began. */
  messageWork: z
    .object({ texts: z.array(z.string()), snapshot: z.string(), turnId: z.string(), startedAt: z.number() })
    .optional(),
  card: z.object({ goalId: z.string(), messageId: z.string(), pinned: z.boolean() }).optional(),
  /** The messages with a button that works once, until the button is spent. Oldest first. */
  spendable: z
    .array(z.object({ address: z.string(), messageId: z.string(), buttons: z.array(buttonSchema) }))
    .optional(),
  /** Texts too long for a button's data: commands, and the options of the one open `question`. */
  offers: z.array(
    z.object({ id: z.string(), text: z.string(), isCommand: z.boolean(), question: z.string().optional() }),
  ),
  /** The agent's notes that wait for a tap, oldest first. `places` names the project that each is about. */
  proposedNotes: z
    .array(z.object({ id: z.string(), text: z.string(), places: z.array(z.string()), turnId: z.string().optional() }))
    .optional(),
  /** For the digest: the start of each recent alert that the goal's state does not tell of. Oldest first. */
  notices: z.array(z.object({ at: z.number(), user: z.string(), markdown: z.string() })).optional(),
  /** After a bare /revise, this sender's next message becomes the command's text. */
  awaitedRevision: z.object({ sender: z.string(), until: z.number(), goalId: z.string().optional() }).optional(),
  /** Each feature's slice, by its name. `features/records.ts` adds their schemas. */
  features: z.record(z.string(), z.unknown()),
  eventCount: z.number(),
  traceCount: z.number(),
  lifetimeTokens: z.number(),
});
export type ChatRecord = z.infer<typeof coreRecordSchema>;

/** What the gateway is called among the machines. */
export const GATEWAY = "gateway";

export function machineOf(record: Pick<ChatRecord, "owner"> | undefined): string {
  return record?.owner?.machine ?? GATEWAY;
}

export function recordKey(chat: string): string {
  return `chat:${chat}`;
}

export function emptyRecord(): ChatRecord {
  return {
    nextGoals: [],
    pastGoals: [],
    inbox: [],
    receivedIds: [],
    outbox: [],
    offers: [],
    features: {},
    eventCount: 0,
    traceCount: 0,
    lifetimeTokens: 0,
  };
}

export function hasWaitingMessage({ inbox }: ChatRecord): boolean {
  return inbox.some((entry) => !entry.isCommand);
}

/** Whether a user's turn leaves the goal alone. Such a turn goes on when the goal is paused. */
export function isAside(turn: OpenTurn | undefined): boolean {
  return turn?.kind === "user" && !turn.worksOnGoal;
}

/** The open turn works on a goal that has since been paused or parked. */
export function isCalledOff({ turn, goal }: ChatRecord): boolean {
  if (isAside(turn)) return false;
  return turn?.kind === "user" ? goal?.status !== "active" : goal?.step?.kind !== "running";
}

export function platformOf(chat: string): string {
  return chat.slice(0, chat.indexOf(":"));
}
