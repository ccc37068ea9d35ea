import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import type { Adapter } from "../adapters/adapter.ts";
import { Gateway } from "../gateway/gateway.ts";
import { loadWork } from "../gateway/jobs.ts";
import { GatewayOverview } from "../gateway/overview.ts";
import type { Parts } from "../gateway/parts.ts";
import { wireOf } from "../model/wires/index.ts";
import { Refusal } from "../util/errors.ts";
import { nameOfWorker } from "./agents.ts";
import { EXIT, signalled } from "./exit.ts";
import { openParts, readSettings } from "./parts.ts";
import { standBy } from "./standby.ts";

export async function start({ config }: { config?: string }): Promise<number> {
  const settings = readSettings(config, true);
  if (!settings.telegram && !settings.discord && !settings.http?.token) {
    if (!process.stdin.isTTY) {
      throw new Refusal(
        "There is nothing to serve. Set TELEGRAM_BOT_TOKEN, DISCORD_BOT_TOKEN or PORT with GOALPOST_HTTP_TOKEN, or run goalpost chat.",
      );
    }
    console.log("No bot token is set, so this is the terminal chat.");
    // `npm start` runs in Goalpost's own folder, where the agent could rewrite what the next start runs.
    const isOwnFolder = resolve(fileURLToPath(import.meta.url), "../../..") === process.cwd();
    const workspace = settings.workspace ?? (isOwnFolder ? join(settings.dataDir, "workspace") : process.cwd());
    return (await import("./chat.ts")).chatIn({ ...settings, workspace });
  }
  // Left alone, V8 lets the heap grow to four times what is alive before it collects.
  setFlagsFromString("--heap-growing-percent=110");
  const stopped = signalled("SIGTERM", "SIGINT", "SIGHUP");
  let exitCode: number = EXIT.ok;
  const stopping = new AbortController();
  void stopped.then(() => stopping.abort());
  const web = settings.http && (await import("../adapters/web/index.ts")).createWeb(settings.http);
  // It loads while the store and the sandbox's probe are waited for. A failure shows where it is imported again.
  if (settings.telegram) import("../adapters/telegram/index.ts").catch(() => {});
  const parts = await openParts(settings, "server", (store, log) => {
    const onLost = (): void => {
      log.error("Another gateway has taken over the store, so this one stops");
      exitCode = EXIT.unfinished;
      process.kill(process.pid, "SIGTERM");
    };
    return settings.standby ? standBy(store, { log, web, signal: stopping.signal, onLost }) : store.lockGateway(onLost);
  }).catch((error) => {
    web?.close();
    if (!stopping.signal.aborted) throw error;
  });
  if (!parts) return EXIT.ok;
  const { log, workspaces } = parts;
  log[workspaces.confinement.confined ? "info" : "warn"](workspaces.confinement.detail);
  // One chat's stray failure must not take every other chat's goal down with it.
  process.on("unhandledRejection", (err) => log.error({ err }, "An error was not handled"));
  const gateway = new Gateway(parts, [...(await loadAdapters(parts)), ...(web?.adapters ?? [])]);
  try {
    await web?.listen(new GatewayOverview(gateway), gateway.adapters, log);
    const started = gateway.start().then(async () => {
      log.info({ model: nameOfWorker(settings) }, "Goalpost is running");
      // Loaded now, so that the first message does not wait for them.
      await Promise.all([settings.model.name && wireOf(settings.model.api), loadWork()]);
      await Promise.all([
        import("../agent/builtin/loop.ts"),
        import("../model/provider.ts"),
        import("../workspace/open.ts"),
      ]);
      // The default again, which main.ts holds back while the code loads.
      setFlagsFromString("--semi-space-growth-factor=2");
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
