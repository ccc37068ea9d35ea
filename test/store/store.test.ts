import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { KeyvSqlite } from "@keyv/sqlite";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { DamagedRecord, StoreError } from "../../src/store/store.ts";
import { Refusal } from "../../src/util/errors.ts";
import { until } from "../support/until.ts";
import { open, relay, servers, sqlite, temporaryFolder } from "./backends.ts";
import { pgbouncer } from "./pgbouncer.ts";

const anything = z.unknown();
const failureOf = (work) => work.then(() => undefined).catch((error) => error);

for (const backend of [sqlite, ...servers, pgbouncer("transaction"), pgbouncer("session")]) {
  describe.runIf(backend.available)(backend.name, () => {
    test("values and keys round-trip exactly, across a restart", async () => {
      const options = await backend.create();
      const texts = ["", "a\0b", "a", "\ud800", "\udfff", ":x", ":base64:AA", "'; --", "😀", "goalpost:a", "NULL"];
      const long = ["k".repeat(5000), `${"k".repeat(5000)}2`, "😀".repeat(300)];
      const entries = [
        ...[...texts, ...long].map((text) => [text, text]),
        ...[null, 0, false, { expires: 1, value: [texts] }].map((value, index) => [`value ${index}`, value]),
      ];
      const first = await open(options);
      const writes = entries.map(([key, value]) => first.write(key, value));
      await first.close();
      await Promise.all(writes);
      await expect(first.check()).rejects.toThrow(StoreError);

      const second = await open(options);
      for (const [key, value] of entries) expect(await second.read(key, anything)).toEqual(value);
      expect(await second.read("missing", anything)).toBeUndefined();
      await expect(second.write("a", undefined)).rejects.toThrow(StoreError);
      await Promise.all([second.check(), second.check()]);
    });

    test("concurrent writes and removals land in order", async () => {
      const store = await open(await backend.create());
      const expected = new Map();
      await Promise.all(
        Array.from({ length: 2500 }, (_, step) => {
          const key = `key ${step % 7}`;
          expected.set(key, step % 3 === 0 ? undefined : step);
          return step % 3 === 0 ? store.remove(key) : store.write(key, step);
        }),
      );
      for (const [key, value] of expected) expect(await store.read(key, anything)).toBe(value);
    });

    test("a damaged value is reported and kept, even after its key is reused", async () => {
      const options = await backend.create();
      const store = await open(options);
      await store.write("goal", 1);
      const kept = new Map();
      for (const text of ['{"cut', "", '"not a number"']) {
        await backend.overwrite(options, "goal", text);
        const error = await failureOf(store.read("goal", z.number()));
        expect(error).toBeInstanceOf(DamagedRecord);
        expect((await failureOf(store.read("goal", z.number()))).keptAt).toBe(error.keptAt);
        kept.set(error.keptAt, text);
      }
      await store.write("goal", 2);
      expect(kept.size).toBe(3);
      for (const [key, text] of kept) expect(await store.read(key, z.string())).toBe(text);
    });

    test("the format is recorded, and a newer one refused", async () => {
      const options = await backend.create();
      const store = await open(options);
      expect(await store.read("format", anything)).toBe(2);
      await store.write("format", 3);
      const error = await failureOf(open(options));
      expect(error).toBeInstanceOf(Refusal);
      expect(error.message).toContain("Upgrade Goalpost");
    });

    test("one gateway at a time, and the next starts after a SIGKILL or a close", async () => {
      const options = await backend.create();
      const script = fileURLToPath(new URL("gateway-process.ts", import.meta.url));
      const gateway = spawn(process.execPath, ["--import", "tsx", script, JSON.stringify(options)]);
      onTestFinished(() => void gateway.kill("SIGKILL"));
      await once(gateway.stdout, "data");

      const second = await open(options);
      const refusal = await failureOf(second.lockGateway(() => {}));
      expect(refusal).toBeInstanceOf(Refusal);
      expect(refusal.message).toContain("Another Goalpost gateway");
      await second.check();

      gateway.kill("SIGKILL");
      await once(gateway, "exit");
      await second.lockGateway(() => {});
      expect(await second.read("last words", anything)).toBe("kept");

      const third = await open(options);
      await expect(third.lockGateway(() => {})).rejects.toThrow(Refusal);
      await second.close();
      await third.lockGateway(() => {});
    });
  });
}

for (const backend of [...servers, pgbouncer("transaction")]) {
  describe.runIf(backend.available)(`${backend.name} outages`, () => {
    test("calls fail while the server is away, and work when it is back", async () => {
      const options = await backend.create();
      const link = await relay(options.url);
      const store = await open({ ...options, url: link.url });
      await store.write("key", 1);
      link.cut();
      await expect(store.write("key", 2)).rejects.toThrow(StoreError);
      await expect(store.read("key", anything)).rejects.toThrow(StoreError);
      await expect(store.remove("key")).rejects.toThrow(StoreError);
      await expect(store.check()).rejects.toThrow(StoreError);
      await expect(open({ ...options, url: link.url })).rejects.toThrow(/GOALPOST_STORE_URL/);
      await link.restore();
      await until(async () => !(await failureOf(store.check())));
      expect(await store.read("key", anything)).toBe(1);
    });

    test("a gateway learns that another took over during its outage", async () => {
      const options = await backend.create();
      const link = await relay(options.url);
      const onLost = vi.fn();
      await (await open({ ...options, url: link.url })).lockGateway(onLost);
      link.cut();
      await (await open(options)).lockGateway(() => {});
      await link.restore();
      await until(() => onLost.mock.calls.length > 0);
      expect(onLost).toHaveBeenCalledOnce();
    });

    test.each(["resetClientSide", "silence"])(
      "after %s, a gateway takes its own lock back and writes",
      async (fault) => {
        const options = await backend.create();
        const link = await relay(options.url);
        const onLost = vi.fn();
        const store = await open({ ...options, url: link.url });
        await store.lockGateway(onLost);
        const stale = link[fault]();
        await until(async () => !(await failureOf(store.check())));
        // Only the gateway can have made the server hang up on its old lock.
        await until(() => stale.some(({ far }) => far.readableEnded || far.destroyed));
        expect(await failureOf((await open(options)).lockGateway(() => {}))).toBeInstanceOf(Refusal);
        expect(onLost).not.toHaveBeenCalled();
      },
    );

    test("a refused login names the setting and not the password", async () => {
      const options = await backend.create();
      // The server's error repeats the user's name, so this one would show the password.
      const url = Object.assign(new URL(options.url), { username: "wrong-word", password: "wrong-word" }).href;
      const error = await failureOf(open({ ...options, url }));
      expect(error).toBeInstanceOf(Refusal);
      expect(error.message).toContain("GOALPOST_STORE_URL");
      expect(error.message).not.toContain("wrong-word");
    });
  });
}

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
