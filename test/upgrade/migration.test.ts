import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { logsOf } from "../../src/chat/logs.ts";
import { recordSchema } from "../../src/features/records.ts";
import { needsMigration } from "../../src/store/format.ts";
import { migrate } from "../../src/store/migrations/index.ts";
import { FolderLocks } from "../../src/workspace/folder-locks.ts";
import { open, servers, sqlite, temporaryFolder, watch } from "../store/backends.ts";
import { SLOW } from "../support/slow.ts";
import { FIXTURES, readFixture, restoreFiles } from "./fixtures.ts";

type Values = Record<string, unknown>;

function inMemory(values: Values) {
  const texts = new Map(Object.entries(values).map(([key, value]) => [key, JSON.stringify(value)]));
  return {
    read: async (key, schema) => (texts.has(key) ? schema.parse(JSON.parse(texts.get(key))) : undefined),
    write: async (key, value) => void texts.set(key, JSON.stringify(value)),
    remove: async (key) => void texts.delete(key),
    keys: async (prefix) => [...texts.keys()].filter((key) => key.startsWith(prefix)),
  };
}

async function dump(store): Promise<Values> {
  // A machine's fence changes at every attempt.
  const keys = (await store.keys("")).filter((key) => !key.startsWith("machine:"));
  return Object.fromEntries(await Promise.all(keys.map(async (key) => [key, await store.read(key, z.unknown())])));
}

const migrated = async (store, dataDir = temporaryFolder(), hasLock = true) => {
  await migrate(store, { dataDir, homeOf: (chat) => join(dataDir, chat), hasLock });
  return dump(store);
};

async function filled(options, values: Values) {
  const store = await open(options);
  await Promise.all(Object.entries(values).map(([key, value]) => store.write(key, value)));
  return store;
}

describe.each(FIXTURES)("%s", (name) => {
  const { store: values } = readFixture(name);

  test("becomes records and logs that today's schemas read without dropping a field", async () => {
    const store = inMemory(values);
    const all = await migrated(store);
    const chats = Object.keys(values).filter((key) => key.startsWith("chat:"));
    expect(chats).not.toEqual([]);
    for (const key of chats) {
      const record = recordSchema.parse(all[key]);
      expect(record).toMatchObject(all[key]);
      const { traces, goals } = logsOf(store as never, key.slice("chat:".length));
      expect(await traces.range(0, record.traceCount)).toHaveLength(record.traceCount);
      expect(await goals.range(0, record.pastGoals.length)).toHaveLength(record.pastGoals.length);
    }
    expect(
      Object.keys(all)
        .map((key) => key.replace("set:timers", "set:duties"))
        .sort(),
    ).toEqual(Object.keys(await dump(inMemory(values))).sort());
    expect([all.format, await needsMigration(store as never)]).toEqual([2, false]);
  });

  test("survives a kill at every write, and keeps each old value until all the new ones are written", async () => {
    const dataDir = temporaryFolder();
    const expected = await migrated(inMemory(values), dataDir);
    const old = await dump(inMemory(values));
    for (let allowed = 0; ; allowed++) {
      const store = inMemory(values);
      const dying = { ...store, ...watch(store, { allowed }) };
      if (await migrated(dying, dataDir).catch(() => undefined)) return expect(allowed).toBeGreaterThan(4);
      const left = await dump(store);
      // An older Goalpost opens a store of format 1, so that must be as it left it.
      if (left.format === 1) expect(left).toMatchObject(old);
      else if (left.migration === "converting")
        for (const key of Object.keys(old).filter((each) => each !== "format"))
          expect(left[`format-1:${key}`] ?? left[key]).toEqual(old[key]);
      expect(await needsMigration(store as never)).toBe(true);
      expect(await migrated(store, dataDir)).toEqual(expected);
    }
  });
});

test("what an older Goalpost changes after a migration was cut off is not undone by the next attempt", async () => {
  const { store: values } = readFixture("format-1");
  const store = inMemory(values);
  await expect(migrated({ ...store, ...watch(store, { allowed: 1 }) })).rejects.toThrow();
  expect(await store.keys("format-1:chat:")).toHaveLength(1);
  await store.write("chat:telegram:2000", { ...(values["chat:telegram:2000"] as object), quiet: true });
  expect((await migrated(store))["chat:telegram:2000"]).toMatchObject({ quiet: true, receivedIds: expect.any(Array) });
});

test("the earliest checkpoints get a journal, and a journal that is there already stays as it is", async () => {
  for (const [name, written] of [
    ["format-1-projects", 4],
    ["format-1-unshipped", 0],
  ] as const) {
    const root = temporaryFolder();
    const fixture = readFixture(name, { root });
    restoreFiles(fixture, { root, forge: temporaryFolder() });
    const chats = join(root, "data/chats");
    const journals = () =>
      readdirSync(chats, { recursive: true, encoding: "utf8" })
        .filter((path) => path.endsWith("journal.json"))
        .map((path) => path + readFileSync(join(chats, path), "utf8"));
    const before = journals();
    const homeOf = (chat) =>
      join(
        chats,
        readdirSync(chats).find((home) => home.startsWith(chat.replace(":", "-"))),
      );
    await migrate(inMemory(fixture.store) as never, { dataDir: root, homeOf, hasLock: true });
    expect(journals()).toEqual(expect.arrayContaining(before));
    expect(journals()).toHaveLength(before.length + written);
  }
});

for (const backend of [sqlite, ...servers]) {
  describe.skipIf(!backend.available)(backend.name, backend.name === "SQLite" ? {} : SLOW, () => {
    const { store: values } = readFixture("format-1-tasks");

    test("gives the same result as memory, leaves damaged values alone, and shuts out an older machine", async () => {
      const options = await backend.create(7);
      const damaged = { "chat:web:wrong": { goal: 7 }, "chat:web:cut": "to be cut" };
      const store = await filled(options, { ...values, ...damaged, "machine:laptop": "home-1" });
      await backend.overwrite(options, "chat:web:cut", '{"goal": {"contr');
      await migrate(store, { dataDir: options.dataDir, homeOf: String, hasLock: false });
      await expect(store.read("chat:web:cut", recordSchema)).rejects.toThrow("damaged");
      await store.remove("chat:web:cut");
      expect(await dump(store)).toMatchObject({ ...(await migrated(inMemory(values))), "chat:web:wrong": { goal: 7 } });
      expect(await store.read("machine:laptop", z.string())).toMatch(/^home-1.+/);
      await (await open(options)).lockGateway(() => {});
    });

    test("waits for an older gateway or terminal to be stopped", async () => {
      const options = await backend.create(7);
      const store = await filled(options, values);
      const gateway = await open(options);
      await gateway.lockGateway(() => {});
      await expect(migrated(store, options.dataDir, false)).rejects.toThrow("a gateway is using it. Stop that one");
      await gateway.close();
      const terminals = new FolderLocks(join(options.dataDir, "terminals"));
      terminals.lock(options.dataDir, "process 7");
      await expect(migrated(store, options.dataDir, false)).rejects.toThrow("chat or run (process 7)");
      expect(await dump(store)).toEqual(values);
      terminals.release("process 7");
      expect((await migrated(store, options.dataDir, false)).format).toBe(2);
    });
  });
}
