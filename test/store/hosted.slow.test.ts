import { Client } from "pg";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { StoreInUse } from "../../src/store/store.ts";
import { randomId } from "../../src/util/text.ts";
import { parseSettings } from "../support/settings.ts";
import { askPostgres, askRedis, open, servers } from "./backends.ts";
import { freePort, pgbouncer } from "./pgbouncer.ts";

const [postgres, redis] = servers;
const REDIS_DATABASE = 13;
const changed = (options, parts) => ({ ...options, url: Object.assign(new URL(options.url), parts).href });
const lock = async (options) => (await open(options)).lockGateway(() => {});

function withTls(options, tls) {
  const values = { GOALPOST_MODEL: "m", OPENAI_API_KEY: "k", GOALPOST_STORE_URL: options.url, GOALPOST_STORE_TLS: tls };
  return { ...options, url: parseSettings(values, options.dataDir).storeUrl };
}

async function expectToServe(options) {
  const store = await open(options);
  await store.lockGateway(() => {});
  await store.write("key", 1);
  expect(await store.read("key", z.number())).toBe(1);
  await store.remove("key");
  await expect(lock(options)).rejects.toThrow(StoreInUse);
}

describe.runIf(postgres.available)("PostgreSQL", () => {
  async function newUser() {
    const username = `user_${randomId()}`;
    await askPostgres(process.env.TEST_POSTGRES_URL, `CREATE ROLE ${username} LOGIN PASSWORD 'made-up'`);
    onTestFinished(() => askPostgres(process.env.TEST_POSTGRES_URL, `DROP ROLE ${username}`));
    const owner = await postgres.create();
    await askPostgres(owner.url, "REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    return { username, owner, options: changed(owner, { username, password: "made-up" }) };
  }

  test("a user who may not create the table is given statements that make it work", async () => {
    const { username, owner, options } = await newUser();
    const { message } = await open(options).catch((error) => error);
    await askPostgres(owner.url, message.split("owner run: ")[1].replaceAll("<user>", username));
    await expectToServe(options);
  });

  test("a user's own schema takes the table, and keeps it once public is open", async () => {
    const { username, owner, options } = await newUser();
    await askPostgres(owner.url, `CREATE SCHEMA AUTHORIZATION ${username}`);
    await (await open(options)).write("kept", 2);
    await askPostgres(owner.url, `GRANT CREATE ON SCHEMA public TO ${username}`);
    expect(await (await open(options)).read("kept", z.number())).toBe(2);
    await expectToServe(options);
  });

  test("a table that the user may not read is explained", async () => {
    const { owner, options } = await newUser();
    await open(owner);
    await expect(open(options)).rejects.toThrow("GRANT SELECT");
  });

  test("several first starts at once all succeed", async () => {
    const options = await postgres.create();
    expect(await Promise.all([1, 2, 3, 4].map(() => open(options)))).toHaveLength(4);
  });

  test("the lock keeps no snapshot, and shuts out a version that locks by session", async () => {
    const options = await postgres.create();
    await askPostgres(
      options.url,
      `ALTER DATABASE ${new URL(options.url).pathname.slice(1)} SET default_transaction_isolation = 'repeatable read'`,
    );
    await lock(options);
    const { rows } = await askPostgres(
      options.url,
      `SELECT backend_xmin, backend_xid, pg_try_advisory_lock(hashtext('goalpost gateway')) AS taken FROM pg_stat_activity
       WHERE datname = current_database() AND application_name LIKE 'goalpost-gateway-%'`,
    );
    expect(rows).toEqual([{ backend_xmin: null, backend_xid: null, taken: false }]);
  });

  test("each cause has its own advice", async () => {
    const options = await postgres.create();
    await expect(open(changed(options, { password: "wrong" }))).rejects.toThrow("Check the user and password");
    await expect(open(changed(options, { pathname: "/absent" }))).rejects.toThrow("Create that database");
    await expect(open(changed(options, { port: await freePort() }))).rejects.toThrow("Nothing listens there");
    const readOnly = changed(options, { search: "options=-c%20default_transaction_read_only%3Don" });
    await expect(open(readOnly)).rejects.toThrow("read-only. Point");
  });
});

describe.runIf(pgbouncer("transaction").available)("PgBouncer", () => {
  test("a gateway behind it shuts out one that is not", async () => {
    const options = await pgbouncer("transaction").create();
    await expectToServe(options);
    await expect(lock({ ...options, url: options.direct })).rejects.toThrow(StoreInUse);
  });

  test("a write that was given up does not land later", async () => {
    const options = await pgbouncer("transaction").create();
    const store = await open(options);
    await store.write("key", 1);
    const blocker = new Client(options.direct);
    await blocker.connect();
    await blocker.query("BEGIN; LOCK goalpost");
    await expect(store.write("key", 2)).rejects.toThrow("timeout");
    await blocker.end();
    expect(
      (await askPostgres(options.direct, "BEGIN; LOCK goalpost; SELECT value FROM goalpost WHERE key = 'key'"))[2].rows,
    ).toEqual([{ value: "1" }]);
  });

  test("statement mode is refused with the fix", async () => {
    await expect(lock(await pgbouncer("statement").create())).rejects.toThrow("pool_mode to transaction");
  });

  test("a pool of one is refused with the fix", async () => {
    const options = await pgbouncer("transaction", "default_pool_size = 1").create();
    await expect(lock(options)).rejects.toThrow("five connections");
  });

  test("TLS is not dropped for a server that has none", async () => {
    const options = withTls(await pgbouncer("transaction").create(), "unverified");
    await expect(open(options)).rejects.toThrow("does not speak TLS");
  });
});

describe.runIf(redis.available)("Redis", () => {
  test("each cause has its own advice", async () => {
    const options = await redis.create(REDIS_DATABASE);
    await expect(open(changed(options, { password: "wrong" }))).rejects.toThrow("Check the user and password");
    await expect(open(changed(options, { password: "" }))).rejects.toThrow("Check the user and password");
    await expect(open(changed(options, { pathname: "/999" }))).rejects.toThrow("Create that database");
    await expect(open(changed(options, { port: await freePort() }))).rejects.toThrow("Nothing listens there");
  });

  test("a user without rights is given those that make it work", async () => {
    const owner = await redis.create(REDIS_DATABASE);
    const username = `user_${randomId()}`;
    await askRedis(owner.url, "ACL", "SETUSER", username, "on", ">made-up", "+select");
    onTestFinished(() => askRedis(owner.url, "ACL", "DELUSER", username));
    const options = changed(owner, { username, password: "made-up" });
    const { message } = await open(options).catch((error) => error);
    await askRedis(owner.url, "ACL", "SETUSER", username, ...message.split("rights: ")[1].slice(0, -1).split(" "));
    await expectToServe(options);
  });
});

describe.runIf(postgres.available && process.env.TEST_REDIS_TLS_URL)("a self-signed certificate", () => {
  const redisPort = async () =>
    changed(await redis.create(REDIS_DATABASE), { port: new URL(process.env.TEST_REDIS_TLS_URL).port });

  test.each([
    ["PostgreSQL", () => postgres.create()],
    ["Redis", redisPort],
  ])("on %s is refused until the opt-out is set", async (_name, create) => {
    const options = await create();
    await expect(open(withTls(options, "verified"))).rejects.toThrow("GOALPOST_STORE_TLS=unverified");
    await expectToServe(withTls(options, "unverified"));
  });

  test("the opt-out wins over the address, and still encrypts", async () => {
    const options = changed(await postgres.create(), { search: "sslmode=disable&uselibpqcompat=true" });
    const { url } = withTls(options, "unverified");
    const { rows } = await askPostgres(url, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
    expect(rows).toEqual([{ ssl: true }]);
  });

  test("redis:// on a TLS port is told of the setting", async () => {
    await expect(open(await redisPort())).rejects.toThrow("Set GOALPOST_STORE_TLS");
  });
});
