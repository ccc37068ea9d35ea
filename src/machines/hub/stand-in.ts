import type { Handled, Incoming } from "../../adapters/adapter.ts";
import { Chat } from "../../chat/chat.ts";
import type { Edit } from "../../chat/edit.ts";
import { type ChatRecord, emptyRecord, platformOf } from "../../chat/record.ts";
import type { Outcome } from "../../commands/command.ts";
import { applyOutcome } from "../../commands/handler.ts";
import { readRecord } from "../../features/records.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { markReceived } from "../../gateway/intake.ts";
import { Outbox } from "../../gateway/outbox.ts";
import { isLive, isUnfinished, NO_GOAL } from "../../goal/goal.ts";
import { describeStatus } from "../../goal/views/status.ts";
import { tasks } from "../../tasks/state.ts";
import { Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { count } from "../../util/text.ts";
import { machinesSlice } from "../state.ts";
import { intentOf } from "./intent.ts";

const MAX_KEPT = 20;
const MAX_UNDELIVERED = 50;
const TOO_MANY_REPLIES =
  "More replies than these could not be kept while none was delivered. If a message gets no answer, send it again.";

/** A chat whose machine does not answer. */
export interface Absence {
  machine: string;
  /** The machine's lease is over. */
  isGone: boolean;
  /** The record as the machine last stored it. */
  record: ChatRecord;
}

/**
 * Speaks for a chat whose machine is away. The gateway may not write that chat's record, so it keeps a second record:
 * the inbox holds the messages that wait for the machine, and the outbox holds the gateway's replies.
 */
export class StandIn {
  private readonly chat: Chat;
  private readonly outbox: Outbox;

  private constructor(
    readonly id: string,
    record: ChatRecord,
    private readonly gateway: Gateway,
    closed: AbortSignal,
  ) {
    const { shared, chats } = gateway;
    const adapter = chats.adapterOf(platformOf(id));
    if (!adapter) throw new Refusal(`No adapter is running for the chat ${id}.`);
    const onChange = (): void => this.poke();
    const onMoved = (address: string): Promise<void> =>
      this.chat.update((edit) => void Object.assign(edit.record, { address }));
    this.chat = new Chat(keyOf(id), record, shared, { beforeSave: async () => {}, afterUpdate: onChange });
    this.outbox = new Outbox(this.chat, adapter, { ...shared, closed, onMoved, onChange });
  }

  static async open(id: string, gateway: Gateway, closed: AbortSignal): Promise<StandIn> {
    const record = await readRecord(gateway.shared.store, keyOf(id));
    return new StandIn(id, record ?? emptyRecord(), gateway, closed);
  }

  get kept(): readonly Incoming[] {
    return this.chat.record.inbox;
  }

  get hasTold(): boolean {
    return machinesSlice.of(this.chat.record).toldAway !== undefined;
  }

  /** No message is left to hand over or to send. */
  get isDone(): boolean {
    const { inbox, outbox, unreachable } = this.chat.record;
    return inbox.length === 0 && (outbox.length === 0 || unreachable === true) && !this.chat.isUpdating;
  }

  poke(): void {
    if (this.gateway.chats.isOnline(platformOf(this.id))) this.outbox.poke();
  }

  /** Says that the machine is away, unless the chat knows. */
  tell(absence: Absence): Promise<void> {
    return this.update(absence, (edit) => tellOnce(edit, absence));
  }

  /** Answers a message or keeps it for the machine, in one write. `dealt` is a reply that is ready already. */
  take(
    incoming: Incoming,
    absence: Absence,
    dealt?: { reply: Outcome; outcome: Handled["outcome"] },
  ): Promise<Handled | undefined> {
    return this.update(absence, (edit): Handled | undefined => {
      const { record } = edit;
      if (record.receivedIds.includes(incoming.id)) return undefined;
      markReceived(record, incoming.id);
      edit.answers = incoming.id;
      if (dealt) applyOutcome(edit, incoming.id, dealt.reply);
      const outcome = dealt?.outcome ?? keep(edit, incoming, absence);
      const replies = [...edit.posted];
      if (record.outbox.length > MAX_UNDELIVERED) {
        record.outbox = record.outbox.slice(0, MAX_UNDELIVERED - 1);
        edit.post(TOO_MANY_REPLIES);
      }
      return { outcome, replies };
    });
  }

  /** Call when the machine is back and has stored these messages. */
  release(delivered: readonly Incoming[]): Promise<void> {
    return this.chat.update((edit) => {
      edit.record.inbox = edit.record.inbox.filter((kept) => !delivered.some(({ id }) => id === kept.id));
      machinesSlice.in(edit).toldAway = undefined;
    });
  }

  private update<Result>({ record: { address, isPrivate } }: Absence, make: (edit: Edit) => Result): Promise<Result> {
    return this.chat.update((edit) => {
      Object.assign(edit.record, { address: address ?? this.id, isPrivate });
      return make(edit);
    });
  }
}

function keyOf(chat: string): string {
  return `away:${chat}`;
}

function answer(edit: Edit, markdown: string, outcome: Handled["outcome"]): Handled["outcome"] {
  edit.post(markdown);
  return outcome;
}

function keep(edit: Edit, incoming: Incoming, absence: Absence): Handled["outcome"] {
  const { record } = edit;
  // The cancellation is kept in the command's place, since the machine may have the command already.
  record.inbox = record.inbox.filter(({ id, isFollowed }) => !isFollowed || id !== incoming.cancels);
  const { kind } = intentOf(incoming, absence.record);
  const machine = code(absence.machine);
  const others = record.inbox.filter((kept) => intentOf(kept, absence.record).kind !== "stop");
  if (kind === "status") return answer(edit, describeLastKnown(absence, others.length < record.inbox.length), "done");
  if (kind === "stop") {
    record.inbox = [{ ...incoming, isCommand: true }];
    machinesSlice.in(edit).toldAway = absence.machine;
    const lines = [
      `The stop is stored, but not yet confirmed: the machine ${machine} is away.`,
      "The stop comes first when it is back, and a command that was running may go on until then.",
      others.length > 0 ? `Dropped ${count(others.length, "queued message")}.` : "",
    ];
    return answer(edit, lines.join(" ").trim(), "queued");
  }
  if (others.length >= MAX_KEPT)
    return answer(
      edit,
      `${MAX_KEPT} messages wait for ${machine} already, so this one was not kept. Send it again when that machine is back.`,
      "invalid",
    );
  record.inbox.push({ ...incoming, isCommand: kind !== "message" });
  if (machinesSlice.of(record).toldAway && kind === "command")
    edit.post(`That command is kept until ${machine} is back.`);
  // A plain message can wait until the next check, in case the machine is only restarting.
  else if (absence.isGone || kind === "command") tellOnce(edit, absence);
  return "queued";
}

function tellOnce(edit: Edit, { machine, isGone, record }: Absence): void {
  const { goal } = record;
  if (machinesSlice.in(edit).toldAway === machine) return;
  machinesSlice.in(edit).toldAway = machine;
  const sentences = [
    `⚠ This chat's machine, ${code(machine)}, is away.`,
    isLive(goal) && "The goal goes on when it is back.",
    tasks.of(record).schedules.length > 0 && "A scheduled run that is due waits for it.",
    "Your messages are kept until it returns.",
    `To go on without it, send /machine gateway${isGone ? "" : " once its lease is over"}.`,
    isUnfinished(goal) && "That drops the goal.",
  ];
  edit.post(sentences.filter(Boolean).join(" "), { mention: goal?.startedBy });
}

function describeLastKnown({ machine, record: { goal } }: Absence, isStopKept: boolean): string {
  return [
    ...(goal ? describeStatus(goal, undefined, goal.updatedAt) : [literal(NO_GOAL)]),
    `⚠ That is what was last stored: the machine ${code(machine)} does not answer.`,
    ...(isStopKept ? ["A stop is stored, but not yet confirmed."] : []),
  ].join("\n");
}
