import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import type { HttpSettings } from "../../settings/settings.ts";
import { codeOf, messageOf, Refusal } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";

const MAX_CONNECTIONS = 1024;
/** Limits on receiving a request, which may be a phone's upload. Responses, such as streams, have no limit. */
const TIMEOUTS_MS = { headersTimeout: 30_000, requestTimeout: 180_000 };

export interface HttpServer {
  /** Listens, and returns the origin. A later call swaps the routes, so the port stays open through a takeover. */
  serve(app: Hono, log: Log): Promise<string>;
  close(): void;
}

export function createHttpServer({ port, host }: HttpSettings): HttpServer {
  let respond: RequestListener | undefined;
  const server = createServer(TIMEOUTS_MS, (...exchange) => respond?.(...exchange));
  server.maxConnections = MAX_CONNECTIONS;
  return {
    async serve(app, log) {
      // The model and chat clients share this process, and need the real Request and Response.
      respond = getRequestListener(app.fetch, { overrideGlobalObjects: false });
      if (!server.listening) {
        await once(server.listen(port, host), "listening").catch((error) => {
          throw new Refusal(
            codeOf(error) === "EADDRINUSE"
              ? `Port ${port} is in use on ${host}. Stop the program that has it, or set PORT to another one.`
              : `The HTTP server cannot listen (${messageOf(error)}). Check PORT and GOALPOST_HTTP_HOST.`,
          );
        });
        server.on("error", (err) => log.error({ err }, "The HTTP server could not accept a connection"));
      }
      return `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
