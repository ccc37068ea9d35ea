import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { servers } from "../store/backends.ts";
import { fleet } from "../support/machines.ts";
import { until } from "../support/until.ts";
import { clientOf, HTTP_ENV } from "../support/web.ts";

const [, redis] = servers;

test.skipIf(!redis.available)("a goal that is cancelled while its machine is away never starts", async () => {
  const { bot, machine } = await fleet(redis, { redisDatabase: 15, gatewayEnv: HTTP_ENV });
  const laptop = await machine("laptop");
  const api = await clientOf(bot);
  await api.post("a", "/machine laptop");
  mkdirSync(join(laptop.bot.workspace, "site"), { recursive: true });
  await laptop.bot.stop();

  const form = { goal: null, place: { folder: "site" } };
  expect((await api.post("a", { ...form, text: "/goal Not this", id: "first" })).status).toBe(202);
  await api.json("/a/messages/first", { method: "DELETE" });
  await api.post("a", { ...form, text: "/goal But this", id: "second" });
  await laptop.start();
  await until(async () => (await api.json("/a/messages/second")).body.outcome === "done");
  expect((await api.json("/a/messages/first")).body.outcome).toBe("cancelled");
  expect((await api.json("/a")).body).toMatchObject({ goal: { objective: "But this" }, folder: "site", earlier: [] });
});
