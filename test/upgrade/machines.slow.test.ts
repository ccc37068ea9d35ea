import { describe, expect, test } from "vitest";
import { askPostgres, askRedis, servers } from "../store/backends.ts";
import { fileOf, write } from "../support/loop.ts";
import { fleet } from "../support/machines.ts";
import { readFixture, restoreChats, restoreFiles } from "./fixtures.ts";

const RAW_STORES = {
  PostgreSQL: {
    empty: (url) => askPostgres(url, "DELETE FROM goalpost"),
    put: (url, key, text) => askPostgres(url, "INSERT INTO goalpost VALUES ($1, $2)", [key, text]),
    keys: async (url) => (await askPostgres(url, "SELECT key FROM goalpost")).rows.map(({ key }) => key),
  },
  Redis: {
    empty: (url) => askRedis(url, "FLUSHDB"),
    put: (url, key, text) => askRedis(url, "SET", `goalpost::${key}`, text),
    keys: (url) => askRedis(url, "KEYS", "goalpost::*"),
  },
};

/** The machine was killed in a goal's first turn. The gateway kept a command and a message, and was killed too. */
describe.each(servers)("on $name", (server) => {
  const it = test.skipIf(!server.available);

  it("a chat on another machine finishes its goal when that machine is back, with what was kept for it", async () => {
    const { bot, model, platform, url, start, machine } = await fleet(server, { redisDatabase: 12 });
    const laptop = await machine("laptop");
    await laptop.bot.stop();
    await bot.stop();
    const roots = { root: bot.root, machine: laptop.bot.root };
    const fixture = readFixture("format-1-machine", roots);
    const store = RAW_STORES[server.name];
    await store.empty(url);
    for (const [key, value] of Object.entries(fixture.store)) await store.put(url, key, JSON.stringify(value));
    restoreFiles(fixture, roots);
    const { user } = restoreChats(fixture, platform, () => bot.stderr + laptop.bot.stderr);
    model.always("agent", ({ last, messages }) => {
      if (last.includes("Make it French")) return write("greeting.txt", "Bonjour\n");
      return messages.at(-1).role === "tool" ? "Bonjour it is." : "Done.";
    });

    await start();
    await user.asks("/goals", /Write a greeting — active/);
    await laptop.start();
    await user.hears("Bonjour it is.");
    expect((await user.hears("✓ Goal achieved")).text).toMatch(/test -s greeting\.txt.*added greeting\.txt/s);
    expect(model.seen("judge").at(-1).text).toContain("Keep it short");
    expect([fileOf(laptop.bot, "greeting.txt"), fileOf(bot, "greeting.txt")]).toEqual(["Bonjour\n", undefined]);

    await user.asks("/machine", /laptop.*← this chat/);
    await user.asks("/schedule", "daily 03:00 Tidy up");
    await user.asks("/project", "Gate: test -s greeting.txt");
    expect((await store.keys(url)).filter((key) => key.includes("damaged:"))).toEqual([]);
  });
});
