import { isRequestOpen } from "../chat/approvals.ts";
import { parseCommand } from "../commands/handler.ts";
import { hasWork } from "../features/records.ts";
import { isLive } from "../goal/goal.ts";
import type { Settings } from "../settings/settings.ts";
import { nameOfWorker } from "./agents.ts";
import { EXIT, signalled } from "./exit.ts";
import { type Local, openLocal } from "./local.ts";
import { readSettings } from "./parts.ts";

export function chat({ config }: { config?: string }): Promise<number> {
  return chatIn({ ...readSettings(config, false), workspace: process.cwd() });
}

export async function chatIn(settings: Settings & { workspace: string }): Promise<number> {
  const { workspace } = settings;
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
    if (!process.stdin.isTTY) await finishUnattended(local);
    leave(EXIT.ok);
  };
  const local = await openLocal(settings, "terminal", {
    input: process.stdin,
    output: process.stdout,
    onInterrupt,
    onEnd,
  });
  process.on("SIGINT", onInterrupt);
  void signalled("SIGTERM", "SIGHUP").then(() => leave(EXIT.ok));
  if (process.stdout.isTTY) {
    const { confined, detail } = local.gateway.shared.workspaces.confinement;
    console.log(`Goalpost with ${nameOfWorker(settings)}, in ${workspace}${confined ? "" : `\n${detail}`}`);
    console.log(
      "Try /goal followed by what you want done, or /help.\nCtrl-C stops the agent, and /exit or Ctrl-D leaves.\n",
    );
  }
  await local.live();
  await local.gateway.start();
  const exitCode = await left;
  const { goal } = (await local.live()).chat.record;
  await local.close();
  if (isLive(goal)) console.log("The goal is unfinished. It carries on when you next open this chat.");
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
