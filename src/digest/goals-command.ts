import type { LookupContext, Outcome } from "../commands/command.ts";
import { gatherVisible } from "./gather.ts";
import { describeGoals } from "./wording.ts";

export async function showGoals(context: LookupContext): Promise<Outcome> {
  const { chat, entry, runsLong } = context;
  runsLong();
  const entries = (await gatherVisible(context)).filter(({ goal }) => goal);
  const { text, buttons } = describeGoals(entries, { here: chat.id, isPrivate: entry.isPrivate });
  return (edit) => edit.post(text, { buttons });
}
