import { isRequestOpen } from "../chat/approvals.ts";
import { parseCommand } from "../commands/handler.ts";
import { hasWork } from "../features/records.ts";
import { isLive } from "../goal/goal.ts";
import type { Settings } from "../settings/settings.ts";
import { nameOfWorker } from "./agents.ts";
import { EXIT } from "./exit.ts";
import { type Local, openLocal } from "./local.ts";
import { readSettings } from "./parts.ts";
import type { System } from "./system.ts";

export function chat({ config }: { config?: string }, system: System = process): Promise<number> {
  return chatIn({ ...readSettings(config, false, {}, system), workspace: system.cwd() }, system);
}

export async function chatIn(settings: Settings & { workspace: string }, system: System): Promise<number> {
  const { workspace } = settings;
  const { stdin: input, stdout: output } = system;
  let leave: (exitCode: number) => void = () => {};
  const left = new Promise<number>((resolve) => {
    leave = resolve;
  });
  const onInterrupt = async (): Promise<void> => {
    const live = await local.live();
    if (hasWork(live.chat.record) || (await live.folder.runningProcesses()).length > 0) await local.send("/stop");
    else leave(EXIT.interrupted);
  };
  // Piped input ends long before its answers do. At a prompt, Ctrl-D means now: the goal carries on next time.
  const onEnd = async (): Promise<void> => {
    if (!input.isTTY) await finishUnattended(local);
    leave(EXIT.ok);
  };
  const local = await openLocal(settings, "terminal", { input, output, onInterrupt, onEnd }, system);
  system.on("SIGINT", onInterrupt);
  for (const signal of ["SIGTERM", "SIGHUP"]) system.on(signal, () => leave(EXIT.ok));
  const { log, workspaces } = local.gateway.shared;
  if (output.isTTY) {
    const { confined, detail } = workspaces.confinement;
    log.print(`Goalpost with ${nameOfWorker(settings)}, in ${workspace}${confined ? "" : `\n${detail}`}`);
    log.print(
      "Try /goal followed by what you want done, or /help.\nCtrl-C stops the agent, and /exit or Ctrl-D leaves.\n",
    );
  }
  await local.live();
  await local.gateway.start();
  const exitCode = await left;
  const { goal } = (await local.live()).chat.record;
  await local.close();
  if (isLive(goal)) log.print("The goal is unfinished. It carries on when you next open this chat.");
  return exitCode;
}

/** Once the input has ended nobody can approve anything, so no request is left to wait for its timeout. */
async function finishUnattended(local: Local): Promise<void> {
  const live = await local.live();
  local.gateway.shared.mode = "unattended";
  const isAnswered = live.chat.record.inbox.some(({ text }) =>
    ["approve", "deny"].includes(parseCommand(text)?.name ?? ""),
  );
  if (isRequestOpen(live.chat.record) && !isAnswered) await local.send("/deny");
  await live.settled();
}
