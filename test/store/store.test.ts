import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { KeyvSqlite } from "@keyv/sqlite";
import { describe, expect, test } from "vitest";
import { StoreError } from "../../src/store/store.ts";
import { Refusal } from "../../src/util/errors.ts";
import { open, sqlite, temporaryFolder } from "./backends.ts";
import { anything, describeBackend, failureOf } from "./every-backend.ts";

describeBackend(sqlite);

describe("the SQLite file", () => {
  test("only its owner can read it", async () => {
    const dataDir = join(temporaryFolder(), "new");
    await (await open({ dataDir })).lockGateway(() => {});
    expect(statSync(dataDir).mode & 0o777).toBe(0o700);
    expect(readdirSync(dataDir)).toContain("goalpost.db-wal");
    for (const name of readdirSync(dataDir)) expect(statSync(join(dataDir, name)).mode & 0o777).toBe(0o600);
  });

  test("concurrent writes share a commit", async () => {
    const dataDir = temporaryFolder();
    const store = await open({ dataDir });
    await Promise.all(Array.from({ length: 500 }, (_, index) => store.write(`key ${index}`, index)));
    // Each commit adds at least one page to the log.
    expect(statSync(join(dataDir, "goalpost.db-wal")).size / 4096).toBeLessThan(30);
  });

  test("several first starts at once all succeed", async () => {
    const dataDir = temporaryFolder();
    const stores = await Promise.all([1, 2, 3].map(() => open({ dataDir })));
    await Promise.all(stores.map((store, index) => store.write(`key ${index}`, index)));
    expect(await stores[0].read("key 2", anything)).toBe(2);
  });

  test("a failed commit fails every write in it, and later ones succeed", async () => {
    const dataDir = temporaryFolder();
    const store = await open({ dataDir });
    const database = new KeyvSqlite(`sqlite://${dataDir}/goalpost.db`);
    await database.query(
      "CREATE TRIGGER fail BEFORE INSERT ON keyv WHEN NEW.key = 'b' BEGIN SELECT RAISE(ABORT, 'disk is full'); END",
    );
    await database.close();
    const failures = await Promise.all(["a", "b"].map((key) => failureOf(store.write(key, 1))));
    expect(failures).toEqual([expect.any(StoreError), expect.any(StoreError)]);
    expect(await store.read("a", anything)).toBeUndefined();
    await store.check();
  });

  test("a corrupt one is refused and left alone", async () => {
    const dataDir = temporaryFolder();
    const file = join(dataDir, "goalpost.db");
    writeFileSync(file, "not a database".repeat(100));
    const error = await failureOf(open({ dataDir }));
    expect(error).toBeInstanceOf(Refusal);
    expect(error.message).toContain("restore a backup");
    expect(readFileSync(file, "utf8")).toBe("not a database".repeat(100));
    await expect(open({ dataDir: join(file, "inside") })).rejects.toThrow(/GOALPOST_DATA_DIR/);
  });
});
