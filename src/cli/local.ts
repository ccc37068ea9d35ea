import { basename, join } from "node:path";
import type { Adapter, Handled } from "../adapters/adapter.ts";
import { Gateway } from "../gateway/gateway.ts";
import type { Session } from "../gateway/session/session.ts";
import type { Settings } from "../settings/settings.ts";
import { Refusal } from "../util/errors.ts";
import { fingerprint, randomId } from "../util/text.ts";
import { FolderClaims } from "../workspace/folder-claims.ts";
import { openParts } from "./parts.ts";

/** A gateway with one chat, in this terminal. */
export interface Local {
  gateway: Gateway;
  session(): Promise<Session>;
  /** Sends a command as if it had been typed. */
  send(text: string): Promise<Handled | undefined>;
  close(): Promise<void>;
}

/** Each folder has its own chat, so a conversation is found again where it was left. */
export async function openLocal(
  settings: Settings & { workspace: string },
  mode: "terminal" | "unattended",
  createAdapter: (chat: string) => Adapter,
): Promise<Local> {
  const { workspace, dataDir } = settings;
  const name = `${basename(workspace).replace(/\W+/g, "-").slice(0, 30)}-${fingerprint(workspace).slice(0, 8)}`;
  const chat = `terminal:${mode === "unattended" ? "run-" : ""}${name}`;
  const parts = await openParts(settings, mode);
  // Two processes must never write one chat's record.
  const locks = new FolderClaims(join(dataDir, "terminals"));
  if (locks.claim(parts.workspaces.home(chat), `process ${process.pid}`)) {
    throw new Refusal(
      `Another goalpost ${mode === "terminal" ? "chat" : "run"} is working in ${workspace}. End it first.`,
    );
  }
  const gateway = new Gateway(parts, [createAdapter(chat)]);
  return {
    gateway,
    session: () => gateway.sessions.open(chat),
    async send(text) {
      const sender = { id: "local", name: "you" };
      const receipt = await gateway.receive({ id: randomId(), chat, sender, text, isPrivate: true, isTrusted: true });
      return receipt.status === "accepted" ? receipt.handled : undefined;
    },
    async close() {
      await parts.close(gateway);
      locks.release(`process ${process.pid}`);
    },
  };
}
