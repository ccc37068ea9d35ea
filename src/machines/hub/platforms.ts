import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { z } from "zod";
import { type Adapter, DeliveryError } from "../../adapters/adapter.ts";
import { platformOf } from "../../chat/record.ts";
import type { LiveChats } from "../../gateway/live-chats.ts";
import { Refusal } from "../../util/errors.ts";
import { setRecent } from "../../util/recent.ts";
import { toGateway } from "../calls.ts";
import { Unanswered } from "../failures.ts";
import type { Link } from "../link.ts";

const REMEMBERED_STEPS = 5000;

type Sending = z.infer<typeof toGateway.send.input>;

/** Makes the platforms' calls for the machines. */
export function servePlatforms(serve: Link["serve"], chats: LiveChats): void {
  const adapterOf = (platform: string): Adapter => {
    const adapter = chats.adapterOf(platform);
    if (adapter && chats.isOnline(platform)) return adapter;
    throw new Unanswered(`The gateway is not connected to ${platform}.`);
  };
  const adapterFor = (chat: string): Adapter => adapterOf(platformOf(chat));
  /** Recent sends. A machine that gets no answer asks again, and the chat must not get a message twice. */
  const sent = new Map<string, Promise<string>>();

  /** Returns the id of the last part sent so far, even for a step with no part left to send. */
  async function sendSteps({ chat, message, from, to }: Sending): Promise<string> {
    const keyOf = (index: number): string => `${chat} ${message.id} ${index}`;
    const steps = adapterFor(chat).prepare(chat, message).slice(0, to);
    let rejection: unknown;
    for (const [index, step] of [...steps.entries()].slice(from)) {
      const key = keyOf(index);
      const sending = sent.get(key) ?? step();
      setRecent(sent, key, sending, REMEMBERED_STEPS);
      try {
        await sending;
      } catch (error) {
        sent.delete(key);
        const problem = error instanceof DeliveryError ? error.problem : undefined;
        if (problem?.kind === "moved") await chats.alias(problem.to, chat);
        if (problem && problem.kind !== "rejected") throw error;
        // As in the outbox, a rejected part does not hold back the rest.
        rejection ??= error;
      }
    }
    if (rejection) throw rejection;
    return sent.get(keyOf(steps.length - 1)) ?? "";
  }

  /** The path in a machine's message is on that machine, and is never opened here. */
  async function send(sending: Sending): Promise<string> {
    const { message, bytes = "" } = sending;
    if (!message.file) return sendSteps(sending);
    const folder = await mkdtemp(join(tmpdir(), "goalpost-upload-"));
    try {
      const file = { ...message.file, path: join(folder, "file") };
      await writeFile(file.path, bytes, "base64");
      return await sendSteps({ ...sending, message: { ...message, file } });
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }

  serve(toGateway.send, async (sending) => ({
    messageId: await send(sending),
    isCongested: adapterFor(sending.chat).isCongested?.(sending.chat) ?? false,
  }));
  serve(toGateway.editCard, async ({ chat, messageId, card }) => adapterFor(chat).cards?.edit(chat, messageId, card));
  serve(toGateway.setButtons, async ({ chat, messageId, buttons }) =>
    adapterFor(chat).cards?.setButtons(chat, messageId, buttons),
  );
  serve(toGateway.pinCard, async ({ chat, messageId, pinned }) => adapterFor(chat).cards?.pin(chat, messageId, pinned));
  serve(toGateway.typing, async (chat) => adapterFor(chat).typing?.(chat));
  serve(toGateway.rolesOf, ({ chat, user }) => adapterFor(chat).rolesOf?.(chat, user));
  serve(toGateway.openThread, ({ chat, title }) => adapterFor(chat).openThread?.(chat, title) ?? lacks("threads"));
  serve(toGateway.download, async ({ platform, attachment, maxBytes }, { signal }) =>
    (await (adapterOf(platform).download?.(attachment, maxBytes, signal) ?? lacks("files"))).toString("base64"),
  );
}

function lacks(feature: string): never {
  throw new Refusal(`This kind of chat has no ${feature}.`);
}
