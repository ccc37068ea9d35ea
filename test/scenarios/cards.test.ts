import { describe, expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { call, type Seen, verdict } from "../support/fake-model.ts";
import { CHAT_APPS, cardWith } from "../support/phone.ts";
import { held, personIn, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const writesPlan = (content: string) => (seen: Seen) =>
  call("write_file", { path: `${/Scratchpad.*: (\S+)/.exec(seen.text)[1]}/PLAN.md`, content });

describe.each(CHAT_APPS)("on %s", (platform) => {
  test(
    "one pinned card follows the goal through deletion and a restart, and is unpinned at the end",
    SLOW,
    async () => {
      const { user, model, restart } = await scene(platform);
      const last = held("Finished.");
      model.script("agent", writesPlan("# Plan\n- [x] Read `auth.ts`\n- [ ] **Port** it"), "Begun.", { hang: true });
      model.script("agent", last.step).script("judge", verdict("continue", "not ported yet"));
      await user.asks("/goal:500k Port *auth*\ngate: true");

      const first = await cardWith(user, "not ported yet", ({ pinned, text }) => pinned && text.includes("Now: "));
      expect(first.text.split("\n")).toEqual([
        "🎯 Port *auth*",
        "Status: active",
        "",
        "▰▱▱▱▱▱▱▱▱▱ 1/100 turns",
        expect.stringMatching(/^▰▱{9} \d% of budget$/),
        expect.stringMatching(/^[\d.]+k? of 500k tokens · \d+s$/),
        "",
        "☑ Read auth.ts",
        "☐ Port it",
        "",
        "Gate true: ✓ exit 0",
        "Now: thinking",
        "Last verdict: continue — not ported yet",
      ]);
      expect(first).toMatchObject({ loud: false, buttons: ["Pause", "Stop", "Diff"] });
      expect(user.cards()).toEqual([first]);
      expect(user.chat.messages[0].text).toContain("⊙ Goal set");

      user.chat.deleteMessage(first);
      await user.asks("/subgoal Keep the API");
      await user.asks("/goal extend 100k");
      const second = await cardWith(user, "of 600k", ({ pinned }) => pinned);
      await until(() => model.seen("agent").length === 3);
      await restart("SIGTERM");
      await last.asked();
      last.release();
      await cardWith(user, "Status: complete", ({ pinned }) => !pinned);
      expect(user.cards().map(({ id }) => id)).toEqual([first.id, second.id]);
      expect(second.buttons).toEqual(["Diff", "Request changes", ...(platform === "discord" ? ["New goal"] : [])]);
    },
  );

  test("a replaced or cleared goal's card is closed, and the next one starts without its plan", async () => {
    const { user, model } = await scene(platform);
    model.script("agent", writesPlan("- [ ] Old step"), call("ask_user", { question: "Which?" }));
    model.always("agent", { hang: true });
    await user.asks("/goal First", "⛔");
    await user.asks("/goal resume");
    await cardWith(user, "Old step", ({ pinned }) => pinned);
    await user.asks("/stop");
    const old = await cardWith(user, "Status: aborted", ({ pinned }) => !pinned);

    await user.asks("/goal Second", "It replaces");
    const card = await cardWith(user, "Second", ({ pinned }) => pinned);
    expect(card.text).not.toContain("Old step");
    expect(old).toMatchObject({ text: "🎯 First\nStatus: aborted", buttons: [], pinned: false });
    await user.asks("/goal clear");
    await cardWith(user, "Status: cleared", ({ pinned, buttons }) => !pinned && buttons.length === 0);
  });

  test("the card works without the right to pin", async () => {
    const { platform: fake, model, bot } = await scene(platform);
    const user = personIn(Object.assign(fake.openChat("group", { admin: false }), { canPin: false }));
    const step = held("Done.");
    model.script("agent", step.step);
    await user.asks("/goal Do it");
    await cardWith(user, "Status: active");
    step.release();
    expect((await cardWith(user, "Status: complete")).everPinned).toBe(false);
    expect(user.cards()).toHaveLength(1);
    expect(bot.stderr).not.toContain("card");
  });

  test("a turn is one silent message, and /quiet leaves only the card and what is loud", async () => {
    const { user, model } = await scene(platform);
    const heard = (from: number) =>
      user
        .messages()
        .slice(from)
        .map(({ text, loud }) => [text.split("\n\n"), loud]);
    model.script("agent", { text: "<think>secret</think>Step one.", reasoning: "secret" }, "Step two.");
    model.script("judge", verdict("continue", "half done"), verdict("done", "all done"));
    await user.asks("/goal Do it", "✓ Goal achieved");
    expect(heard(1)).toEqual([
      [["Step one.", "↻ Continuing toward goal (1/20): half done"], false],
      [["Step two."], false],
      [["✓ Goal achieved: all done", expect.any(String)], true],
    ]);

    await user.asks("/quiet ON", "Quiet is on");
    const before = user.messages().length;
    model.script("agent", "Step one.", call("update_goal", { action: "wait", seconds: 1 }), "Waiting.");
    model.always("agent", "Step two.").script("judge", verdict("continue", "half done"), verdict("done", "all done"));
    await user.asks("/goal Again", "✓ Goal achieved");
    expect(heard(before + 1)).toEqual([[["✓ Goal achieved: all done", expect.any(String), expect.any(String)], true]]);
    expect(JSON.stringify(user.chat.messages)).not.toContain("secret");
  });

  test("the bot types while it answers, and acknowledges a message that must wait", async () => {
    const { user, model, platform: fake } = await scene(platform);
    const answer = held("First answer.");
    model.script("agent", answer.step, "Second answer.");
    await user.says("One");
    await until(() => /sendChatAction|\/typing/.test(JSON.stringify(fake.calls)));
    await user.says("Two");
    expect((await user.hears("queued")).loud).toBe(false);
    answer.release();
    expect((await user.hears("First answer.")).loud).toBe(true);
    expect((await user.hears("Second answer.")).loud).toBe(true);
  });

  test("30 turns in a group keep to the rate limits, and only the verdict is loud", SLOW, async () => {
    const options = { kind: "group", platform: { enforceRates: true }, env: { GOALPOST_SEND_PACING: "on" } } as const;
    const { user, model } = await scene(platform, options);
    const last = held(verdict("done", "all 30 are there"));
    for (let turn = 1; turn <= 30; turn++) {
      model.script("agent", call("write_file", { path: "count.txt", content: `${turn}` }), `Step ${turn}.`);
      model.script("judge", turn < 30 ? verdict("continue", "more") : last.step);
    }
    await user.asks("/goal Count to 30\nturns: 30");
    for (let turn = 1; turn <= 30; turn++) await until(() => model.seen("judge").length >= turn);
    const sentBefore = user.messages().length;
    last.release();
    await user.hears("✓ Goal achieved");
    const card = await cardWith(user, "30/30 turns", ({ pinned }) => !pinned);

    const [, ...later] = user.chat.messages;
    expect(later.filter(({ loud }) => loud).map(({ text }) => text)).toEqual([
      expect.stringContaining("✓ Goal achieved"),
    ]);
    const late = user
      .messages()
      .slice(sentBefore)
      .filter(({ text }) => text.includes("↻"));
    expect(late.length).toBeLessThanOrEqual(4);
    expect(user.cards()).toHaveLength(1);
    expect(card.edits).toBeLessThan(20);
  });

  test("two goals never share a folder, /cd picks another, and /goals lists them in private", async () => {
    const { user, join, model } = await scene(platform, { files: { "api/a.txt": "a", "my site/b.txt": "b" } });
    const group = join("group");
    model.always("agent", { hang: true });
    expect(await user.asks("/goals")).toContain("not started a goal");
    expect(await user.asks("/cd")).toContain("Folders here: api, my site");
    expect(await user.asks("/cd ..")).toContain("outside the workspace");
    expect(await user.asks("/cd nowhere")).toContain("There is no folder nowhere");
    await user.asks("/cd api", /Working in .*api$/);
    await user.asks("/goal Fix the API", "⊙ Goal set");
    expect(await user.asks("/cd /")).toContain("/stop first");

    await group.asks("/cd api");
    expect(await group.asks("/goal Fix the site")).toMatch(/Another goal is running in this folder.*\/cd/);
    await group.asks("/cd “my site”", /Working in .*my site$/);
    await group.asks("/goal Fix the site", "⊙ Goal set");
    await until(() => model.requests.some(({ text }) => /Project folder: .*my site/.test(text)));
    expect(await group.asks("/goals")).toContain("private chat");
    await group.asks("/stop");
    expect((await user.asks("/goals")).split(/\n+/)).toEqual([
      "Under way",
      "1 ⊙ Fix the API — active, 0/20 turns, here",
      "Over",
      `⏹ Fix the site — aborted, 0/20 turns, in ${group.chat.id}`,
    ]);
    await user.chat.press("1 · Stop");
    await user.hears("⏹");
  });
});

test.each([...CHAT_APPS, "terminal"] as const)("/start and /help explain the bot on %s", async (platform) => {
  const { user, model } = await scene(platform);
  await user.asks("/start", "gate: npm test");
  await user.asks("/help", "Any other message");
  const help = user
    .messages()
    .map(({ text }) => text)
    .join();
  for (const name of "subgoal stop diff undo cd file approve goals skills new quiet whoami".split(" ")) {
    expect(help).toContain(`/${name}`);
  }
  expect(model.requests).toEqual([]);
});

test.each(["SIGKILL", "SIGTERM"] as const)(
  "a card that %s left stale is finished at the next start",
  SLOW,
  async (signal) => {
    const { user, model, platform, bot, start } = await scene("telegram", { processes: Number(signal === "SIGKILL") });
    const last = held("Finished.");
    model.script("agent", last.step);
    await user.says("/goal Work");
    await cardWith(user, "Status: active", ({ pinned }) => pinned);
    platform.fault = (method) => (method === "editMessageText" ? { status: 429, retryAfter: 2 } : undefined);
    last.release();
    await user.hears("✓ Goal achieved");
    await bot.stop(signal);
    platform.fault = undefined;
    await start();
    await cardWith(user, "Status: complete", ({ pinned }) => !pinned);
  },
);

test("a card is unpinned at the end even if the answer to its pin was lost", SLOW, async () => {
  const { user, model, platform, bot, start } = await scene("telegram", { processes: 1 });
  const last = held("Finished.");
  model.script("agent", last.step);
  platform.fail("pinChatMessage", { status: "hang", afterAccepting: true });
  await user.says("/goal Work");
  await cardWith(user, "Status: active", ({ pinned }) => pinned);
  last.release();
  await user.hears("✓ Goal achieved");
  await bot.stop("SIGKILL");
  await start();
  await cardWith(user, "Status: complete", ({ pinned }) => !pinned);
});

test("the card of a goal that ended during an outage is corrected afterwards", async () => {
  const { user, model, platform } = await scene("discord");
  clock.hurry();
  const last = held("Finished.");
  model.script("agent", last.step);
  await user.says("/goal Work");
  await cardWith(user, "Status: active", ({ pinned }) => pinned);
  const faults = Array(7).fill({ status: 429, retryAfter: 0.01 });
  platform.fault = ({ body }) => (body?.content?.includes("Status: complete") ? faults.shift() : undefined);
  last.release();
  await cardWith(user, "Status: complete", ({ pinned }) => !pinned);
  expect(faults).toEqual([]);
});
