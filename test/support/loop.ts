import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Bot } from "./bot.ts";
import { call, type Seen } from "./fake-model.ts";
import { until } from "./until.ts";

export const shell = (command: string, extra = {}) => call("shell", { command, ...extra });
export const write = (path: string, content: string) => call("write_file", { path, content });
export const updateGoal = (action: string, extra = {}) => call("update_goal", { action, ...extra });

/** A command that runs until the test creates the file. */
export const awaitFile = (name: string) => `until [ -e ${name} ]; do sleep 0.05; done`;

/** A workspace file's text, if it exists. */
export function fileOf(bot: Bot, name: string) {
  const path = join(bot.workspace, name);
  return existsSync(path) ? readFileSync(path, "utf8") : undefined;
}

/** The pid that a command has written into a workspace file. */
export const pidIn = (bot: Bot, name: string) => until(() => Number(fileOf(bot, name)), `a pid in ${name}`);

/** A zombie has ended, whether or not anything collects it. */
export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return !existsSync("/proc/self") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** The scratchpad's path, as the agent was told it. */
export const scratchpadIn = ({ text }: Seen) => /GOAL\.json: (\S+)/.exec(text)?.[1] ?? "/no-scratchpad-was-named";

export const startedPidIn = ({ text }: Seen) => Number([...text.matchAll(/with pid (\d+)/g)].at(-1)?.[1]);

export const toolResults = ({ messages }: Seen) =>
  messages.filter(({ role }) => role === "tool").map(({ text }) => text);

export const rolesOf = (requests: Seen[]) => requests.map(({ role }) => role).join(" ");
