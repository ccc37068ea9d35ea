import type { TelegramSettings } from "../../settings/settings.ts";
import { Refusal } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Adapter, Host } from "../adapter.ts";
import { TRANSFER_TIMEOUT_MS } from "../http.ts";
import { createApi, describe, isAnswer, UPDATE_KINDS } from "./api.ts";
import { Connection, TIMINGS, type Timings } from "./connection.ts";
import { download } from "./download.ts";
import { Poller } from "./poller.ts";
import { Receiver } from "./receiver.ts";
import { Sender } from "./sender.ts";
import { Topics } from "./topics.ts";
import { Translator } from "./translator.ts";
import { receiveWebhook } from "./webhook.ts";

export function createTelegramAdapter(
  settings: TelegramSettings,
  options: { log: Log; pacing: boolean; timings?: Partial<Timings> },
): Adapter {
  const { log } = options;
  const { webhook } = settings;
  const timings = { ...TIMINGS, ...options.timings };
  const stopping = new AbortController();
  const connection = new Connection(stopping.signal, timings, log);
  const setupApi = createApi(settings, timings.requestMs, stopping.signal);
  const pollApi = createApi(settings, timings.pollSeconds * 1000 + timings.requestMs, stopping.signal);
  // Stopping does not abort sends: an aborted send may have arrived, and would be repeated after the restart.
  const sender = new Sender(createApi(settings, timings.requestMs), createApi(settings, TRANSFER_TIMEOUT_MS), options);
  let isTask: Host["listensIn"] = () => false;
  const topics = new Topics(setupApi, (chat) => isTask(chat));
  let receiver: Receiver | undefined;
  let poller: Poller | undefined;

  /** Retries a set-up call until it succeeds or fails for good. Returns undefined if the adapter stops first. */
  async function setUp<T>(call: () => Promise<T>): Promise<T | undefined> {
    while (!stopping.signal.aborted) {
      try {
        return await call();
      } catch (error) {
        if (isAnswer(error, 401) || isAnswer(error, 404)) {
          throw new Refusal("Telegram does not know the token in TELEGRAM_BOT_TOKEN. Copy it again from @BotFather.");
        }
        if (isAnswer(error, 400, /webhook|secret/i)) {
          throw new Refusal(`${describe(error)}. Check TELEGRAM_WEBHOOK_URL and TELEGRAM_WEBHOOK_SECRET.`);
        }
        await connection.backOff(error);
      }
    }
    return undefined;
  }

  async function start(host: Host): Promise<void> {
    isTask = (chat) => host.listensIn(chat);
    const me = await setUp(() => setupApi.getMe());
    if (!me) return;
    receiver = new Receiver(host, new Translator(me, host, settings.forwardWaitMs), sender, log);
    if (webhook) {
      const extras = { secret_token: webhook.secret, allowed_updates: UPDATE_KINDS };
      if (await setUp(() => setupApi.setWebhook(webhook.url, extras))) connection.succeeded({ repeats: false });
    } else {
      poller = new Poller(pollApi, receiver, connection);
      await poller.start(timings.pollSeconds);
    }
    if (stopping.signal.aborted) return;
    log.info(`Telegram is connected as @${me.username}`);
    setupApi
      .setMyCommands(host.commands.map(({ name, description }) => ({ command: name, description })))
      .catch((error) => stopping.signal.aborted || log.warn({ error: describe(error) }, "No Telegram command menu"));
  }

  return {
    platform: "telegram",
    start,
    stop: async () => {
      receiver = undefined;
      stopping.abort();
    },
    caughtUp: async (signal) => poller?.caughtUp(signal),
    health: () => connection.health(),
    prepare: (chat, message) => sender.prepare(chat, message),
    takesFiles: true,
    allowlist: { users: settings.allowedUsers, roles: [] },
    cards: sender,
    openThread: (chat, title) => topics.open(chat, title),
    isCongested: (chat) => sender.isCongested(chat),
    typing: (chat) => sender.typing(chat),
    download: (attachment, maxBytes, signal) => download(settings, attachment, maxBytes, signal),
    webhook: webhook && {
      path: new URL(webhook.url).pathname,
      handle: async (request) =>
        new Response(null, { status: await receiveWebhook(request, webhook.secret, receiver, log) }),
    },
  };
}
