import { z } from "zod";
import { incomingSchema, threadSchema } from "../adapters/adapter.ts";
import type { ChatRecord } from "../chat/record.ts";
import { defineSlice, type Slice } from "../chat/slice.ts";
import { newGoalSchema } from "../goal/goal.ts";

/** On a chat that /task or a schedule has opened. */
const taskSchema = z.object({
  parent: z.string(),
  /** The commit that its checkout was cloned at. */
  commit: z.string(),
  /** When to see whether the checkout can go. Absent once it is gone. */
  tidyAt: z.number().optional(),
});

/** A task or a scheduled run that has yet to start. */
const launchSchema = z.object({
  goal: newGoalSchema,
  /** The id of its schedule. */
  schedule: z.string().optional(),
  /** A user has asked for it just now, and waits for an answer. */
  isAsked: z.boolean(),
  /** Stored as soon as it is open, so that a restart opens no second one. */
  thread: threadSchema.optional(),
});
export type Launch = z.infer<typeof launchSchema>;

const scheduleSchema = z.object({
  id: z.string(),
  /** As it is shown. */
  when: z.string(),
  /** A cron line, or milliseconds. */
  rhythm: z.union([z.string(), z.number()]),
  /** It runs even when its gates pass already. */
  isAlways: z.boolean(),
  /** Without the project's defaults, which are added at each run. */
  goal: newGoalSchema,
  /** The repository's address, or else the folder, that it was set for. */
  place: z.string(),
  owner: incomingSchema.pick({ sender: true, isTrusted: true }),
  /** Absent while it is suspended. */
  nextAt: z.number().optional(),
  failures: z.number(),
  /** Until its ending has been counted. */
  lastRun: z.object({ chat: z.string(), goalId: z.string() }).optional(),
});
export type Schedule = z.infer<typeof scheduleSchema>;

const stateSchema = z.object({
  own: taskSchema.optional(),
  /** The chats of the tasks that were started here, oldest first. */
  threads: z.array(threadSchema).default([]),
  launches: z.array(launchSchema).default([]),
  schedules: z.array(scheduleSchema).default([]),
});

export const tasks: Slice<z.infer<typeof stateSchema>> = defineSlice("tasks", stateSchema);

/** When the chat's next scheduled run is due. */
export function nextRunAt(record: ChatRecord): number {
  return Math.min(...tasks.of(record).schedules.map(({ nextAt = Infinity }) => nextAt));
}

export function scheduleIn(edit: { record: ChatRecord }, id: string | undefined): Schedule | undefined {
  return tasks.in(edit).schedules.find((schedule) => schedule.id === id);
}
