import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { DamagedRecord, StoreError } from "../../src/store/store.ts";
import { Refusal } from "../../src/util/errors.ts";
import { open } from "./backends.ts";

export const anything = z.unknown();
export const failureOf = (work) => work.then(() => undefined).catch((error) => error);

/** What holds for the store on every back end. */
export function describeBackend(backend) {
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
