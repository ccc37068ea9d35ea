import type { Incoming } from "../../adapters/adapter.ts";
import { Refusal } from "../../util/errors.ts";
import { head } from "../../util/text.ts";
import { readPress } from "../chat/buttons.ts";
import type { Change } from "../chat/change.ts";
import type { ChatRecord, InboxEntry } from "../chat/record.ts";
import { isCommand, isKnownCommand } from "../commands/handler.ts";

const MAX_MESSAGE_LENGTH = 40_000;
const MAX_QUOTE_LENGTH = 4000;
const MAX_ATTACHMENTS = 10;
const MAX_WAITING = 20;
const MAX_UNDELIVERED = 200;
/** As many as one Telegram poll or one page of Discord's history can repeat. */
const REMEMBERED_IDS = 100;
/** How long to wait for the next piece of a split paste or an album. */
const HOLD_MS = 1500;

export function markSeen(record: ChatRecord, id: string): void {
  record.seen = [...record.seen, id].slice(-REMEMBERED_IDS);
  record.unreachable = undefined;
}

/** Puts a message in the inbox, or refuses it. Returns its entry, which for a later piece is the first piece's. */
export function admit({ record, now }: Change, incoming: Incoming): InboxEntry {
  const heldUntil = incoming.mayContinue ? now + HOLD_MS : undefined;
  const held = record.inbox.findLast((entry) => entry.heldUntil && entry.sender.id === incoming.sender.id);
  // An album's caption can be on any of its items.
  const isCaption = held?.text === "" && incoming.attachments !== undefined;
  if (held && !incoming.isButton && (isCaption || !isKnownCommand(incoming.text))) {
    held.text = joinPieces(held.text, incoming.text);
    held.attachments = [...(held.attachments ?? []), ...(incoming.attachments ?? [])];
    Object.assign(held, { heldUntil, isCommand: isCommand(held.text) });
    if (held.text.length > MAX_MESSAGE_LENGTH) record.inbox = record.inbox.filter((entry) => entry !== held);
    return checkSize(held);
  }
  for (const entry of record.inbox) {
    if (entry === held || isKnownCommand(incoming.text)) entry.heldUntil = undefined;
  }

  const content = incoming.isButton ? readPress(record, incoming.text) : { isCommand: isCommand(incoming.text) };
  const quoted = incoming.quoted && head(incoming.quoted, MAX_QUOTE_LENGTH);
  const entry = checkSize({ ...incoming, ...content, quoted, heldUntil });
  if (!entry.text.trim() && !entry.attachments?.length && !quoted)
    throw new Refusal("That message is empty. /help shows what I do.");
  const alike = record.inbox.filter((other) => other.isCommand === entry.isCommand);
  if (!entry.isCommand && (alike.length >= MAX_WAITING || record.outbox.length >= MAX_UNDELIVERED)) {
    throw new Refusal(`Not queued, since ${MAX_WAITING} messages are waiting already. Send it again later, or /stop.`);
  }
  if (alike.length >= MAX_UNDELIVERED) throw new Refusal("Too many commands at once. Send that one again in a moment.");
  record.inbox.push(entry);
  return entry;
}

function checkSize(entry: InboxEntry): InboxEntry {
  if (entry.text.length > MAX_MESSAGE_LENGTH) {
    throw new Refusal(
      `That message is over ${MAX_MESSAGE_LENGTH} characters long, so it was not taken. Send it as a file.`,
    );
  }
  if ((entry.attachments?.length ?? 0) > MAX_ATTACHMENTS) {
    entry.attachments?.splice(MAX_ATTACHMENTS);
    throw new Refusal(`A message takes ${MAX_ATTACHMENTS} files at most. Send the others separately.`);
  }
  return entry;
}

/** A client cuts at the best break in the second half of a piece and drops that break, so it is put back. */
function joinPieces(first: string, second: string): string {
  if (!first || !second) return first + second;
  const end = first.slice(-2000);
  return first + (end.includes("\n") ? "\n" : end.includes(" ") ? " " : "") + second;
}
