import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Gateway } from "../gateway/gateway.ts";
import type { Parts } from "../gateway/parts.ts";
import { type LoadOptions, loadSettings } from "../settings/load.ts";
import type { Settings } from "../settings/settings.ts";
import { refuseUnprotectedStore } from "../store/exposure.ts";
import { needsMigration } from "../store/format.ts";
import { openStore } from "../store/index.ts";
import type { Store } from "../store/store.ts";
import { createLog, type Log } from "../util/log.ts";
import { createWorkspaces } from "../workspace/index.ts";
import { makeRoom } from "../workspace/limits/make-room.ts";
import { Secrets } from "../workspace/secrets/index.ts";
import { agentsFor } from "./agents.ts";
import { adoptVariables } from "./process-variables.ts";
import type { System } from "./system.ts";

/** Hosts allow ten seconds between SIGTERM and SIGKILL. */
const SHUTDOWN_MS = 8000;
/** The tools of a slower server join the turns that start after it has answered. */
const MCP_WAIT_MS = 2000;

export interface OpenParts extends Parts {
  close(gateway?: Gateway): Promise<void>;
}

/** `chat` and `run` work inside other people's projects, whose `.env` is not meant for Goalpost. */
export function readSettings(
  config: string | undefined,
  isServer: boolean,
  overrides: NodeJS.ProcessEnv = {},
  system: System = process,
): Settings {
  const options = {
    config,
    useCurrentFolder: isServer,
    environment: { ...process.env, ...overrides },
    cwd: system.cwd(),
  };
  const { settings, warnings } = isServer ? loadSettings(options) : loadDespitePort(options);
  for (const warning of warnings) system.stderr.write(`warning: ${warning}\n`);
  return settings;
}

/** For commands that serve nothing: an inherited `PORT` is often another program's, and must not stop them. */
export function loadDespitePort(options: LoadOptions): ReturnType<typeof loadSettings> & { ignoredPort?: true } {
  try {
    return loadSettings(options);
  } catch {
    return {
      ...loadSettings({ ...options, environment: { ...options.environment, PORT: undefined } }),
      ignoredPort: true,
    };
  }
}

/** Builds everything that the gateway works with. `claim` takes the store's lock, before anything else is touched. */
export async function openParts(
  settings: Settings,
  mode: Parts["mode"],
  system: System,
  claim?: (store: Store, log: Log) => Promise<void>,
): Promise<OpenParts> {
  await adoptVariables(settings);
  const { dataDir, sandbox, secrets, fileVariables } = settings;
  const known = new Secrets(dataDir, secrets);
  const { mask, maskOwn } = known;
  // In a terminal the chat itself tells what happens, so only a level that was asked for adds to it.
  const level = mode !== "server" && settings.logLevel === "info" ? "error" : settings.logLevel;
  const log = createLog(level, mask, mode !== "server" || system.stderr.isTTY, system);
  await makeRoom(dataDir, log);
  // The sandbox is tried while the store opens.
  const options = { dataDir, sandbox, secrets, mask: maskOwn, settingsFile: settings.file, log };
  const probing = createWorkspaces(options);
  probing.catch(() => {});
  await refuseUnprotectedStore(settings.storeUrl, sandbox);
  const store = await openStore({ dataDir, url: settings.storeUrl });
  await claim?.(store, log).catch((error) => store.close().then(() => Promise.reject(error)));
  let workspaces = await probing;
  const canAsk = mode !== "unattended" && system.stdin.isTTY && system.stdout.isTTY;
  if (workspaces.confinement.state === "refusing" && canAsk) {
    const { offerToRunUnconfined } = await import("./no-sandbox.ts");
    if (await offerToRunUnconfined(settings, workspaces.confinement.detail)) {
      await refuseUnprotectedStore(settings.storeUrl);
      workspaces = await createWorkspaces({ ...options, sandbox: { ...sandbox, mode: "off" } });
    }
  }
  // A machine leaves the migration to its gateway, and joins only a gateway of its own version.
  if ((claim || mode !== "server") && (await needsMigration(store))) {
    const { migrate } = await import("../store/migrations/index.ts");
    await migrate(store, { dataDir, homeOf: workspaces.home, hasLock: claim !== undefined });
  }
  const orphans = await workspaces.endOrphans();
  if (orphans > 0) log.warn({ orphans }, "Ended commands that an earlier run left behind");

  const { environment } = workspaces;
  const onNotice = (notice: string): void =>
    mode === "server" ? log.warn(notice) : void system.stderr.write(`${mask(notice)}\n`);
  const mcp = existsSync(join(dataDir, "mcp.json"))
    ? await (await import("../agent/mcp/index.ts")).connectMcp({ dataDir, log, environment, fileVariables, onNotice })
    : undefined;
  if (mcp) {
    known.addOwn(mcp.secrets);
    // A single run may be over in one turn, so it waits for all its tools.
    await (mode === "unattended" ? mcp.ready : Promise.race([mcp.ready, sleep(MCP_WAIT_MS)]));
  }

  const close = async (gateway?: Gateway): Promise<void> => {
    const closing = Promise.resolve(gateway?.stop()).then(() => Promise.all([mcp?.close(), store.close()]));
    await Promise.race([closing.catch((err) => log.error({ err }, "The shutdown was not clean")), sleep(SHUTDOWN_MS)]);
  };
  return {
    settings,
    store,
    log,
    mask,
    secrets: known,
    ...agentsFor(settings, log),
    workspaces,
    extraTools: mcp?.tools ?? [],
    toolNotices: mcp && (() => [...mcp.notices, ...mcp.remarks]),
    mode,
    close,
  };
}
