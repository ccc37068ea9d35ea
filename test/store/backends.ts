import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KeyvSqlite } from "@keyv/sqlite";
import { onTestFinished } from "vitest";
import { openStore } from "../../src/store/index.ts";
import { StoreError } from "../../src/store/store.ts";
import { randomId } from "../../src/util/text.ts";
import { startRelay } from "../support/relay.ts";
import { askPostgres, askRedis } from "../support/servers.ts";

export { askPostgres, askRedis };

// Read now, since a scene replaces the environment while its bot runs.
const { TEST_POSTGRES_URL, TEST_REDIS_URL } = process.env;

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "goalpost-store-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Opens a store that is closed when the test ends. */
export async function open(options = { dataDir: temporaryFolder() }) {
  const store = await openStore(options);
  onTestFinished(() => store.close());
  return store;
}

/** `create` gives the options of an empty store, and `overwrite` changes a value behind the store's back. */
export const sqlite = {
  name: "SQLite",
  available: true,
  create: async () => ({ dataDir: temporaryFolder() }),
  async overwrite({ dataDir }, key, text) {
    const database = new KeyvSqlite(`sqlite://${dataDir}/goalpost.db`);
    await database.set(key, text).finally(() => database.close());
  },
};

export const servers = [
  {
    name: "PostgreSQL",
    available: Boolean(TEST_POSTGRES_URL),
    async create() {
      const server = TEST_POSTGRES_URL;
      const database = `goalpost_${randomId()}`;
      await askPostgres(server, `CREATE DATABASE ${database}`);
      onTestFinished(() => askPostgres(server, `DROP DATABASE ${database} WITH (FORCE)`));
      return { dataDir: temporaryFolder(), url: Object.assign(new URL(server), { pathname: `/${database}` }).href };
    },
    overwrite: ({ url }, key, text) => askPostgres(url, "UPDATE goalpost SET value = $2 WHERE key = $1", [key, text]),
  },
  {
    name: "Redis",
    available: Boolean(TEST_REDIS_URL),
    /** Empties the database, so test files that may run at the same time each need their own. */
    async create(database = 9) {
      const url = Object.assign(new URL(TEST_REDIS_URL), { pathname: `/${database}` }).href;
      await askRedis(url, "FLUSHDB");
      onTestFinished(() => askRedis(url, "FLUSHDB"));
      return { dataDir: temporaryFolder(), url };
    },
    overwrite: ({ url }, key, text) => askRedis(url, "SET", `goalpost::${key}`, text),
  },
];

/** A relay in front of a test server, so that an outage touches one test alone. */
export async function relay(url) {
  const link = await startRelay(url);
  onTestFinished(link.cut);
  return link;
}

/** Records the calls to a real store. Once `allowed` changes are used up the rest fail, the first after landing if `lands`. */
export function watch(store, { allowed = Number.POSITIVE_INFINITY, lands = false } = {}) {
  const change = async (key, apply) => {
    const position = watched.changes.push(key);
    if (position <= watched.allowed + Number(lands)) await apply();
    if (position > watched.allowed) throw new StoreError("The disk is full.");
  };
  const watched = {
    allowed,
    changes: [],
    read: (key, schema) => store.read(key, schema),
    write: (key, value) => change(key, () => store.write(key, value)),
    remove: (key) => change(key, () => store.remove(key)),
  };
  return watched;
}
