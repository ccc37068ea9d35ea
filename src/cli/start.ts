import { once } from "node:events";
import { join } from "node:path";
import type { Adapter } from "../adapters/adapter.ts";
import { Gateway } from "../gateway/gateway.ts";
import type { Parts } from "../gateway/parts.ts";
import { Refusal } from "../util/errors.ts";
import { nameOfWorker } from "./agents.ts";
import { EXIT, untilSignalled } from "./exit.ts";
import { isOwnFolder } from "./own-folder.ts";
import { openParts, readSettings } from "./parts.ts";
import { prepareServer, warmUp } from "./server.ts";
import { standBy } from "./standby.ts";
import type { System } from "./system.ts";

export async function start({ config }: { config?: string }, system: System = process): Promise<number> {
  const settings = readSettings(config, true, {}, system);
  if (!settings.telegram && !settings.discord && !settings.http?.token) {
    if (!system.stdin.isTTY) {
      throw new Refusal(
        "There is nothing to serve. Set TELEGRAM_BOT_TOKEN, DISCORD_BOT_TOKEN or PORT with GOALPOST_HTTP_TOKEN, or run goalpost chat.",
      );
    }
    system.stdout.write("No bot token is set, so this is the terminal chat.\n");
    // `npm start` runs in Goalpost's own folder, where the agent could rewrite what the next start runs.
    const workspace =
      settings.workspace ?? (isOwnFolder(system.cwd()) ? join(settings.dataDir, "workspace") : system.cwd());
    return (await import("./chat.ts")).chatIn({ ...settings, workspace }, system);
  }
  const stopping = untilSignalled(system);
  const stopped = once(stopping, "abort");
  let exitCode: number = EXIT.ok;
  const web = settings.http && (await import("../adapters/web/index.ts")).createWeb(settings.http);
  // The adapter loads while the store and the sandbox's probe are waited for. A failure shows where it is imported again.
  if (settings.telegram) import("../adapters/telegram/index.ts").catch(() => {});
  const parts = await openParts(settings, "server", system, (store, log) => {
    const onLost = (): void => {
      log.error("Another gateway has taken over the store, so this one stops");
      exitCode = EXIT.unfinished;
      system.emit("SIGTERM");
    };
    return settings.standby ? standBy(store, { log, web, signal: stopping, onLost }) : store.lockGateway(onLost);
  }).catch((error) => {
    web?.close();
    if (!stopping.aborted) throw error;
  });
  if (!parts) return EXIT.ok;
  const { log } = parts;
  prepareServer(parts, system);
  const adapters = [...(await loadAdapters(parts)), ...(web?.adapters ?? [])];
  if (settings.storeUrl && !settings.hasMachines)
    await (await import("../machines/roster.ts")).closeRoster(parts.store);
  const hub = settings.hasMachines
    ? await (await import("../machines/hub/hub.ts")).openHub(parts, adapters)
    : undefined;
  const gateway = hub ?? new Gateway(parts, adapters);
  try {
    if (web) {
      const { GatewayOverview } = await import("../gateway/overview/index.ts");
      await web.listen(new GatewayOverview(gateway, hub?.inspector), adapters, log);
    }
    const started = gateway.start().then(() => {
      log.info({ model: nameOfWorker(settings) }, "Goalpost is running");
      return warmUp(settings);
    });
    await Promise.race([stopped, started.then(() => stopped)]);
  } finally {
    // A gateway that stands by on this machine needs the port as soon as it has the lock.
    web?.close();
    await parts.close(gateway);
  }
  return exitCode;
}

/** A platform's library is large, so it is loaded only when the platform is configured. */
async function loadAdapters({ settings, log }: Parts): Promise<Adapter[]> {
  const { telegram, discord } = settings;
  const options = { log, pacing: settings.sendPacing };
  const adapters = await Promise.all([
    telegram &&
      import("../adapters/telegram/index.ts").then((module) => module.createTelegramAdapter(telegram, options)),
    discord && import("../adapters/discord/index.ts").then((module) => module.createDiscordAdapter(discord, options)),
  ]);
  return adapters.filter((adapter) => adapter !== undefined);
}
