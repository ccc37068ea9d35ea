import { z } from "zod";
import { incomingSchema, threadSchema } from "../adapters/adapter.ts";
import type { ChatRecord } from "../chat/record.ts";
import { defineSlice, type Slice } from "../chat/slice.ts";
import { repositorySchema } from "../forge/state.ts";
import { newGoalSchema } from "../goal/goal.ts";

/** Present on a chat that /task or a schedule has opened, and on a topic that has inherited a repository. */
const taskSchema = z.object({
  parent: z.string(),
  /** The user has opened it as a topic, so it is no task, and only its checkout is kept like one. */
  isTopic: z.boolean().optional(),
  /** When to see whether the checkout can go. Absent once the checkout is removed. */
  tidyAt: z.number().optional(),
});

/** A task or a scheduled run that has yet to start. */
const launchSchema = z.object({
  goal: newGoalSchema,
  /** Where it works. A scheduled run has its schedule's. */
  repository: repositorySchema.optional(),
  /** The id of its schedule. */
  schedule: z.string().optional(),
  /** A user has asked for the launch just now, and waits for an answer. */
  isAsked: z.boolean(),
  /** The id of that user's /task. */
  message: z.string().optional(),
  /** Stored as soon as the thread is open, so that a restart opens no second thread. */
  thread: threadSchema.optional(),
});
export type Launch = z.infer<typeof launchSchema>;

const scheduleSchema = z.object({
  id: z.string(),
  /** The time as it is shown to users, such as `daily 03:00`. */
  when: z.string(),
  /** A cron line, or milliseconds. */
  rhythm: z.union([z.string(), z.number()]),
  /** The schedule runs even when its gates pass already. */
  isAlways: z.boolean(),
  /** Without the project's defaults, which are added at each run. */
  goal: newGoalSchema,
  /** The repository, if any, and the absolute folder that the schedule was set for. */
  repository: repositorySchema.optional(),
  folder: z.string(),
  owner: incomingSchema.pick({ sender: true, isTrusted: true }),
  /** Absent while the schedule is suspended. */
  nextAt: z.number().optional(),
  failures: z.number(),
  /** The latest run, until its outcome has been counted in `failures`. */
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
