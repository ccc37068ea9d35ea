import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

/** A service of the host. */
export async function serve(answer: RequestListener, host = "127.0.0.1", port = 0) {
  const server = createServer(answer).listen(port, host);
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(server, { port: (server.address() as AddressInfo).port });
}

/** A free port. It lies below the ephemeral ones, unless `isEphemeral`. */
export async function freePort(isEphemeral = false): Promise<number> {
  const wanted = isEphemeral ? 0 : 20_000 + Math.floor(Math.random() * 10_000);
  const server = await serve(() => {}, "::", wanted).catch(() => undefined);
  if (!server) return freePort();
  await once(server.close(), "close");
  return server.port;
}

export function isListening(port: number) {
  const hex = port.toString(16).toUpperCase().padStart(4, "0");
  return ["tcp", "tcp6"].some((table) =>
    new RegExp(`:${hex} 0+:0000 0A`).test(readFileSync(`/proc/net/${table}`, "utf8")),
  );
}

/**
 * A project whose server answers with `total.txt`. Like many a real gate, `check.js` does not notice that its own
 * server could not start, and asks whatever listens on the port.
 */
export function shop(port: number, total: string, host = "127.0.0.1") {
  return {
    "total.txt": total,
    "server.js": `
      module.exports = require("net")
        .createServer((socket) => socket.on("error", () => {}).end(require("fs").readFileSync("total.txt")))
        .listen(${port}, "${host}");`,
    "ask.js": `
      const socket = require("net").connect(${port}, "${host.includes(":") ? "::1" : "127.0.0.1"}");
      socket.on("data", (total) => {
        console.log("TAP version 13\\n" + (total == "right" ? "ok" : "not ok") + " 1 - the total\\n1..1");
        process.exitCode = Number(total != "right");
      });`,
    "check.js": `const ask = () => require("./ask.js");
      const server = require("./server.js").unref().on("error", ask).on("listening", ask);`,
  };
}
