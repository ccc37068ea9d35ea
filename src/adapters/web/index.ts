import type { HttpSettings } from "../../settings/settings.ts";
import type { Log } from "../../util/log.ts";
import { code } from "../../util/markdown.ts";
import { randomId } from "../../util/text.ts";
import type { Adapter, Host } from "../adapter.ts";
import { createApp, createStandbyApp, DASHBOARD_IS_OFF } from "./app.ts";
import { createHttpServer } from "./server.ts";
import { Uploads } from "./uploads.ts";
import type { Overview } from "./view.ts";

export interface Web {
  /** Empty when no token is set, since nobody could then reach a web chat. */
  adapters: Adapter[];
  /** Answers a hosting platform's health check until `listen` is called. */
  standBy(isStoreUp: () => boolean, log: Log): Promise<void>;
  /** Called before any adapter starts, so that a webhook is served by the time it is registered with its platform. */
  listen(overview: Overview, adapters: readonly Adapter[], log: Log): Promise<void>;
  close(): void;
}

export function createWeb(settings: HttpSettings): Web {
  const { token } = settings;
  const server = createHttpServer(settings);
  /** Set by `listen`, which comes before the adapter starts. */
  let uploads: Uploads;
  let host: Host | undefined;
  const adapter: Adapter = {
    platform: "web",
    start: async (started) => {
      host = started;
    },
    stop: async () => {
      host = undefined;
      server.close();
    },
    health: () => ({ ok: host !== undefined, detail: host ? "listening" : "not started" }),
    // Every message is in the chat's event log already, which is where web clients read it.
    prepare: () => [],
    download: (attachment) => uploads.read(attachment),
    async openThread() {
      const chat = `web:task-${randomId()}`;
      return { chat, link: `the chat ${code(chat)}` };
    },
  };
  return {
    adapters: token ? [adapter] : [],
    async standBy(isStoreUp, log) {
      log.info(`The health check is at ${await server.serve(createStandbyApp(isStoreUp), log)}/healthz`);
    },
    async listen(overview, adapters, log) {
      uploads = new Uploads(overview.dataDir);
      const origin = await server.serve(createApp({ token, overview, adapters, uploads, log, host: () => host }), log);
      log.info(
        token
          ? `The dashboard and HTTP API are at ${origin}`
          : `The health check is at ${origin}/healthz. ${DASHBOARD_IS_OFF}`,
      );
    },
    close: server.close,
  };
}
