import { basename, join } from "node:path";
import type { Handled } from "../adapters/adapter.ts";
import { createTerminalAdapter, type TerminalOptions, typedInto } from "../adapters/terminal/index.ts";
import { Gateway } from "../gateway/gateway.ts";
import type { LiveChat } from "../gateway/live-chat.ts";
import { type Goal, isLive, turnLimit } from "../goal/goal.ts";
import { describeTokens } from "../goal/views/phrases.ts";
import type { Settings } from "../settings/settings.ts";
import { Refusal } from "../util/errors.ts";
import { fingerprint } from "../util/text.ts";
import { FolderLocks } from "../workspace/folder-locks.ts";
import { openParts } from "./parts.ts";
import type { System } from "./system.ts";

/** A gateway with one chat, in this terminal. */
export interface Local {
  gateway: Gateway;
  live(): Promise<LiveChat>;
  /** Sends a command as if it had been typed. */
  send(text: string): Promise<Handled | undefined>;
  close(): Promise<void>;
}

/** Each folder has its own chat, so a conversation is found again where it was left. */
export async function openLocal(
  settings: Settings & { workspace: string },
  mode: "terminal" | "unattended",
  terminal: Omit<TerminalOptions, "chat">,
  system: System = process,
): Promise<Local> {
  const { workspace, dataDir } = settings;
  const name = `${basename(workspace).replace(/\W+/g, "-").slice(0, 30)}-${fingerprint(workspace).slice(0, 8)}`;
  const chat = `terminal:${mode === "unattended" ? "run-" : ""}${name}`;
  const parts = await openParts(settings, mode, system);
  // Two processes must never write one chat's record.
  const locks = new FolderLocks(join(dataDir, "terminals"));
  if (locks.lock(parts.workspaces.home(chat), `process ${process.pid}`)) {
    throw new Refusal(
      `Another goalpost ${mode === "terminal" ? "chat" : "run"} is working in ${workspace}. End it first.`,
    );
  }
  const progress: TerminalOptions["progress"] = () => ({
    goal: progressOf(gateway.chats.all[0]?.chat.record.goal),
    modelCalls: gateway.shared.counters.modelCalls,
  });
  const gateway: Gateway = new Gateway(parts, [createTerminalAdapter({ ...terminal, chat, progress })]);
  return {
    gateway,
    live: () => gateway.chats.open(chat),
    async send(text) {
      const acceptance = await gateway.receive(typedInto(chat, text));
      return acceptance.status === "accepted" ? acceptance.handled : undefined;
    },
    async close() {
      await parts.close(gateway);
      locks.release(`process ${process.pid}`);
    },
  };
}

function progressOf(goal: Goal | undefined): string | undefined {
  if (!goal || !isLive(goal)) return undefined;
  const turn = Math.min(
    goal.turns + (goal.step?.kind === "check" || goal.step?.kind === "judge" ? 0 : 1),
    turnLimit(goal),
  );
  return `⊙ ${goal.status === "waiting" ? "waiting" : `turn ${turn}/${turnLimit(goal)}`} · ${describeTokens(goal)}`;
}
