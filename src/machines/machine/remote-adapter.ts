import { readFile } from "node:fs/promises";
import { type Adapter, DeliveryError, type Outgoing, type SendChunk } from "../../adapters/adapter.ts";
import { setRecent } from "../../util/recent.ts";
import { TRANSFER_MS, toGateway } from "../calls.ts";
import { Unanswered } from "../failures.ts";
import type { Terms } from "../roster.ts";
import type { Uplink } from "./uplink.ts";

const RETRY_MS = 500;
/** The gateway says with each send whether the chat is congested, and the answer holds this long. */
const CONGESTED_MS = 10_000;
const REMEMBERED_CHATS = 1000;
const SHORTEST_CHUNK = 1500;

type Part = { from: number; to?: number; bytes?: string };

/** One of the gateway's platforms, as a machine's chats see it. */
export function remoteAdapter(
  { platform, takesFiles, hasCards }: Terms["platforms"][number],
  uplink: Uplink,
  canAnswer: (incoming: string) => boolean,
): Adapter {
  const congestedUntil = new Map<string, number>();

  async function send(chat: string, message: Outgoing, part: Part = { from: 0 }): Promise<string> {
    const call = part.bytes ? { ...toGateway.send, timeoutMs: TRANSFER_MS } : toGateway.send;
    const { messageId, isCongested } = await uplink.ask(call, { chat, message, ...part }).catch(asDelivery);
    setRecent(congestedUntil, chat, isCongested ? Date.now() + CONGESTED_MS : 0, REMEMBERED_CHATS);
    return messageId;
  }

  async function sendWithFile(chat: string, message: Outgoing, path: string): Promise<string> {
    const bytes = await readFile(path, "base64").catch(async () => {
      await send(chat, { ...message, file: undefined });
      throw new Error("it is not on this chat's machine");
    });
    return send(chat, message, { from: 0, bytes });
  }

  /** Only the gateway knows how a platform cuts a text. So a step may be empty, and the last step sends the rest. */
  function prepare(chat: string, message: Outgoing): SendChunk[] {
    const { file, markdown } = message;
    if (file) return [() => sendWithFile(chat, message, file.path)];
    const steps = Math.ceil(markdown.length / SHORTEST_CHUNK) || 1;
    return Array.from(
      { length: steps },
      (_, from) => () => send(chat, message, { from, to: from + 1 < steps ? from + 1 : undefined }),
    );
  }

  return {
    platform,
    takesFiles,
    start: async () => {},
    stop: async () => {},
    health: () => ({ ok: true, detail: "through the gateway" }),
    caughtUp: (signal) => uplink.insist(toGateway.catchUp, { platform }, signal),
    prepare,
    isCongested: (chat) => Date.now() < (congestedUntil.get(chat) ?? 0),
    canAnswer,
    cards: hasCards
      ? {
          edit: (chat, messageId, card) => uplink.ask(toGateway.editCard, { chat, messageId, card }).catch(asDelivery),
          setButtons: (chat, messageId, buttons) =>
            uplink.ask(toGateway.setButtons, { chat, messageId, buttons }).catch(asDelivery),
          pin: (chat, messageId, pinned) =>
            uplink.ask(toGateway.pinCard, { chat, messageId, pinned }).catch(asDelivery),
        }
      : undefined,
    typing: (chat) => uplink.ask(toGateway.typing, chat),
    openThread: (chat, title) => uplink.ask(toGateway.openThread, { chat, title }),
    rolesOf: (chat, user) => uplink.ask(toGateway.rolesOf, { chat, user }),
    download: async (attachment, maxBytes, signal) =>
      Buffer.from(await uplink.insist(toGateway.download, { platform, attachment, maxBytes }, signal), "base64"),
  };
}

/** An absent gateway is no fault of the message, so the outbox keeps the message and retries. */
function asDelivery(error: unknown): never {
  throw error instanceof Unanswered ? new DeliveryError(error.message, { kind: "retry", afterMs: RETRY_MS }) : error;
}
