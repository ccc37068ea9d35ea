import type { Lookup, LookupContext } from "../commands/command.ts";
import { shippedOf } from "../forge/state.ts";
import { isLive, turnLimit } from "../goal/goal.ts";
import { title } from "../goal/views/phrases.ts";
import { STATUS_SYMBOLS } from "../goal/views/status.ts";
import { Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { tasks } from "./state.ts";

const LISTED_GOALS = 40;

export const goals: Lookup = {
  name: "goals",
  description: "List your goals in all chats",
  usage: [["/goals", "this chat's tasks, and in private your goals in all chats"]],
  isLookup: true,
  async run({ chat, entry, runsLong }) {
    const taskLines = await describeTasks(chat);
    if (!entry.isPrivate && taskLines.length > 0) return taskLines.join("\n");
    if (!entry.isPrivate) throw new Refusal("/goals shows your other chats too, so send it to me in a private chat.");
    runsLong();
    const rows: { rank: number; at: number; line: string }[] = [];
    for await (const [id, { goal, pastGoals }] of chat.chatsOf(entry.sender.id)) {
      if (tasks.of(chat.record).threads.some((task) => task.chat === id)) continue;
      const where = id === chat.id ? "here" : `in ${id}`;
      const at = goal?.updatedAt ?? 0;
      if (goal?.startedBy === entry.sender.id) {
        const line = `${STATUS_SYMBOLS[goal.status]} ${title(goal, 80)} — ${goal.status}, ${goal.turns}/${turnLimit(goal)} turns, ${where}`;
        rows.push({ rank: isLive(goal) ? 0 : 1, at, line });
      }
      for (const past of pastGoals.filter(({ startedBy }) => startedBy === entry.sender.id)) {
        rows.push({ rank: 2, at, line: `· ${literal(past.objective)} — ${past.status}, earlier ${where}` });
      }
    }
    if (rows.length + taskLines.length === 0)
      return "You have not started a goal yet. Set one with /goal followed by what you want done.";
    const lines = rows.sort((a, b) => a.rank - b.rank || b.at - a.at).map(({ line }) => line);
    const more = lines.length > LISTED_GOALS ? [`and ${lines.length - LISTED_GOALS} older ones`] : [];
    return [...lines.slice(0, LISTED_GOALS), ...more, ...taskLines].join("\n");
  },
};

async function describeTasks({ record: own, read }: LookupContext["chat"]): Promise<string[]> {
  const { threads } = tasks.of(own);
  const records = await Promise.all(threads.map(({ chat }) => read(chat)));
  const lines = records.flatMap((record, index) => {
    if (!record?.goal) return [];
    const { goal } = record;
    const pull = shippedOf(record, goal.id)?.pull;
    return `${STATUS_SYMBOLS[goal.status]} ${title(goal, 80)} — ${goal.status}, in ${threads[index]?.link}${pull ? `, ${pull.url}` : ""}`;
  });
  return lines.length > 0 ? ["Tasks of this chat:", ...lines.reverse()] : [];
}
