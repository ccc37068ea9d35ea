import { expect, test } from "vitest";
import { typedText } from "../../src/adapters/telegram/typed-text.ts";
import { Refusal } from "../../src/util/errors.ts";
import { BOT } from "../support/fake-telegram.ts";
import { setUpTelegram } from "../support/telegram/harness.ts";
import { until } from "../support/until.ts";

const ME = `@${BOT.username}`;

test.each([
  ["gate: pytest init.py", [["italic", "init"]], "gate: pytest __init__.py"],
  ["protect: src//a//x", [["bold", "/a/"]], "protect: src/**/a/**/x"],
  ["a  b  c", [["spoiler", " b "]], "a || b || c"],
  ["😀 run ls now", [["code", "ls"]], "😀 run `ls` now"],
  ["see x = 1 ok", [["pre", "x = 1", { language: "py" }]], "see \n```py\nx = 1\n```\n ok"],
  ["gate: npm test", [["pre", "npm test"]], "gate: ```npm test```"],
  ["a\n```\nb", [["pre", "a\n```\nb"]], "````\na\n```\nb\n````"],
  ["a\nb", [["blockquote", "a\nb"]], "> a\n> b"],
  [
    "the docs here",
    [
      ["text_link", "docs", { url: "https://example.com/" }],
      ["bold", "the docs"],
    ],
    "**the [docs](https://example.com/)** here",
  ],
  ["/goal ship it", [["bold", "/goal ship it"]], "/goal ship it"],
  [`${ME} /goal x`, [["mention", ME]], "/goal x"],
  [`echo ${ME}`, [["code", `echo ${ME}`]], `\`echo ${ME}\``],
  [`/stop${ME}.`, [], "/stop."],
  [`/goal:500k${ME} x`, [], "/goal:500k x"],
  [`/goal${ME.toUpperCase()}:500k x`, [], "/goal:500k x"],
])("%j comes back as typed", (text, marks, expected) => {
  const entities = marks.map(([type, part, extra]) => ({
    type,
    offset: text.indexOf(part),
    length: part.length,
    ...extra,
  }));
  expect(typedText(text, entities, BOT).text).toBe(expected);
});

test("each kind of chat gets its id and the same text, and a redelivery keeps its id", async () => {
  const { fake, host, adapter } = await setUpTelegram();
  const chats = [fake.openChat(), fake.openChat("group"), fake.openChat("thread")];
  for (const chat of chats) await chat.say("/goal:500k run `npm test`");
  fake.redeliver();
  await adapter.start(host);
  expect(host.received).toMatchObject(
    [...chats, chats[2]].map(({ id }, index) => ({
      chat: id,
      text: "/goal:500k run `npm test`",
      isPrivate: index === 0,
      sender: { id: fake.userId },
      quoted: undefined,
    })),
  );
  expect(host.received[3].id).toBe(host.received[2].id);
});

test("a rich message is read as Markdown, and in a group it must address the bot", async () => {
  const { fake, host, adapter } = await setUpTelegram();
  const chat = fake.openChat("group");
  const paragraph = (...text) => ({ type: "paragraph", text });
  const item = (extra, ...blocks) => ({ label: "•", blocks, ...extra });
  const nested = { type: "list", items: [item({ has_checkbox: true }, paragraph("docs"))] };
  const blocks = [
    paragraph({ type: "bot_command", text: `/goal${ME}` }, " Fix ", { type: "italic", text: "init" }, ".py"),
    { type: "list", items: [item({ value: 1 }, paragraph({ type: "url", text: "it", url: "https://a.b/" }), nested)] },
    { type: "table", cells: [[{ text: "a" }, {}]] },
    { type: "photo", photo: [], caption: { text: "the bug" } },
    { type: "heading", size: 2, text: "Gate" },
    { type: "pre", text: "npm test", language: "sh" },
  ];
  chat.post({ rich_message: { blocks } });
  chat.post({ rich_message: { blocks: [paragraph("chatter"), nested] } });
  chat.post({ rich_message: { blocks: [paragraph({ type: "mention", text: ME }, " see"), nested] } });
  await adapter.start(host);
  expect(host.received.map(({ text }) => text)).toEqual([
    "/goal Fix __init__.py\n1. [it](https://a.b/)\n  - [ ] docs\n| a |  |\n[photo left out] the bug\n## Gate\n```sh\nnpm test\n```",
    "see\n- [ ] docs",
  ]);
});

test("in a group only commands, mentions and replies from people count", async () => {
  const { fake, host, adapter, send } = await setUpTelegram();
  const chat = fake.openChat("thread");
  await send(chat, { markdown: "Which one?" });
  chat.post({ text: "chatter" });
  chat.post({ text: "/usr/bin is full" });
  chat.post({ text: "/stop@other_bot" });
  chat.post({ text: "/goal:1m@other_bot x" });
  chat.post({ text: "/stop", from: { id: 5, is_bot: true, first_name: "Bot" } });
  chat.post({ text: "/stop", sender_chat: { id: chat.room.id } });
  chat.post({ new_chat_title: "Renamed" });
  fake.push({ edited_message: chat.wire(3, { id: 1001, first_name: "A" }, { text: "/stop" }) });
  chat.post({ text: "/stop" });
  await chat.say("hello");
  await chat.say("the first", { replyTo: chat.messages[0] });
  chat.post({ text: "this", reply_to_message: chat.wire(3, BOT, { text: "Which one?" }), quote: { text: "one" } });
  await adapter.start(host);
  expect(host.received.map(({ text, quoted }) => [text, quoted])).toEqual([
    ["/stop", undefined],
    ["hello", undefined],
    ["the first", "Which one?"],
    ["this", "one"],
  ]);
});

test("the rest of a split paste counts in a group, also when it has to be delivered again", async () => {
  const { fake, host, adapter } = await setUpTelegram();
  const chat = fake.openChat("group");
  const paste = `/goal ${"a line of the contract\n".repeat(400)}end`;
  await chat.say(paste);
  chat.post({ text: "from somebody else" }, "2002");
  chat.post({ text: "chatter afterwards" });
  host.before = ({ mayContinue }) => {
    if (mayContinue) return;
    host.before = undefined;
    throw new Error("disk full");
  };
  await adapter.start(host);
  expect(host.texts.join("\n")).toBe(paste);
  expect(host.received.map(({ mayContinue }) => mayContinue)).toEqual([true, true, undefined]);
});

test("the rest of an album counts in a group, and a late message after a long one does not", async () => {
  const { fake, host, adapter } = await setUpTelegram();
  const chat = fake.openChat("group");
  const photo = [{ file_id: "p" }];
  chat.post({ photo, media_group_id: "a", caption: "/goal match these" });
  chat.post({ photo, media_group_id: "a" });
  chat.post({ photo, media_group_id: "b" });
  chat.post({ text: `/goal ${"x".repeat(2000)}`, date: 100 });
  chat.post({ text: "late", date: 110 });
  await adapter.start(host);
  expect(host.texts.map((text) => text.slice(0, 7))).toEqual(["/goal m", "", "/goal x"]);
  expect(host.received.every(({ mayContinue }) => mayContinue)).toBe(true);
});

test("files are described, and downloaded within the limit", async () => {
  const { fake, host, adapter } = await setUpTelegram();
  const chat = fake.openChat();
  const bytes = Buffer.alloc(5000, 7);
  await chat.say("/goal use this", { file: { name: "plan.md", bytes } });
  await chat.say("", { file: { name: "", bytes, kind: "photo" } });
  await chat.say("", { file: { name: "", bytes, kind: "voice" } });
  chat.post({ animation: { file_id: "a" }, document: { file_id: "a" } });
  await adapter.start(host);
  const files = host.received.flatMap(({ attachments }) => attachments);
  expect(host.texts[0]).toBe("/goal use this");
  expect(files.map(({ kind, name }) => `${kind} ${name}`)).toEqual([
    "document plan.md",
    "photo photo-3.jpg",
    "voice voice-4.ogg",
    "unsupported animation",
  ]);
  const download = (file, limit = 5000) => adapter.download(file, limit, new AbortController().signal);
  expect(await download(files[1])).toEqual(bytes);
  await expect(download(files[0], 2048)).rejects.toThrow("over the limit of 2 KB");
  await expect(download({ ...files[0], size: undefined }, 2048)).rejects.toThrow("over the limit");
  await expect(download({ ...files[0], reference: "expired" })).rejects.toThrow(Refusal);
  await expect(adapter.download(files[0], 5000, AbortSignal.abort(new Error("stopped")))).rejects.toThrow("stopped");
});

test("a press is its button's data, and a refusal goes into the answer", async () => {
  const { fake, host, adapter, send } = await setUpTelegram();
  const chat = fake.openChat("thread");
  await send(chat, { buttons: [{ label: "Stop", data: "/stop" }] });
  host.before = ({ sender }) => (sender.id === "9" ? { status: "refused", notice: "no ".repeat(100) } : undefined);
  await adapter.start(host);
  await chat.press("Stop");
  await until(() => fake.buttonAnswers.length === 1);
  await chat.press("Stop", { from: "9" });
  await until(() => fake.buttonAnswers.length === 2);
  expect(host.received[0]).toMatchObject({ chat: chat.id, text: "/stop", isButton: true });
  expect(host.received[1].id).not.toBe(host.received[0].id);
  expect(fake.buttonAnswers).toEqual(["", expect.stringMatching(/^no no/)]);
  expect(chat.messages).toHaveLength(1);
});

test("a refusal notice that hangs does not hold up polling", async () => {
  const { fake, host, adapter } = await setUpTelegram();
  const chat = fake.openChat("thread");
  fake.fail("sendMessage", { status: "hang", afterAccepting: true });
  host.before = ({ text }) => (text === "one" ? { status: "refused", notice: "Add *9* to the_list" } : undefined);
  await adapter.start(host);
  await chat.say("one");
  await until(() => chat.messages.length);
  await chat.say("two");
  await until(() => host.texts.includes("two"), "the next message", 10_000);
  expect(chat.messages.map(({ text }) => text)).toEqual(["Add *9* to the_list"]);
});

test("a removal and a migration are passed on", async () => {
  const { fake, host, adapter } = await setUpTelegram();
  const [topic, group] = [fake.openChat("thread"), fake.openChat("group")];
  const oldId = group.id;
  topic.block();
  group.migrate();
  await adapter.start(host);
  expect(host.events).toEqual([`gone telegram:${topic.room.id}`, `moved ${oldId} ${group.id}`]);
});
