import { z } from "zod";
import { goalSchema } from "../goal/goal.ts";
import type { LiveChats } from "./live-chats.ts";
import type { Shared } from "./parts.ts";

const counts = z.record(z.string(), z.number());

/** What one machine is doing, in numbers. */
export const loadSchema = z.object({
  slots: z.number(),
  busy: z.number(),
  waiting: z.number(),
  chats: z.number(),
  /** The number of goals in each status. */
  goals: counts,
  /** Totals since the machine's start. */
  counters: counts,
});
export type Load = z.infer<typeof loadSchema>;

export function loadOf({ shared: { slots, counters }, chats }: { shared: Shared; chats: LiveChats }): Load {
  const statuses = chats.all.map(({ chat }) => chat.record.goal?.status);
  const countOf = (status: string): number => statuses.filter((each) => each === status).length;
  const goals = goalSchema.shape.status.options.map((status) => [status, countOf(status)]);
  const { pending: busy, size: waiting } = slots.queue;
  return { slots: slots.limit, busy, waiting, chats: statuses.length, goals: Object.fromEntries(goals), counters };
}
