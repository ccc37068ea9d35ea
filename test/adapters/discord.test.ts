import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { Acceptance, CommandInfo, Host, Incoming, Outgoing } from "../../src/adapters/adapter.ts";
import { createDiscordAdapter } from "../../src/adapters/discord/index.ts";
import { Refusal } from "../../src/util/errors.ts";
import { BOT, BOT_ROLE, INTENTS } from "../support/discord/gateway.ts";
import { readable, SUPPRESS_EMBEDS } from "../support/discord/rules.ts";
import { FakeDiscord, type FakeDiscordOptions } from "../support/fake-discord.ts";
import { until } from "../support/until.ts";

const commands: CommandInfo[] = [
  {
    name: "goal",
    description: "Set a goal. ".repeat(20),
    argument: { description: "What to do", suggestions: ["status", "show", "pause"] },
    acceptsFile: true,
    form: {
      title: "New goal",
      fields: [
        { label: "Objective", prefix: "", placeholder: "Fix it", required: true, multiline: true },
        { label: "Verify", prefix: "verify: ", placeholder: "It works" },
        { label: "Gate", prefix: "gate: ", placeholder: "npm test" },
      ],
    },
  },
  { name: "stop", description: "Stop" },
];
const accepted: Acceptance = { status: "accepted", handled: Promise.resolve({ outcome: "done", replies: [] }) };
type Options = FakeDiscordOptions & { pacing?: boolean };
const SEND = /^POST \/channels\/\d+\/messages$/;

/** A fake, and a recording host whose stored value outlives its adapters. */
async function setUp(options: Options = {}) {
  const fake = await FakeDiscord.start(options);
  const received: Incoming[] = [];
  const logged: string[] = [];
  const state = {
    stored: undefined as unknown,
    busy: [] as string[],
    answer: async (): Promise<Acceptance> => accepted,
  };
  const host: Host = {
    commands,
    receive: (incoming) => {
      received.push(incoming);
      return state.answer();
    },
    chatGone: async () => {},
    chatMoved: async () => {},
    listensIn: () => false,
    awaitsAnswer: async () => false,
    busyChats: async () => state.busy,
    stateOf: async () => undefined,
    recall: async (schema) => schema.optional().parse(state.stored),
    remember: async (value) => {
      state.stored = structuredClone(value);
    },
  };
  const write = (...parts: unknown[]) => void logged.push(JSON.stringify(parts));
  const log = { debug: write, info: write, warn: write, error: write };
  const adapters: { stop(): Promise<void> }[] = [];
  const create = (token = fake.token) => {
    const settings = { token, allowedUsers: [], allowedRoles: [], apiRoot: fake.env.DISCORD_API_ROOT };
    const adapter = createDiscordAdapter(settings, { log, pacing: options.pacing ?? false });
    adapters.push(adapter);
    return adapter;
  };
  const start = async () => {
    const adapter = create();
    await adapter.start(host);
    await fake.connected();
    return adapter;
  };
  onTestFinished(async () => {
    for (const adapter of adapters) await adapter.stop();
    await fake.close();
    expect(fake.violations).toEqual([]);
    expect(fake.pings).toEqual([]);
    expect(logged.join()).not.toMatch(/fake-discord-token|interaction-token/);
  });
  const texts = () => received.map(({ text }) => text);
  const heard = (text: string) => until(() => received.find((incoming) => incoming.text === text), `"${text}"`);
  return { fake, host, state, received, logged, create, start, texts, heard };
}

async function running(kind?: "private" | "group" | "thread", options?: Options) {
  const parts = await setUp(options);
  const adapter = await parts.start();
  const chat = parts.fake.openChat(kind);
  let sent = 0;
  const send = async (markdown: string, more: Partial<Outgoing> = {}) => {
    const ids: string[] = [];
    for (const step of adapter.prepare(chat.id, { id: `m${sent++}`, markdown, loud: true, ...more }))
      ids.push(await step());
    return ids;
  };
  return { ...parts, adapter, chat, send };
}

describe("interactions", () => {
  test("the first answer fills in the deferred reply, and the rest are channel messages", async () => {
    const { fake, chat, send, heard } = await running("group");
    fake.roles.set(fake.user, ["42"]);
    await chat.say("/goal fix\nit", { file: { name: "plan.md", bytes: Buffer.from("x") } });
    const incoming = await heard("/goal fix\nit");
    expect(incoming).toMatchObject({
      chat: chat.id,
      isPrivate: false,
      sender: { id: fake.user, roles: ["42"] },
      attachments: [{ kind: "document", name: "plan.md" }],
    });
    await send("unrelated");
    expect(fake.interactions[0].isThinking).toBe(true);
    await send("first <@123>", { answers: incoming.id });
    await send("second", { answers: incoming.id });
    expect(chat.messages.map(({ text }) => text)).toEqual(["unrelated", expect.stringContaining("first"), "second"]);
    expect(fake.interactions[0].original).toBe(chat.messages[1]);
  });

  test("a retried answer shows once, and a dead token falls back to the channel", async () => {
    const { fake, chat, send, heard } = await running();
    await chat.say("/stop");
    const answer = { id: "same", answers: (await heard("/stop")).id };
    fake.fail("PATCH /webhooks", { status: 502, afterAccepting: true });
    await expect(send("Stopped", answer)).rejects.toMatchObject({ problem: { kind: "retry" } });
    await send("Stopped", answer);
    await chat.say("/goal");
    fake.interactions[1].isExpired = true;
    await send("No goal", { answers: (await heard("/goal")).id });
    expect(chat.messages.map(({ text }) => text)).toEqual(["Stopped", "No goal"]);
  });

  test.each([true, false])(
    "an answer arrives after a failed acknowledgement (accepted: %s)",
    async (afterAccepting) => {
      const { fake, chat, send, heard } = await running();
      fake.fail("/callback", { status: 500, afterAccepting });
      await chat.say("/stop");
      await send("Stopped", { answers: (await heard("/stop")).id });
      expect(chat.messages.map(({ text }) => text)).toEqual(["Stopped"]);
      expect(fake.interactions[0].isThinking).toBe(false);
    },
  );

  test("a command that is slow to store does not look taken, and its failure is told privately", async () => {
    const { fake, chat, state } = await running("group");
    let fail = (_error: Error) => {};
    state.answer = () => new Promise((_resolve, reject) => (fail = reject));
    await chat.say("/stop");
    expect(fake.interactions[0].isThinking).toBeFalsy();
    expect(chat.messages).toMatchObject([{ ephemeral: true, text: expect.stringContaining("not stored yet") }]);
    fail(new Error("disk full"));
    const notice = await until(() => chat.messages[1]);
    expect(notice).toMatchObject({ ephemeral: true, text: expect.stringContaining("send it again") });
    expect(chat.messages[0].deleted).toBe(true);
  });

  test("once a slow command is stored, the warning goes and the answer is in the channel", async () => {
    const { fake, chat, state, send } = await running("group");
    let store = (_acceptance: object) => {};
    state.answer = () => new Promise((resolve) => (store = resolve));
    await chat.say("/stop");
    store({ status: "accepted" });
    await send("Stopped", { answers: fake.interactions[0].id });
    await until(() => chat.messages[0].deleted);
    expect(chat.messages[1]).toMatchObject({ text: "Stopped", deleted: false });
    expect(chat.messages[1].ephemeral).toBeFalsy();
  });

  test("a stranger alone sees the refusal, and a silent refusal leaves nothing", async () => {
    const { fake, chat, state, send } = await running("group");
    await send("Card", { buttons: [{ label: "Stop", data: "/stop" }] });
    const notice = "Add 7 to DISCORD_ALLOWED_USERS @everyone";
    state.answer = async () => ({ status: "refused", notice });
    await chat.say("/stop");
    await chat.press("Stop");
    await until(() => chat.messages.length === 3);
    expect(chat.messages.slice(1)).toMatchObject(Array(2).fill({ text: notice, ephemeral: true }));
    state.answer = async () => ({ status: "refused" });
    await chat.say("/stop");
    await until(() => !fake.interactions[2].isThinking);
    expect(chat.messages.map(({ deleted }) => deleted)).toEqual([false, false, false]);
  });

  test("autocomplete never replaces or cuts what was typed", async () => {
    const { chat } = await running();
    expect(await chat.autocomplete("goal", "")).toEqual(["status", "show", "pause"]);
    expect(await chat.autocomplete("goal", "S")).toEqual(["S", "status", "show"]);
    expect(await chat.autocomplete("goal", "pause")).toEqual(["pause"]);
    expect(await chat.autocomplete("goal", "show ".repeat(30))).toEqual([]);
  });

  test("a button is its data, and a form becomes a command", async () => {
    const { chat, send, heard, texts } = await running();
    const many = Array.from({ length: 7 }, (_, index) => ({ label: "x".repeat(99), data: `/goal ${index % 6}` }));
    await send("Card", {
      buttons: [...many, { label: "Stop", data: "/stop" }, { label: "New", data: "goal", opensForm: true }],
    });
    await chat.press("Stop");
    const press = await heard("/stop");
    expect(press.isButton).toBe(true);
    await send("Stopped", { answers: press.id });
    expect(chat.messages.map(({ text }) => text)).toEqual(["Card", "Stopped"]);
    await chat.press("New");
    await chat.submitForm({ Objective: "Fix it", Gate: "make" });
    expect(texts()).toEqual(["/stop", "/goal Fix it\ngate: make"]);
  });
});

describe("messages", () => {
  test.each(["group", "thread"] as const)("in a %s only what addresses the bot counts", async (kind) => {
    const { chat, send, heard, texts } = await running(kind);
    await send("Which one?");
    const chatter = chat.write("lunch? <@&5> <@6>");
    chat.editOwn(chatter, `<@${BOT.id}> edited`);
    chat.write("/goal/notes is a path");
    chat.write("/other command");
    chat.sayAsOtherBot("beep");
    chat.write(`<@${BOT.id}> hook`, {}, { webhook_id: "1" });
    chat.write(`<@${BOT.id}> joined`, {}, { type: 7 });
    await chat.say("ask <@6>");
    chat.write(`<@&${BOT_ROLE}> by role`);
    chat.write("/Goal:500k go");
    chat.write("/stop.");
    await chat.say("that one", { replyTo: chat.messages[0] });
    expect((await heard("that one")).quoted).toBe("Which one?");
    expect(texts()).toEqual(["ask <@6>", "by role", "/Goal:500k go", "/stop.", "that one"]);
  });

  test("a long paste is inlined and keeps its place; a huge one stays a file", async () => {
    const { chat, heard, received, texts } = await running("group");
    const long = `/goal:1m ${"é".repeat(3000)}`;
    chat.write("", {}, {}, `\ufeff${long}\r\nturns: 3`);
    chat.write("", {}, {}, "somebody's log");
    await chat.say("x".repeat(70_000));
    await chat.say("after");
    await heard("after");
    expect(texts()).toEqual([`${long}\nturns: 3`, "", "after"]);
    expect(received.map(({ attachments }) => attachments?.[0].name)).toEqual([undefined, "message.txt", undefined]);
  });

  test.each(["photo", "document", "voice"] as const)("a %s is downloaded within its limit", async (kind) => {
    const { fake, adapter, chat, heard } = await running();
    await chat.say("look", { file: { name: "f", bytes: Buffer.from("12345"), kind } });
    const { isPrivate, attachments: [file] = [] } = await heard("look");
    const download = (maxBytes: number) =>
      adapter.download?.({ ...file, size: 1 }, maxBytes, new AbortController().signal);
    expect([isPrivate, file.kind, String(await download(5))]).toEqual([true, kind, "12345"]);
    await expect(download(4)).rejects.toThrow(Refusal);
    fake.uploads.clear();
    await expect(download(5)).rejects.toThrow("no longer has");
  });

  test("the sender of a message that was not stored is told", async () => {
    const { chat, state } = await running();
    state.answer = () => Promise.reject(new Error("disk full"));
    await chat.say("hello");
    expect((await until(() => chat.messages[0])).text).toContain("send it again");
    expect(state.stored).toMatchObject({ channels: [] });
  });
});

describe("sending", () => {
  test("a long message buzzes once, pings nobody and ends with its buttons and file", async () => {
    const { chat, send } = await running("group");
    const folder = await mkdtemp(join(tmpdir(), "goalpost-discord-"));
    onTestFinished(() => rm(folder, { recursive: true }));
    const file = { path: join(folder, "a"), name: "a.diff" };
    await expect(send("", { file })).rejects.toMatchObject({ problem: { kind: "rejected" } });
    await writeFile(file.path, "bytes");
    const ids = await send("@everyone a_b <@1>\n\n".repeat(200), { file, buttons: [{ label: "Stop", data: "/stop" }] });
    expect(ids).toEqual(chat.messages.map(({ id }) => id));
    expect(chat.messages.flatMap(({ text }) => text.match(/a_b/g))).toHaveLength(200);
    expect(chat.messages.filter(({ loud }) => loud)).toEqual([chat.messages[0]]);
    expect(chat.messages.filter((each) => each.file || each.buttons.length)).toEqual([chat.messages.at(-1)]);
    expect(chat.messages.at(-1)?.file).toEqual({ name: "a.diff", bytes: Buffer.from("bytes") });
    await send("", { file, loud: false });
    expect(chat.messages.at(-1)).toMatchObject({ text: "", loud: false });
    expect(chat.messages.every(({ flags }) => flags & SUPPRESS_EMBEDS)).toBe(true);
    expect(await send(" ")).toEqual([]);
  });

  test("a fault is classified after one call, and the retry makes no second message", async () => {
    const { fake, chat, send } = await running();
    const cases = [
      [{ status: 500, afterAccepting: true }, { kind: "retry" }],
      [{ status: 0, afterAccepting: true }, { kind: "retry" }],
      [
        { status: 429, retryAfter: 30 },
        { kind: "retry", afterMs: 30_050 },
      ],
      [
        { status: 429, retryAfter: 0.1 },
        { kind: "retry", afterMs: 150 },
      ],
      [{ status: 400, code: 50035 }, { kind: "rejected" }],
      [{ status: 403, code: 50007 }, { kind: "gone" }],
      [{ status: 403, code: 50278 }, { kind: "gone" }],
      [{ status: 404, code: 10003 }, { kind: "gone" }],
    ] as const;
    for (const [fault, problem] of cases) {
      fake.fail(SEND, fault);
      await expect(send("once", { id: "same" })).rejects.toMatchObject({ problem });
    }
    expect(await send("once", { id: "same" })).toEqual(chat.messages.map(({ id }) => id));
    expect(fake.calls.filter(({ route }) => SEND.test(route))).toHaveLength(cases.length + 1);
  });

  test("a card is edited and pinned until it no longer can be", async () => {
    const { fake, adapter, chat, send } = await running("group");
    const [id] = await send("Card", { buttons: [{ label: "Stop", data: "/stop" }] });
    const edit = () => adapter.cards?.edit(chat.id, id, { id: "c", markdown: "**Done** <@1>", loud: false });
    await edit();
    await adapter.cards?.pin(chat.id, id, true);
    await adapter.cards?.pin(chat.id, id, false);
    chat.canPin = false;
    await adapter.cards?.pin(chat.id, id, true);
    await adapter.typing?.(chat.id);
    expect(chat.messages).toMatchObject([{ edits: 1, buttons: [], pinned: false, everPinned: true }]);
    fake.fail("PATCH", { status: 400, code: 30046 });
    fake.fail("PATCH", { status: 400, code: 50083 });
    chat.deleteMessage(chat.messages[0]);
    for (let times = 0; times < 3; times++)
      await expect(edit()).rejects.toMatchObject({ problem: { kind: "rejected" } });
  });

  test("pacing holds back a channel's sixth message, and no other channel's", async () => {
    const { fake, adapter, chat, send } = await running("group", { pacing: true });
    vi.useFakeTimers({ toFake: ["setTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    for (let index = 0; index < 5; index++) await send("more");
    const sixth = send("sixth");
    await adapter.prepare(fake.openChat().id, { id: "other", markdown: "hi", loud: true })[0]();
    expect(chat.messages).toHaveLength(5);
    vi.advanceTimersByTime(5500);
    await sixth;
    expect(chat.messages).toHaveLength(6);
  });
});

describe("healing", () => {
  test("a wrong token is refused by name", async () => {
    const { create, host } = await setUp();
    const error = await create("wrong")
      .start(host)
      .catch((reason) => reason);
    expect(error).toBeInstanceOf(Refusal);
    expect(error.message).toContain("DISCORD_BOT_TOKEN");
  });

  test("start outlasts server errors, and offers the invite link to a bot in no server", async () => {
    const { fake, start, logged } = await setUp();
    fake.gateway.isInGuild = false;
    fake.fail("/gateway/bot", { status: 503 });
    fake.fail("/commands", { status: 500 });
    expect((await start()).health().ok).toBe(true);
    expect(logged.join()).toContain("oauth2/authorize?client_id=");
  });

  test("stop ends a start that is still retrying", async () => {
    const { fake, create, host } = await setUp({ fault: () => ({ status: 503 }) });
    const adapter = create();
    const starting = adapter.start(host);
    await until(() => fake.calls.length > 0);
    await adapter.stop();
    await starting;
    expect(adapter.health()).toEqual({ ok: false, detail: "stopped" });
  });

  test("without Message Content it goes on and names the switch", async () => {
    const { fake, start, logged, heard } = await setUp();
    fake.disallowIntent();
    await start();
    expect(fake.gateway.identifies.map((intents) => Boolean(intents & INTENTS.messageContent))).toEqual([true, false]);
    expect(logged.join()).toContain("Message Content Intent");
    await fake.openChat("group").say("hello");
    await heard("hello");
  });

  test.each([true, false])("nothing is lost or repeated when the socket drops (resumable: %s)", async (resumable) => {
    const { fake, adapter, chat, heard, texts } = await running();
    await chat.say("before");
    await heard("before");
    fake.dropSocket({ resumable });
    await until(() => !adapter.health().ok);
    await chat.say("during");
    await until(() => adapter.health().ok);
    await chat.say("after");
    await heard("after");
    expect(texts()).toEqual(["before", "during", "after"]);
    expect(fake.gateway.identifies).toHaveLength(resumable ? 1 : 2);
  });

  test("an adapter stopped between two connections stays away", async () => {
    const { fake, adapter, start } = await running();
    fake.dropSocket();
    await until(() => !adapter.health().ok);
    await adapter.stop();
    // Another adapter's reconnect starts later, so the stopped one's would have come by then.
    await start();
    fake.dropSocket();
    await until(() => fake.gateway.resumes === 1);
    expect(fake.gateway.connections).toBe(3);
  });

  test("a token revoked later shows in the health and the log", async () => {
    const { fake, adapter, logged } = await running();
    fake.dropSocket({ code: 4004 });
    await until(() => logged.join().includes("DISCORD_BOT_TOKEN"));
    expect(adapter.health()).toEqual({ ok: false, detail: "the token was rejected" });
  });

  test("a restart reads what was missed, in order and before live messages", async () => {
    const { fake, adapter, chat, create, host, state, received, texts, heard } = await running("group");
    const [busy, deleted] = [fake.openChat(), fake.openChat()];
    await deleted.say("/goal");
    await chat.say("/goal old");
    await adapter.stop();
    fake.chats.delete(deleted.channel);
    fake.roles.set(fake.user, ["42"]);
    state.busy = [busy.id];
    received.length = 0;
    chat.write(`<@&${BOT_ROLE}> first`);
    for (let index = 0; index < 230; index++) chat.write("chatter");
    await chat.say("/stop");
    await busy.say("busy");
    fake.fail(`GET /channels/${chat.channel}/messages`, { status: 500 });
    const restarted = create();
    const starting = restarted.start(host);
    await fake.connected();
    await chat.say("live");
    await starting;
    expect(texts()).toEqual(expect.arrayContaining(["/stop", "busy"]));
    await heard("live");
    expect(texts().filter((text) => text !== "busy")).toEqual(["first", "/stop", "live"]);
    expect(await heard("/stop")).toMatchObject({ isPrivate: false, sender: { roles: ["42"] } });
    await restarted.stop();
    await create().start(host);
    expect(received).toHaveLength(4);
    expect(JSON.stringify(state.stored)).not.toContain(`["${deleted.channel}"`);
  });

  test("the stored list is bounded, and a busy chat that fell off it is still caught up", async () => {
    const { fake, adapter, chat, start, state, received, texts } = await running();
    await chat.say("old");
    for (let index = 0; index < 55; index++) await fake.openChat().say("hi");
    await until(() => received.length === 56);
    await adapter.stop();
    expect((state.stored as { channels: unknown[] }).channels).toHaveLength(50);
    state.busy = [chat.id];
    await chat.say("/stop");
    await start();
    expect(texts().slice(56)).toEqual(["/stop"]);
  });
});

test("the fake can enforce the rate limit", async () => {
  const { fake, send } = await running("group", { enforceRates: true });
  for (let index = 0; index < 5; index++) await send("more");
  await expect(send("sixth")).rejects.toMatchObject({ problem: { kind: "retry", afterMs: expect.any(Number) } });
  expect(fake.violations.splice(0)).toEqual([expect.stringContaining("over 5 calls")]);
});

test("the fake reads Markdown as a person does", () => {
  expect(readable("## **Hi** *a\\_b* `x*y*` [link](<https://a.test/_b_>)\n```ts\n**k**\n```")).toBe(
    "Hi a_b x*y* link\n**k**",
  );
});
