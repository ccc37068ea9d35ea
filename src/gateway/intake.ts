import type { Incoming } from "../adapters/adapter.ts";
import type { Edit } from "../chat/edit.ts";
import { keepEnding } from "../chat/followed.ts";
import { hasStartedEarly } from "../chat/held.ts";
import { readPress } from "../chat/presses.ts";
import type { ChatRecord, InboxEntry } from "../chat/record.ts";
import { chooseVerb, setsGoal } from "../commands/goal/verbs.ts";
import { isCommand, isKnownCommand, parseCommand } from "../commands/handler.ts";
import { commands } from "../features/list.ts";
import { Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { head, tail } from "../util/text.ts";

const MAX_MESSAGE_LENGTH = 40_000;
/** For all that one message points at. */
const MAX_QUOTED_LENGTH = 32_000;
const QUOTED_END_LENGTH = 80;
const MAX_ATTACHMENTS = 10;
const MAX_WAITING = 20;
const MAX_UNDELIVERED = 200;
/** The most messages that one Telegram poll or one page of Discord's history can repeat. */
const REMEMBERED_IDS = 100;
/** How long to wait for the next piece of a split paste, an album or a run of forwarded messages. */
const HOLD_MS = 1500;
/** A piece this long may have been cut at a space. Spaces are frequent, so a shorter piece was cut at a line break. */
const FULL_PIECE_LENGTH = 4000;

export function markReceived(record: ChatRecord, id: string): void {
  record.receivedIds = [...record.receivedIds, id].slice(-REMEMBERED_IDS);
  record.unreachable = undefined;
}

/** Takes a command back. One that has ended stays as it is, and one that has yet to arrive will count as a repeat. */
export function cancel({ record }: Edit, id: string): void {
  const entry = record.inbox.find((waiting) => waiting.id === id && waiting.isFollowed);
  if (entry) entry.isCancelled = true;
  if (record.receivedIds.includes(id) || entry) return;
  markReceived(record, id);
  keepEnding(record, { id, isFollowed: true }, { outcome: "cancelled", replies: [] });
}

/** Puts a message in the inbox, or refuses. Returns the entry, which all pieces of a split message share. */
export function admit(edit: Edit, incoming: Incoming): InboxEntry {
  const { record, now } = edit;
  const { sender, isButton, isPrivate, isTrusted, mayContinue, forwardedFrom } = incoming;
  if (!isTrusted) record.isPrivate = isPrivate || undefined;
  edit.attached = incoming.attachments?.map(({ name }) => name);
  const text = mayContinue ? withBreak(incoming.text) : incoming.text;
  const quoted = incoming.quoted && head(incoming.quoted, MAX_QUOTED_LENGTH);
  const waitMs = mayContinue || (forwardedFrom && !text) ? HOLD_MS : takesQuotes(text) && incoming.forwardsWithinMs;
  const heldUntil = waitMs ? now + waitMs : undefined;
  const held = record.inbox.findLast((entry) => entry.heldUntil && entry.sender.id === sender.id);
  if (held && !isButton && join(edit, held, { ...incoming, text, quoted })) return held;
  if (held) endHold(edit, held);
  // Release held messages, or another user's held /goal would start after the stop.
  if (parseCommand(text)?.name === "stop") for (const other of record.inbox) if (other.isWhole) endHold(edit, other);

  const content = isButton ? readPress(edit, text) : { text, isCommand: isCommand(text) };
  const { awaitedRevision } = record;
  if (awaitedRevision?.sender === sender.id && !incoming.isAutomatic) {
    record.awaitedRevision = undefined;
    const { until, goalId: forGoal = record.goal?.id } = awaitedRevision;
    // Changes for a goal that is gone must be refused. As a plain message, they would steer the goal that followed.
    const isReopened = forGoal === record.goal?.id && record.goal?.status !== "complete";
    if (!content.isCommand && !isButton && now < until && !isReopened)
      Object.assign(content, { text: `/revise ${text}`, isCommand: true, forGoal });
  }
  const entry = {
    ...incoming,
    ...content,
    quoted: forwardedFrom && quoted ? `${forwardedFrom}: ${quoted}` : quoted,
    heldUntil,
    isWhole: (heldUntil && !mayContinue) || undefined,
  };
  checkContent(entry);
  checkConditions(entry);
  checkRoom(record, entry);
  record.inbox.push(entry);
  return entry;
}

/** Adds a piece, an album's item or a forwarded message to `held`. Returns false if `next` must stand alone. */
function join(edit: Edit, held: InboxEntry, next: Incoming): boolean {
  const { text, quoted, forwardedFrom, mayContinue, attachments = [] } = next;
  const allFiles = [...(held.attachments ?? []), ...attachments];
  const hasRoom = allFiles.length <= MAX_ATTACHMENTS;
  // Within a run of forwarded messages, the sender's own forwarded text counts as a quote too.
  if (forwardedFrom && (held.isWhole || !text)) {
    const all = `${held.quoted ?? ""}\n${forwardedFrom}: ${quoted || text || "[a file]"}`.trim();
    if (all.length > MAX_QUOTED_LENGTH) return false;
    if (!hasRoom && !held.lacksFiles)
      edit.post(
        `I read the text of all these messages, but take only their first ${MAX_ATTACHMENTS} files. Send the others afterwards.`,
        { tone: "info" },
      );
    takeTurnBack(edit, held);
    Object.assign(held, {
      quoted: all,
      attachments: allFiles.slice(0, MAX_ATTACHMENTS),
      lacksFiles: held.lacksFiles || !hasRoom,
      forwardedFrom,
      isWhole: true,
      heldUntil: edit.now + HOLD_MS,
    });
    return true;
  }
  // An album's caption can be on any of its items, and Discord sends a comment after what it forwards.
  const isCaption = held.text === "" && (held.forwardedFrom ? takesQuotes(text) : attachments.length > 0);
  if (!hasRoom || (!isCaption && (held.isWhole || isKnownCommand(text, commands)))) return false;
  takeTurnBack(edit, held);
  // An overlong paste is refused once, at its end. Until then, keep only enough text to detect the excess.
  held.text = (held.text + text).slice(-MAX_MESSAGE_LENGTH - 1);
  if (quoted && !held.quoted?.includes(quoted))
    held.quoted = head(`${held.quoted ?? ""}\n${quoted}`.trim(), MAX_QUOTED_LENGTH);
  const fits = held.text.length <= MAX_MESSAGE_LENGTH;
  Object.assign(held, { attachments: allFiles, isWhole: undefined, isCommand: fits && isCommand(held.text) });
  if (mayContinue) held.heldUntil = edit.now + HOLD_MS;
  else endHold(edit, held);
  return true;
}

/** An early turn has done nothing yet, so it leaves no trace. Its message stays in the inbox, to be read again. */
function takeTurnBack({ record }: Edit, held: InboxEntry): void {
  if (hasStartedEarly(held, record)) record.turn = undefined;
}

/** Whether forwarded messages may join this text. Other commands, above all /stop, are never held for them. */
function takesQuotes(text: string): boolean {
  const command = parseCommand(text);
  return !command || command.name === "task" || (command.name === "goal" && setsGoal(command));
}

/** No further piece will come, so the message may run, or the turn that has started early may act. */
export function endHold(edit: Edit, entry: InboxEntry): void {
  entry.heldUntil = undefined;
  const { record } = edit;
  const hasStarted = hasStartedEarly(entry, record);
  if (!hasStarted && entry.text.length <= MAX_MESSAGE_LENGTH) return;
  record.inbox = record.inbox.filter((other) => other !== entry);
  if (hasStarted) {
    edit.apply({ type: "user_turn_started", text: entry.prepared?.text });
    return;
  }
  edit.answers = entry.id;
  edit.post(literal(tooLong(entry.text)));
}

function checkContent({ text, quoted, attachments = [] }: InboxEntry): void {
  if (text.length > MAX_MESSAGE_LENGTH) throw new Refusal(tooLong(text));
  if (attachments.length > MAX_ATTACHMENTS) {
    throw new Refusal(`That message has over ${MAX_ATTACHMENTS} files, so it was not taken. Send fewer at a time.`);
  }
  if (!text.trim() && attachments.length === 0 && !quoted) {
    throw new Refusal("That message is empty. /help shows what I do.");
  }
}

/** Refuses a condition that the message would ignore. */
function checkConditions({ text, isCommand, isButton, forGoal, place, attachments = [] }: InboxEntry): void {
  if (forGoal !== undefined && !isCommand && !isButton)
    throw new Refusal("Only a command can name its goal. Send this message without one.");
  if (!place) return;
  const command = parseCommand(text);
  if (command?.name !== "goal" || chooseVerb({ ...command, hasFiles: attachments.length > 0 }).verb !== "set")
    throw new Refusal("Only /goal with an objective takes a place. To move the chat alone, send /cd or /repo.");
}

function checkRoom({ inbox, outbox }: ChatRecord, entry: InboxEntry): void {
  const waiting = inbox.filter((other) => other.isCommand === entry.isCommand).length;
  if (entry.isCommand) {
    if (waiting >= MAX_UNDELIVERED) throw new Refusal("Too many commands at once. Send that one again in a moment.");
  } else if (waiting >= MAX_WAITING || outbox.length >= MAX_UNDELIVERED) {
    const backlog = waiting >= MAX_WAITING ? `${waiting} messages` : `${outbox.length} of my replies`;
    throw new Refusal(`Not queued, since ${backlog} are waiting already. Send it again later, or /stop.`);
  }
}

/** A message sent straight after a paste cannot be told from its last piece, so the end is quoted. */
function tooLong(text: string): string {
  const end = tail(text.trimEnd(), QUOTED_END_LENGTH).replace(/\s+/g, " ");
  return `That message is over ${MAX_MESSAGE_LENGTH} characters long, so it was not taken. Send it as a file. \
Everything up to here was dropped: "${end}"`;
}

/** Restores the break that a client drops when it splits a long message in the second half of a piece. */
function withBreak(piece: string): string {
  if (!piece) return piece;
  const end = piece.slice(-FULL_PIECE_LENGTH / 2);
  if (piece.length < FULL_PIECE_LENGTH || end.includes("\n")) return `${piece}\n`;
  return end.includes(" ") ? `${piece} ` : piece;
}
