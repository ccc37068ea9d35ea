import { describe, expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { call, verdict } from "../support/fake-model.ts";
import { storeOf } from "../support/faults.ts";
import { held, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const CODE = Array.from({ length: 280 }, (_, index) => `const line_${index} = new Map<K,V>(); // 😀 a_b_c`);
const LONG_REPLY = `Here is snake_case_name.\n\n\`\`\`ts\n${CODE.join("\n")}\n\`\`\`\n\nThe end.`;

/** Without the notice that a message is queued, which depends on the machine's speed. */
const texts = (user) => user.messages().flatMap(({ text }) => (text.startsWith("Got it.") ? [] : text));
const codeLines = (user) =>
  texts(user).flatMap((text) => text.split("\n").filter((line) => line.startsWith("const line_")));

/** `decide` is asked about each attempt to post a message, with its text. */
function failSends(platform, decide: (text: string) => object | undefined | false) {
  platform.fault = (request) => {
    if (request === "sendMessage") return decide(platform.calls.at(-1).params.text) || undefined;
    return (/^POST \/channels\/\d+\/messages/.test(request.route) && decide(request.body.content)) || undefined;
  };
}

/** Fails the attempts whose text contains `wanted` with one fault after another. */
function failInTurn(platform, wanted: string, faults: object[]) {
  failSends(platform, (text) => text.includes(wanted) && faults.shift());
  return faults;
}

describe.each(["telegram", "discord"] as const)("on %s", (name) => {
  test(
    "12,000 characters arrive once and in order, though the middle chunk fails and the bot is killed",
    SLOW,
    async () => {
      const { user, model, platform, restart } = await scene(name, { processes: 1 });
      model.script("agent", LONG_REPLY);
      const limited = { status: 429, retryAfter: 0.05 };
      const left = failInTurn(platform, "line_140 ", [
        { status: 500 },
        limited,
        limited,
        { status: 429, retryAfter: 600 },
      ]);
      await user.says("Show me");
      await until(() => left.length === 0);
      await restart();
      await user.hears("The end.");

      expect(LONG_REPLY.length).toBeGreaterThan(12_000);
      expect(codeLines(user)).toEqual(CODE);
      expect(texts(user)[0]).toContain("snake_case_name");
      expect(user.messages().filter(({ loud }) => loud)).toHaveLength(1);
      expect(model.requests).toHaveLength(1);
    },
  );

  test("what is rejected for good is reported once, and blocks nothing behind it", async () => {
    const { user, model, platform } = await scene(name);
    clock.hurry();
    model.script("agent", LONG_REPLY, "Forbidden words.", "Still here.");
    failSends(platform, (text) => (text.includes("line_140 ") || text.includes("Forbidden")) && { status: 400 });

    expect(await user.asks("Show me", "could not be delivered")).toMatch(/^A part of the message "Here is snake_case/);
    expect(codeLines(user)).toEqual(expect.arrayContaining([CODE[0], CODE[279]]));
    // The report quotes the message, so it is rejected too, and plain words take its place.
    await user.says("Say it");
    await user.asks("And now?", "Still here.");
    expect(
      texts(user)
        .filter((text) => text.includes("could not be delivered"))
        .slice(1),
    ).toEqual(["A message could not be delivered."]);
  });

  test("a rate limit drops stale progress, keeps every answer, and does not hold up the agent", async () => {
    const { user, model, platform } = await scene(name);
    const first = held(call("write_file", { path: "0.txt", content: "0" }));
    model.script("agent", first.step, "Step 0.");
    for (const step of [1, 2, 3]) {
      model.script("agent", call("write_file", { path: `${step}.txt`, content: "x" }), `Step ${step}.`);
      model.script("judge", verdict("continue", "more"));
    }
    let isLimited = true;
    failSends(platform, () => isLimited && { status: 429, retryAfter: 0.2 });
    // Typed, since Discord answers a slash command by another route.
    const type = (text: string) => ("write" in user.chat ? user.chat.write(text) : user.says(text));
    await type("/goal Count to three");
    await first.asked();
    first.release();
    await until(() => model.seen("judge").length === 4);
    model.script("agent", "All is well.");
    await type("How is it going?");
    await until(() => model.seen("agent").length === 9);
    await type("/whoami");
    expect(user.messages()).toEqual([]);

    isLimited = false;
    const wanted = ["⊙ Goal set", "✓ Goal achieved", "All is well.", user.chat.id];
    await until(() => wanted.every((part) => texts(user).some((text) => text.includes(part))), String(wanted));
    expect(texts(user)[0]).toContain("⊙ Goal set");
    expect(texts(user).join()).not.toContain("↻");
  });
});

test("only the chunk whose formatting Telegram rejects falls back to plain text", async () => {
  const { user, model, platform } = await scene();
  model.script("agent", LONG_REPLY);
  failInTurn(platform, "line_140 ", [{ status: 400, description: "Bad Request: can't parse entities" }]);
  await user.asks("Show me", "The end.");
  expect(codeLines(user)).toEqual(CODE);
  const plain = user.chat.messages.filter(({ entities }) => !entities.some(({ type }) => type === "pre"));
  expect(plain.map(({ text }) => text.includes("line_140 "))).toEqual([true]);
});

test.each([
  ["telegram", ["Once.", "Once.", "Next."]],
  ["discord", ["Once.", "Next."]],
] as const)("a send that %s accepts without saying so shows as %j", async (name, expected) => {
  const { user, model, platform } = await scene(name);
  clock.hurry();
  model.script("agent", "Once.", "Next.");
  failInTurn(platform, "Once", [{ status: 502, afterAccepting: true }]);
  await user.says("One");
  await user.asks("Two", "Next.");
  expect(texts(user)).toEqual(expected);
});

test("removal from a forum pauses its topics' goals, and the news waits until someone writes again", SLOW, async () => {
  const { user, model, platform, restart } = await scene("telegram", { kind: "thread", processes: 1 });
  const work = held(call("write_file", { path: "a.txt", content: "a" }));
  model.script("agent", work.step);
  await user.asks("/goal Do it");
  await work.asked();
  user.chat.block();
  await until(() => platform.updates.pending.length === 0);
  work.release();
  await restart();

  user.chat.unblock();
  expect(await user.asks("/goal status", "Status: paused")).toContain("removed from the group");
  expect(texts(user).filter((text) => text.startsWith("⏸ Goal paused"))).toHaveLength(1);
  expect(model.requests).toHaveLength(1);
  await user.asks("/goal resume", "✓ Goal achieved");
});

test.each([
  ["telegram", { status: 403, description: "Forbidden: bot was blocked by the user" }],
  ["discord", { status: 403, code: 50007 }],
] as const)("a block that %s reveals only on sending pauses the goal, and keeps the answer", async (name, refusal) => {
  const { user, model, platform } = await scene(name);
  const [first, answer] = [held("Started."), held("The answer.")];
  model.script("agent", first.step, answer.step).always("agent", { hang: true }).always("judge", { hang: true });
  await user.asks("/goal Do it");
  await first.asked();
  await user.says("A question");
  await user.asks("/whoami", user.chat.id);
  first.release();
  await answer.asked();
  const left = failInTurn(platform, "The answer", [refusal]);
  answer.release();
  await until(() => left.length === 0);

  // Writing again takes effect only once the refusal is stored, which the chat cannot see.
  await until(async () => {
    await user.says("/goal status");
    return until(() => texts(user).includes("The answer."), "", 500).catch(() => false);
  });
  await user.hears("The answer.");
  await user.hears("⏸ Goal paused — the bot could not write to this chat");
  await user.hears("Status: paused");
});

test.each([
  ["the service message", true],
  ["a failed send", false],
])("a goal and its card follow a group to its supergroup, learnt from %s", SLOW, async (_, announce) => {
  const { user, model, platform, bot, restart } = await scene("telegram", { kind: "group", processes: 1 });
  const storedAs = user.chat.id;
  const work = held("Step one.");
  model.script("agent", work.step).always("agent", { hang: true }).script("judge", verdict("continue", "more"));
  await user.asks("/goal Do it");
  await until(() => user.cards()[0]?.pinned);

  user.chat.migrate({ announce });
  // A supergroup numbers its messages afresh, so the old card's id may come to name another message.
  user.chat.room.lastMessageId = Number(user.cards()[0].id) - (announce ? 2 : 1);
  await until(() => platform.updates.pending.length === 0);
  const before = platform.calls.length;
  work.release();
  await user.hears("Step one.");
  await until(() => user.cards().at(-1) !== user.cards()[0] && user.cards().at(-1).pinned);
  await until(() => model.seen("agent").length === 2);

  await storeOf(bot).delivered(storedAs);
  await restart();
  await user.hears("restarted");
  expect(await user.asks("/goal status", "Status:")).toContain("Turns: 1/20");
  await user.asks("/stop", "⏹ Goal stopped");
  await until(() => !user.cards().at(-1).pinned);
  expect(user.cards()).toHaveLength(2);
  expect(texts(user).filter((text) => text.includes("Step one."))).toHaveLength(1);
  const edited = platform.calls.slice(before).filter(({ method }) => method === "editMessageText");
  const inSupergroup = edited.filter(({ params }) => params.chat_id === user.chat.room.id);
  expect(new Set(inSupergroup.map(({ params }) => String(params.message_id)))).toEqual(new Set([user.cards()[1].id]));
});

test("in a Discord channel that the bot may not write to, slash commands are answered and say why", async () => {
  const { user, model, platform } = await scene("discord", { kind: "group" });
  model.script("judge", verdict("continue", "not yet")).script("agent", "Begun.", { hang: true });
  failSends(platform, () => ({ status: 403, code: 50001 }));
  await user.asks("/goal Work", "⊙ Goal set");
  await user.hears("I cannot write in this channel");
  await until(() => platform.calls.some(({ body }) => body?.content?.includes("Begun.")));
  await until(async () => (await user.asks("/goal status", "Status:")).includes("could not write to this chat"));
  platform.fault = undefined;
  await user.asks("/goal status", "⏸ Goal paused");
});

test("a message from the user ends the wait that follows failed sends", async () => {
  const { user, platform } = await scene("telegram");
  // Left to itself, the outbox would take over six minutes for these.
  const faults = failInTurn(platform, "There is no goal", Array(14).fill({ status: 502 }));
  await user.says("/goal status");
  await until(async () => faults.length === 0 || void (await user.says("/whoami")));
  // A /whoami that is still on its way may end the last wait, so the answer can come before this one is sent.
  await user.says("/whoami");
  await user.hears("There is no goal");
});
