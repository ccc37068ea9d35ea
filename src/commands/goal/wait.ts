import { parseDuration } from "../../goal/amounts.ts";
import { MAX_TIME_WAIT_MS, waitFor } from "../../goal/rules/turns.ts";
import { Refusal } from "../../util/errors.ts";
import { identify } from "../../workspace/process/identity.ts";
import { type CommandContext, type Outcome, requireGoal } from "../command.ts";

const LONGEST_TARGET = 60;

export function isWaitTarget(rest: string): boolean {
  // Matches a pid or a duration, such as `10 more minutes`.
  return rest.length <= LONGEST_TARGET && /^-?\d[\d.]*\s*(more\s+)?[a-z]*(\s*\d+\s*[a-z]+)*$/i.test(rest);
}

export async function wait({ chat, argument }: CommandContext): Promise<Outcome> {
  requireGoal(chat);
  if (!argument)
    throw new Refusal("Say what to wait for: a pid, as in /goal wait 4242, or a time, as in /goal wait 10m.");
  if (!/^\d+$/.test(argument)) {
    const milliseconds = parseDuration(argument.replace(/\bmore\s+/i, ""));
    if (milliseconds > MAX_TIME_WAIT_MS)
      throw new Refusal("A wait lasts 24 hours at most. For longer, use /goal pause.");
    return { type: "wait", wait: waitFor({ seconds: milliseconds / 1000 }, Date.now()) };
  }
  const pid = Number(argument);
  const onProcess = waitFor({ process: pid }, Date.now());
  if ((await chat.folder.runningProcesses()).some((own) => own.pid === pid)) return { type: "wait", wait: onProcess };
  const identity = pid > 0 ? identify(pid) : undefined;
  if (!identity)
    throw new Refusal(`No process ${pid} is running. To wait for a time, add a unit, as in /goal wait 10m.`);
  return { type: "wait", wait: { ...onProcess, on: "pid", identity } };
}
