import { setMaxListeners } from "node:events";
import { GatewayDispatchEvents, type GatewayDispatchPayload, type GatewayReadyDispatchData, Routes } from "discord.js";
import type { DiscordSettings } from "../../settings/settings.ts";
import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Adapter, Host } from "../adapter.ts";
import { TRANSFER_TIMEOUT_MS } from "../http.ts";
import { createRest, retrying } from "./api.ts";
import { download } from "./attachments.ts";
import { slashCommand } from "./commands.ts";
import { Connection } from "./connection.ts";
import { Cursors } from "./cursors.ts";
import { handleInteraction } from "./interactions.ts";
import { inviteLink } from "./invite.ts";
import type { Bot } from "./messages.ts";
import { PointedAt } from "./pointed-at.ts";
import { Unaddressed } from "./quotes.ts";
import { Reader } from "./reader.ts";
import { Sender } from "./sender.ts";
import { threadsOf } from "./threads.ts";

export function createDiscordAdapter(settings: DiscordSettings, options: { log: Log; pacing: boolean }): Adapter {
  const { log, pacing } = options;
  const stopping = new AbortController();
  const { signal } = stopping;
  // Every channel that is catching up may add a listener to the signal.
  setMaxListeners(0, signal);
  // Separate from the gateway client's REST client, so that sending goes on while the gateway client is replaced.
  const rest = createRest(settings);
  const uploads = createRest(settings, TRANSFER_TIMEOUT_MS);
  const sender = new Sender(rest, uploads, pacing);
  const connection = new Connection(settings, log, pacing);
  let running: Promise<void> | undefined;
  let isRegistered = false;
  let caughtUp = async (): Promise<unknown> => undefined;

  function detach(task: Promise<unknown>, failure: string): void {
    task.catch((error) => signal.aborted || log.warn({ reason: messageOf(error) }, `Discord: ${failure}`));
  }

  async function register(host: Host, { application, guilds }: GatewayReadyDispatchData): Promise<void> {
    if (isRegistered) return;
    if (guilds.length === 0) log.info(`Discord: the bot is in no server yet. Invite it: ${inviteLink(application.id)}`);
    const body = host.commands.map(slashCommand);
    await retrying(() => rest.put(Routes.applicationCommands(application.id), { body }), signal);
    isRegistered = true;
  }

  async function run(host: Host, onCaughtUp: () => void): Promise<void> {
    const { commands } = host;
    const cursors = new Cursors(host, log);
    await cursors.load();
    const bot: Bot = {
      commands,
      isSelf: (id) => connection.isSelf(id),
      listensIn: host.listensIn,
      awaitsAnswer: host.awaitsAnswer,
      unaddressed: new Unaddressed(),
      pointedAt: new PointedAt(rest, (id) => connection.isSelf(id)),
    };
    const reader = new Reader({ host, bot, rest, sender, cursors, log, signal });
    caughtUp = () => reader.caughtUp();
    const onEvent = (event: GatewayDispatchPayload): void => {
      if (event.t === GatewayDispatchEvents.Ready) {
        detach(reader.catchUp(connection.serversKnown()).finally(onCaughtUp), "cannot catch up");
        detach(register(host, event.d), "cannot register the slash commands");
      } else if (event.t === GatewayDispatchEvents.MessageCreate) {
        detach(reader.message(event.d), "cannot read a message");
      } else if (event.t === GatewayDispatchEvents.InteractionCreate) {
        detach(handleInteraction(event.d, { commands, rest, reader, sender }), "cannot answer an interaction");
      }
    };
    await connection.run(onEvent, signal).finally(() => cursors.save());
  }

  return {
    platform: "discord",
    start: (host) =>
      new Promise((resolve, reject) => {
        let hasStarted = false;
        const onCaughtUp = (): void => {
          hasStarted = true;
          resolve();
        };
        running = run(host, onCaughtUp).then(resolve, (error) =>
          hasStarted ? log.error(messageOf(error)) : reject(error),
        );
      }),
    async stop(): Promise<void> {
      stopping.abort();
      await running;
      for (const client of [rest, uploads]) {
        client.clearHashSweeper();
        client.clearHandlerSweeper();
      }
    },
    caughtUp: () => caughtUp(),
    health: () => connection.health,
    prepare: (chat, message) => sender.prepare(chat, message),
    canAnswer: (incoming) => sender.deferredReplies.has(incoming),
    takesFiles: true,
    allowlist: { users: settings.allowedUsers, roles: settings.allowedRoles },
    cards: sender,
    ...threadsOf(rest, signal),
    typing: (chat) => sender.typing(chat),
    download,
  };
}
