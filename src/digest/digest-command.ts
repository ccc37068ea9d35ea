import type { LookupContext, Outcome } from "../commands/command.ts";
import { waitsForUser } from "./entries.ts";
import { gatherOwn } from "./gather.ts";
import { readSince, writeSince } from "./since.ts";
import { describeDigest } from "./wording.ts";

export async function showDigest(context: LookupContext): Promise<Outcome> {
  const { chat, entry, runsLong } = context;
  const { isPrivate, isAutomatic, sender } = entry;
  runsLong();
  const reader = { user: sender.id, chat: chat.id, isPrivate };
  // The time is taken first, so that what happens during the reading is in the next digest too.
  const [now, since] = [Date.now(), await readSince(chat.store, reader)];
  const entries = (await gatherOwn(context)).filter(
    (each) => each.at >= since || each.kind === "working" || waitsForUser(each),
  );
  const { text, buttons } = describeDigest(entries, { here: chat.id, isPrivate, since, ...chat.settings });
  return (edit) => {
    edit.post(text, { buttons, mention: isAutomatic ? sender.id : undefined });
    // If this write fails, the next digest only repeats some news.
    edit.afterSave.push(() => void writeSince(chat.store, reader, now).catch(() => {}));
  };
}
