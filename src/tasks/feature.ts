import { parseCommand } from "../commands/handler.ts";
import { AT_ONCE, type Feature } from "../features/feature.ts";
import { count } from "../util/text.ts";
import { schedule } from "./schedule-command.ts";
import { addressChat } from "./shared-chat.ts";
import { nextRunAt, tasks } from "./state.ts";
import { task } from "./task-command.ts";

/** Both launching and tidying run git and commands. */
const CHECKOUTS_AT_ONCE = { concurrency: 2 };
const MAY_MEAN_A_TASK = ["stop", "status", "approve", "deny"];

/** Tasks, which run beside the chat's own goal, and schedules, which repeat a goal. */
export const tasksFeature: Feature = {
  slice: tasks,
  commands: [task, schedule],
  timers: {
    launch: {
      dueAt: (record) => (tasks.of(record).launches.length > 0 ? AT_ONCE : undefined),
      run: async (chat, signal) => (await import("./launch.ts")).launchNext(chat, signal),
      limit: CHECKOUTS_AT_ONCE,
    },
    schedule: { dueAt: nextRunAt, run: async (chat) => (await import("./due.ts")).queueDueRuns(chat) },
    tidy: {
      dueAt: (record) => tasks.of(record).own?.tidyAt,
      run: async (chat, signal) => (await import("./tidy.ts")).tidy(chat, signal),
      limit: CHECKOUTS_AT_ONCE,
    },
  },

  intercept(incoming, desk) {
    const { parent, isPrivate, isTrusted, isButton, text } = incoming;
    if (!isPrivate || isTrusted || isButton) return undefined;
    const command = parseCommand(text);
    const setsUp = command?.name === "repo" || command?.name === "project";
    if (parent || setsUp)
      return import("./topics.ts").then(({ inherit }) => inherit(incoming, command, desk)).then(() => ({ incoming }));
    return !command || MAY_MEAN_A_TASK.includes(command.name) ? addressChat(incoming, command?.name, desk) : undefined;
  },

  on(event, edit) {
    const state = tasks.in(edit);
    const { own, threads, schedules } = state;
    if (event.type === "stopped") {
      const goOn = event.stopsTasks ? threads.filter(({ hint }) => !hint) : threads;
      if (goOn.length + schedules.length > 0)
        event.goesOn.push(
          `${event.stopsTasks ? "Other tasks" : "Tasks"} and schedules go on: see /goals and /schedule.`,
        );
      const dropped = state.launches.splice(0);
      if (dropped.length > 0) return `Dropped ${count(dropped.length, "task")} that had not started.`;
    }
    if (event.type === "moving_machine") {
      state.own = undefined;
      if (own) return "This thread leaves its own checkout, and now works in the workspace like any other chat.";
      if (schedules.some(({ repository }) => !repository))
        return "⚠ Its schedules were set for a folder there. Check them with /schedule.";
    }
    return undefined;
  },
};
