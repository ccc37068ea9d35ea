import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { download as fromDiscord } from "../../src/adapters/discord/attachments.ts";
import { download as fromTelegram } from "../../src/adapters/telegram/download.ts";
import { abortsAfter } from "../../src/util/time-limit.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");
const file = { kind: "document", name: "log.txt" } as const;
const neverStopped = new AbortController().signal;

/** A file host that sends the start of a file and then nothing, while garbage is collected again and again. */
async function stallingHost() {
  const server = createServer((request, response) => {
    if (request.url?.endsWith("/getFile")) response.end('{"ok":true,"result":{"file_path":"log.txt"}}');
    else response.write("The start");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const collecting = setInterval(collectGarbage, 100);
  onTestFinished(() => {
    clearInterval(collecting);
    server.close().closeAllConnections();
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test.each(["Telegram", "Discord"])(
  "a stalled download from %s ends at its limit",
  async (platform) => {
    const host = await stallingHost();
    const settings = { token: "1:made-up", apiRoot: host, allowedUsers: [] };
    const download = platform === "Discord" ? fromDiscord : fromTelegram.bind(undefined, settings);
    const inTime = AbortSignal.any([neverStopped, abortsAfter(500)]);
    await expect(download({ ...file, reference: host }, 1000, inTime)).rejects.toThrow("no answer in 0.5 s");
  },
  15_000,
);
