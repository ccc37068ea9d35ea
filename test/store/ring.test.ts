import { expect, test } from "vitest";
import { z } from "zod";
import { Ring } from "../../src/store/ring.ts";
import { StoreError } from "../../src/store/store.ts";
import { open, watch } from "./backends.ts";

const sequences = (entries) => entries.map(({ sequence }) => sequence);

test("keeps the newest entries in a fixed number of slots", async () => {
  const store = watch(await open());
  const ring = new Ring(store, "log", 150, z.string());
  await Promise.all(Array.from({ length: 400 }, (_, sequence) => ring.put(sequence, `entry ${sequence}`)));
  expect(new Set(store.changes).size).toBe(150);
  expect(sequences(await ring.range(-5, Number.POSITIVE_INFINITY))).toEqual([...Array(400).keys()].slice(250));
  expect(await ring.range(248, 251)).toEqual([{ sequence: 250, value: "entry 250" }]);
  expect(await ring.range(400, 410)).toEqual([]);
  expect(await ring.range(300, 299)).toEqual([]);
});

test("skips missing and damaged entries, but reports an outage", async () => {
  const store = await open();
  const ring = new Ring(store, "log", 10, z.string());
  await Promise.all([ring.put(0, "first"), ring.put(1, 42), ring.put(3, "last")]);
  expect(sequences(await ring.range(0, 4))).toEqual([0, 3]);
  await store.close();
  await expect(ring.range(0, 4)).rejects.toThrow(StoreError);
});
