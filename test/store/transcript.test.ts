import { expect, test } from "vitest";
import { z } from "zod";
import { StoreError } from "../../src/store/store.ts";
import { Transcript } from "../../src/store/transcript.ts";
import { open, watch } from "./backends.ts";

const load = (store, chat = "web:a") => Transcript.open(store, chat, z.string());

async function storedMessages(store) {
  const values = await Promise.all([...new Set(store.changes)].map((key) => store.read(key, z.unknown())));
  return values.filter((value) => typeof value === "string").sort();
}

test("each append is one write, and concurrent ones keep their order", async () => {
  const store = watch(await open());
  const transcript = await load(store);
  const messages = Array.from({ length: 300 }, (_, index) => `message ${index}`);
  await Promise.all(messages.map((message) => transcript.append(message)));
  expect(store.changes).toHaveLength(300);
  expect(transcript.messages).toEqual(messages);
  expect(await load(store)).toMatchObject({ messages, damaged: false });
  expect((await load(store, "web:a:first")).messages).toEqual([]);
});

test("a failed append changes nothing", async () => {
  const store = watch(await open(), { allowed: 0 });
  const transcript = await load(store);
  await expect(transcript.append("lost")).rejects.toThrow(StoreError);
  expect(transcript.messages).toEqual([]);
  store.allowed = Number.POSITIVE_INFINITY;
  await transcript.append("kept");
  expect((await load(store)).messages).toEqual(["kept"]);
});

test("two previous generations stay stored", async () => {
  const store = watch(await open());
  for (const name of ["a", "b", "c", "d", "e"]) {
    const transcript = await load(store);
    await transcript.replace([`${name}1`]);
    await transcript.append(`${name}2`);
  }
  expect((await load(store)).messages).toEqual(["e1", "e2"]);
  expect(await storedMessages(store)).toEqual(["c1", "c2", "d1", "d2", "e1", "e2"]);
});

test.each([0, 1, 2, 3, 4].flatMap((writes) => [false, true].map((lands) => [writes, lands])))(
  "a replace that fails after %i writes leaves one whole history (the failed write lands: %s)",
  async (writes, lands) => {
    const store = watch(await open(), { allowed: 1 + writes, lands });
    const transcript = await load(store);
    await transcript.append("old");
    await expect(transcript.replace(["x", "y", "z"])).rejects.toThrow(StoreError);
    expect((await load(store)).messages).toEqual(writes === 4 && lands ? ["x", "y", "z"] : ["old"]);

    store.allowed = Number.POSITIVE_INFINITY;
    await transcript.append("later");
    const reopened = await load(store);
    expect(reopened.messages).toEqual(["old", "later"]);
    await reopened.replace(["summary"]);
    expect((await load(store)).messages).toEqual(["summary"]);
    expect(await storedMessages(store)).toEqual(["later", "old", "summary"]);
  },
);

test.each(["first:1", "head"])("damage at %s starts an empty history and keeps the old one", async (part) => {
  const store = watch(await open());
  const before = await load(store);
  for (const message of ["a", "b", "c"]) await before.append(message);
  await store.write(`transcript:web:a:${part}`, 42);

  const transcript = await load(store);
  expect(transcript).toMatchObject({ messages: [], damaged: true });
  await transcript.append("fresh");
  expect(await load(store)).toMatchObject({ messages: ["fresh"], damaged: false });
  for (let round = 0; round < 3; round++) await transcript.replace([]);
  expect(await storedMessages(store)).toEqual(part === "head" ? ["a", "b", "c"] : ["a", "c"]);
});
