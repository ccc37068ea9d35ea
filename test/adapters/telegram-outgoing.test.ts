import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { withoutPings } from "../../src/adapters/telegram/mentions.ts";
import { renderTelegram } from "../../src/adapters/telegram/render.ts";
import { setUpTelegram } from "../support/telegram/harness.ts";
import { checkText, pingsIn } from "../support/telegram/rules.ts";

const button = (label) => ({ label, data: `/${label}` });
const card = (markdown, buttons?) => ({ id: "c", markdown, loud: false, buttons });
const LONG = Array.from({ length: 300 }, (_, index) => `Line ${index} has **Map<K,V>** and a_b 😀`).join("\n\n");

test("a long loud message arrives whole in its topic, buzzes once and ends with its buttons", async () => {
  const { fake, send } = await setUpTelegram();
  const chat = fake.openChat("thread");
  const buttons = ["Pause", "Stop", "Diff", "Undo", "Add the suggested gate"].map(button);
  const ids = await send(chat, {
    markdown: LONG,
    loud: true,
    answers: "2-1700000000",
    buttons: [...buttons, { ...button("New goal"), opensForm: true }],
  });
  const sent = fake.callsTo("sendMessage").map(({ params }) => params);
  expect(chat.messages.map(({ id }) => id)).toEqual(ids);
  expect(chat.messages.flatMap(({ text }) => text.match(/Line \d+/g))).toEqual(LONG.match(/Line \d+/g));
  expect(chat.messages.filter(({ loud }) => loud)).toEqual([chat.messages[0]]);
  expect(sent.flatMap((params) => params.reply_parameters?.message_id ?? [])).toEqual([2]);
  expect(sent.every((params) => params.link_preview_options.is_disabled)).toBe(true);
  expect(sent.filter((params) => params.reply_markup)).toEqual([sent.at(-1)]);
  expect(sent.at(-1).reply_markup.inline_keyboard.map((row) => row.length)).toEqual([3, 1, 1]);
});

test("only the chunk whose entities are rejected goes as plain text", async () => {
  const { fake, send } = await setUpTelegram();
  const chat = fake.openChat();
  fake.fail("sendMessage", { status: 400, description: "Bad Request: can't parse entities" });
  await send(chat, { markdown: `@somebody ${LONG}` });
  const isStyled = chat.messages.map(({ entities }) => entities.some(({ type }) => type === "bold"));
  expect(isStyled.slice(0, 3)).toEqual([false, true, true]);
  expect(fake.pings).toEqual([]);
});

test("no Markdown pings anybody or breaks Telegram's rules for entities", () => {
  const parts = ["@alice", " ", "**", "_", "`", "\n", "> ", "😀", "[@bob_b](tg://user?id=1)", "[x](https://a.example)"];
  const part = fc.constantFrom(...parts, " @many".repeat(60), "**b** ".repeat(60), "word");
  fc.assert(
    fc.property(fc.array(part, { maxLength: 20 }), (pieces) => {
      for (const { text, entities } of renderTelegram(pieces.join(""))) {
        const safe = withoutPings(text, entities);
        checkText(text, safe);
        expect(pingsIn(text, safe)).toEqual([]);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
  expect(withoutPings("a@example.com https://a.example/@name", [])).toEqual([]);
});

test("a file takes short text as its caption, and follows long text", async () => {
  const { fake, send } = await setUpTelegram();
  const folder = await mkdtemp(join(tmpdir(), "goalpost-telegram-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const bytes = Buffer.from([0, 255, 13, 10, 45, 45]);
  const file = { path: join(folder, "file"), name: 'é "a";\n.bin' };
  await writeFile(file.path, bytes);
  const chat = fake.openChat("thread");
  await send(chat, { markdown: "**Diff**", file, buttons: [button("Undo")] });
  await send(chat, { markdown: "x".repeat(1025), file });
  expect(chat.messages).toMatchObject([
    { text: "Diff", loud: false, buttons: ["Undo"], file: { name: "é _a___.bin", bytes } },
    { text: "x".repeat(1025) },
    { text: "", file: { bytes } },
  ]);
  await writeFile(file.path, "");
  for (const path of [file.path, join(folder, "missing")]) {
    await expect(send(chat, { file: { path, name: "a" } })).rejects.toMatchObject({ problem: { kind: "rejected" } });
  }
});

test.each([
  [
    { status: 429, retryAfter: 30 },
    { kind: "retry", afterMs: 30_000 },
  ],
  [{ status: 500 }, { kind: "retry" }],
  [{ status: 401 }, { kind: "retry" }],
  [{ status: "drop" }, { kind: "retry" }],
  [{ status: "hang" }, { kind: "retry" }],
  [{ status: 400, description: "Bad Request: message is too long" }, { kind: "rejected" }],
  [{ status: 400, description: "Bad Request: message thread not found" }, { kind: "gone" }],
] as const)("%o is reported as %o, without the token and without a retry", async (fault, problem) => {
  const { fake, send } = await setUpTelegram({ timings: fault.status === "hang" ? { requestMs: 200 } : {} });
  const chat = fake.openChat();
  fake.fail("sendMessage", fault);
  const error = await send(chat, {}).catch((thrown) => thrown);
  expect(error.problem).toEqual(problem);
  expect(error.stack).not.toContain(fake.token);
  expect(chat.messages).toEqual([]);
});

test("writing finds out that a chat blocked the bot or moved", async () => {
  const { fake, send } = await setUpTelegram();
  const [blocked, group] = [fake.openChat(), fake.openChat("group")];
  const { id } = group;
  blocked.block();
  group.migrate();
  await expect(send(blocked, {})).rejects.toMatchObject({ problem: { kind: "gone" } });
  await expect(send({ id }, {})).rejects.toMatchObject({ problem: { kind: "moved", to: group.id } });
});

test("a card is edited and pinned, and is rejected once deleted", async () => {
  const { fake, adapter, send } = await setUpTelegram();
  const chat = fake.openChat("thread");
  const [id] = await send(chat, card("Turn 1", [button("Pause")]));
  await adapter.cards.pin(chat.id, id, true);
  await adapter.cards.edit(chat.id, id, card("Turn 2"));
  await adapter.cards.edit(chat.id, id, card("Turn 2"));
  expect(chat.messages).toMatchObject([{ text: "Turn 2", buttons: [], edits: 1, pinned: true }]);
  expect(fake.callsTo("pinChatMessage")[0].params.disable_notification).toBe(true);
  await adapter.cards.pin(chat.id, id, false);
  expect(chat.messages[0].pinned).toBe(false);
  chat.deleteMessage(chat.messages[0]);
  await expect(adapter.cards.edit(chat.id, id, card("Turn 3"))).rejects.toMatchObject({
    problem: { kind: "rejected" },
  });
  await adapter.typing(chat.id);
  expect(fake.callsTo("sendChatAction")[0].params.message_thread_id).toBe(chat.topic);
});

test("having no right to pin is no error", async () => {
  const { fake, adapter, send } = await setUpTelegram();
  const chat = fake.openChat("group", { admin: false });
  const [id] = await send(chat, {});
  await adapter.cards.pin(chat.id, id, true);
  expect(chat.messages[0].everPinned).toBe(false);
});

test("a group's topics, edits and pins share one allowance, which holds up no other chat", async () => {
  const { fake, adapter, send } = await setUpTelegram({ pacing: true });
  const first = fake.openChat("thread");
  const second = fake.openTopic(first);
  const [id] = await send(first, {});
  await adapter.cards.pin(first.id, id, true);
  for (let turn = 0; turn < 8; turn++) await adapter.cards.edit(first.id, id, card(`Turn ${turn}`));
  send(second, {}).catch(() => {});
  const other = fake.openChat();
  for (let reply = 0; reply < 5; reply++) await send(other, {});
  expect([second.messages.length, other.messages.length]).toEqual([0, 5]);
});

test("many chats at once stay under the overall limit", async () => {
  const { fake, send } = await setUpTelegram({ pacing: true });
  fake.enforceRates = false;
  // Timers count from the start of the event loop's round, which on a loaded machine may be long past.
  await new Promise((resolve) => setTimeout(resolve));
  const before = Date.now();
  await Promise.all(Array.from({ length: 31 }, () => send(fake.openChat(), {})));
  expect(fake.calls.filter(({ time }) => time < before + 900).length).toBeLessThanOrEqual(30);
});

test("the answer to a message posted over HTTP replies to nothing", async () => {
  const { fake, send } = await setUpTelegram();
  const chat = fake.openChat("group");
  await send(chat, { markdown: "Done", answers: "http-3fa9c2" });
  expect(fake.callsTo("sendMessage").map(({ params }) => params.reply_parameters)).toEqual([undefined]);
});
