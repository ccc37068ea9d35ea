import { EventEmitter } from "node:events";
import { expect, test, vi } from "vitest";
import { setRequest } from "../src/chat/approvals.ts";
import { logsOf } from "../src/chat/logs.ts";
import { recordKey } from "../src/chat/record.ts";
import { GatewayOverview } from "../src/gateway/overview/index.ts";
import { migrate } from "../src/store/migrations/index.ts";
import { NOON, setEvent } from "./goal/loop.ts";
import { ended, PureChat } from "./loop/chat.ts";
import { temporaryFolder } from "./store/backends.ts";

/** An overview of a store in memory, whose chats run on a machine that is away. */
function away() {
  const values = new Map<string, string>();
  const store = {
    read: async (key: string, schema) => (values.has(key) ? schema.parse(JSON.parse(values.get(key))) : undefined),
    write: async (key: string, value: unknown) => void values.set(key, JSON.stringify(value)),
    remove: async (key: string) => void values.delete(key),
    keys: async (prefix: string) => [...values.keys()].filter((key) => key.startsWith(prefix)),
  };
  const busy = { list: async () => [...values.keys()].flatMap((key) => /^chat:(.*)/.exec(key)?.[1] ?? []) };
  const settings = { agents: ["builtin"] };
  const shared = {
    store,
    settings,
    mask: String,
    lists: { busy },
    events: new EventEmitter(),
    models: new Map([["small", {}]]),
  };
  const ask = vi.fn(() => Promise.reject(new Error("The machine is away.")));
  const inspector = { activity: ask, calls: ask, changes: ask, diff: ask, file: ask, folders: ask };
  /** Stores the chat with what its last edit logged. */
  const save = async (id: string, { record, last }: PureChat) => {
    const { traces, goals } = logsOf(store as never, id);
    for (const { sequence, trace } of last?.traces ?? []) await traces.put(sequence, trace);
    for (const { sequence, archived } of last?.goals ?? []) await goals.put(sequence, archived);
    await store.write(recordKey(id), record);
  };
  const gateway = { shared, describeMachine: async () => undefined };
  return { overview: new GatewayOverview(gateway as never, inspector), ask, save, store };
}

test("the list asks no machine, and a page shows what the store knows while its machine is away", async () => {
  const { overview, ask, save } = away();
  const request = { state: "open" as const, id: "1", action: "git push", fingerprint: "x", at: NOON, until: NOON + 1 };
  await save("web:runs", new PureChat().apply(setEvent("Fix it")).open());
  await save(
    "web:asks",
    new PureChat().edit((edit) => setRequest(edit, request)),
  );
  await save("web:talks", new PureChat().receive("Hello"));
  const rows = await Promise.all((await overview.list()).map(async ({ id }) => (await overview.chat(id)).row()));
  expect(rows).toMatchObject([{ id: "web:asks", need: { reason: "git push" } }, { goal: { status: "active" } }]);
  expect(ask).not.toHaveBeenCalled();

  const chat = await overview.chat("web:runs");
  expect(await chat.running()).toEqual({ kind: "goal", number: 1, calls: [] });
  expect(await chat.history("first").review()).toMatchObject({ goal: { objective: "Fix it" } });
  ask.mockReturnValue(new Promise(() => {}));
  expect(await chat.details()).toMatchObject({ goal: { isInTurn: true, activity: undefined }, model: "small" });
});

test("earlier goals keep their own turns and terms, and an older version's keep their turns", async () => {
  const { overview, save, store } = away();
  const chat = new PureChat();
  for (let number = 0; number < 13; number++) {
    await save("web:a", chat.apply(setEvent(`Goal ${number}`, `goal-${number}`)));
    await save("web:a", chat.open().settle(ended({ reply: `Reply ${number}` })));
    chat.apply({ type: "pause" });
  }
  const lookUp = async (number: number) => {
    const history = (await overview.chat("web:a")).history(`goal-${number}`);
    if (!history) return undefined;
    const { count, kept, range } = history.turns;
    const replies = (await range(count - kept, count)).map(({ value }) => value.reply);
    return [(await history.review()).goal?.objective, ...replies];
  };
  expect(await Promise.all([1, 2, 11, 12].map(lookUp))).toEqual(
    [1, 2, 11, 12].map((number) => [`Goal ${number}`, `Reply ${number}`]),
  );
  const pastGoals = chat.record.pastGoals.map(({ sequence, traceCount, endedAt, ...past }) => past);
  await store.write(recordKey("web:a"), { ...chat.record, seen: [], goal: undefined, pastGoals });
  await store.write("format", 1);
  await migrate(store as never, { dataDir: temporaryFolder(), homeOf: String, hasLock: true });
  expect(await lookUp(5)).toEqual([undefined, "Reply 5"]);
});
