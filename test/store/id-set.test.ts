import { expect, test } from "vitest";
import { IdSet } from "../../src/store/id-set.ts";
import { StoreError } from "../../src/store/store.ts";
import { open, watch } from "./backends.ts";

test("concurrent changes to 10,000 ids all count, at one write per bucket", async () => {
  const store = watch(await open());
  const set = new IdSet(store, "chats");
  const ids = Array.from({ length: 10_000 }, (_, index) => `telegram:${index}`);
  await Promise.all([...ids.map((id) => set.add(id)), ...ids.slice(0, 100).map((id) => set.remove(id))]);
  await set.add(ids[500]);
  await set.remove("unknown");
  expect(store.changes).toHaveLength(64);
  expect((await new IdSet(store, "chats").list()).sort()).toEqual(ids.slice(100).sort());
});

test("a damaged bucket is empty, and a failed change leaves nothing behind", async () => {
  const real = await open();
  await real.write("set:chats:0", { not: "a list" });
  const store = watch(real, { allowed: 0 });
  const set = new IdSet(store, "chats", 1);
  expect(await set.list()).toEqual([]);
  await expect(set.add("lost")).rejects.toThrow(StoreError);
  store.allowed = Number.POSITIVE_INFINITY;
  await set.add("kept");
  expect(await set.list()).toEqual(["kept"]);
});
