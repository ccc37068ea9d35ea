import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as createHttpServer, request } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scene } from "../support/scene.ts";
import { temporaryFolder } from "../workspace/setup.ts";

async function listen(server: Server): Promise<number> {
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

/** Only this proxy knows the names under `.test`, so nothing gets there without it. It connects to loopback alone. */
async function startProxy(kind: "http" | "socks5") {
  const asked: string[] = [];
  const openings: string[] = [];
  const link = (client: Socket, host: string, port: number, reply: string | Buffer) => {
    asked.push(`${host}:${port}`);
    client.once("data", (bytes) => openings.push(bytes.toString()));
    const server = connect(port, "127.0.0.1", () => client.write(reply, () => client.pipe(server).pipe(client)));
    for (const socket of [client, server])
      socket.on("error", () => {}).on("close", () => [client.destroy(), server.destroy()]);
  };
  const http = createHttpServer((incoming, outgoing) => {
    const { host, port, pathname, search } = new URL(incoming.url ?? "");
    asked.push(host);
    const { method, headers } = incoming;
    const onward = request({ host: "127.0.0.1", port, path: pathname + search, method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  }).on("connect", ({ url, headers }, client: Socket) => {
    if (headers["proxy-authorization"] !== `Basic ${btoa("me:pass word")}`)
      return client.end("HTTP/1.1 407 No\r\n\r\n");
    link(client, url.split(":")[0], Number(url.split(":")[1]), "HTTP/1.1 200 OK\r\n\r\n");
  });
  const socks = createServer(async (client) => {
    const exchange = async (reply: number[]) => client.write(Buffer.from(reply)) && (await once(client, "data"))[0];
    await once(client, "data");
    if (!String(await exchange([5, 2])).endsWith("pass word")) return client.end(Buffer.from([1, 1]));
    const wish = await exchange([1, 0]);
    const host = wish[3] === 3 ? wish.subarray(5, -2).toString() : wish.subarray(4, 8).join(".");
    link(client, host, wish.readUInt16BE(wish.length - 2), Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
  });
  return { asked, openings, url: `${kind}://me:pass%20word@127.0.0.1:${await listen(kind === "http" ? http : socks)}` };
}

test.each([
  ["telegram", "http"],
  ["telegram", "socks5"],
  ["discord", "http"],
  ["discord", "socks5"],
] as const)("%s and the model are reached through a proxy that speaks %s", async (name, kind) => {
  const { asked, openings, url } = await startProxy(kind);
  const folder = temporaryFolder();
  const subject = "-subj /CN=model.test -addext subjectAltName=DNS:model.test";
  execFileSync("openssl", `req -x509 -newkey rsa:2048 -nodes -keyout key -out cert ${subject}`.split(" "), {
    cwd: folder,
    stdio: "ignore",
  });
  const tls = createHttpsServer({ key: readFileSync(join(folder, "key")), cert: readFileSync(join(folder, "cert")) });
  const port = await listen(tls);
  const { user, model, platform, bot, start } = await scene(name, {
    env: {
      ALL_PROXY: url,
      OPENAI_BASE_URL: `https://model.test:${port}/v1`,
      NODE_EXTRA_CA_CERTS: join(folder, "cert"),
    },
    processes: 2,
  });
  tls.removeAllListeners("secureConnection").on("secureConnection", (client) => {
    const plain = connect(Number(new URL(model.env.OPENAI_BASE_URL).port), "127.0.0.1").on("error", () => {});
    client
      .on("error", () => {})
      .pipe(plain)
      .pipe(client);
  });
  await user.asks("Hello", "OK");
  const { host } = new URL(platform.env.TELEGRAM_API_ROOT ?? platform.env.DISCORD_API_ROOT);
  expect([...new Set(asked)].sort()).toEqual([host, `model.test:${port}`]);
  expect(/upgrade: websocket/i.test(openings.join())).toBe(name === "discord");

  await bot.stop();
  await bot.start(["doctor"]).exited;
  expect(bot.stdout).toContain(`Traffic goes through ${kind}://${new URL(url).host} (ALL_PROXY).`);
  expect(bot.stdout).toMatch(new RegExp(`✓ ${name}`, "i"));
  asked.length = 0;
  await start({ no_proxy: "localhost" });
  await user.asks("Again", "OK");
  expect([...new Set(asked)]).toEqual([`model.test:${port}`]);
  expect(bot.output).not.toMatch(/pass(%20| )word/);
});
