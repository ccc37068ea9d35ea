import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { call, verdict } from "../support/fake-model.ts";
import { countOf, storeOf } from "../support/faults.ts";
import { scratchpadIn, updateGoal, write } from "../support/loop.ts";
import { attached, cardWith, PNG } from "../support/phone.ts";
import { held, scene } from "../support/scene.ts";
import { until } from "../support/until.ts";

test.each([413, 502])(
  "an upload that a proxy answers with an HTML %i is reported, and text goes on",
  async (status) => {
    const { user, platform } = await scene("telegram", { files: { "report.txt": "Numbers\n" } });
    clock.hurry();
    platform.fault = (method) => (method === "sendDocument" ? { status, html: true } : undefined);
    await user.asks("/file report.txt", "The file report.txt could not be delivered");
    await user.asks("/whoami", "User id");
    expect(countOf(user.messages(), "could not be delivered")).toBe(1);
  },
);

test("an image that the model's server answers with 413 is dropped, and no conversation is cut", async () => {
  const { user, model, join } = await scene();
  clock.hurry();
  const other = join();
  await other.asks(`Remember this: ${"a long text ".repeat(2000)}`.slice(0, 3900), "OK");
  for (let more = 0; more < 5; more++) await other.asks("more words ".repeat(300), "OK");
  model.script("agent", ({ last }) => call("read_file", { path: /Attached file: (\S+)\]/.exec(last)[1] }));
  model.always("agent", ({ images }) =>
    images.length > 0 ? { error: { status: 413, message: "Too large" } } : "Fine.",
  );
  await user.asks("What is this?", "Fine.", attached("photo.png", PNG));
  await other.asks("And now?", "Fine.");
  expect(model.requests.some(({ images }) => images.length > 0)).toBe(true);
  expect(model.requests.at(-1).text).toContain("Remember this");
  expect(model.seen("summary")).toEqual([]);
});

test("a table of 100 columns over 1,000 short lines arrives as it was written", async () => {
  const { user, model } = await scene();
  model.script("agent", `${"|name".repeat(100)}|\n${"|-".repeat(100)}|\n${"a\n".repeat(1000)}The end.`);
  await user.asks("Show the table", "The end.");
  expect(user.messages()).toHaveLength(1);
});

test("a goal wakes when the clock passes its time, though no timer has run", async () => {
  const { user, model } = await scene();
  model.script("agent", updateGoal("wait", { seconds: 3000 }));
  await user.asks("/goal Wait for the sale", "⏳ Goal waiting");
  clock.jump(3_600_000);
  await user.hears("✓ Goal achieved");
});

test("a 429 for the card holds back that chat's messages too, and no other chat's", async () => {
  const { user, model, platform, join } = await scene();
  const other = join();
  model.script("agent", { hang: true });
  platform.fail("pinChatMessage", { status: 429, retryAfter: 600 });
  await user.asks("/goal Do it", "⊙ Goal set");
  await until(() => platform.callsTo("pinChatMessage").length > 0);
  await other.asks("/whoami", "User id");
  await user.says("/whoami");
  await other.asks("/whoami", "User id");
  await other.asks("/help", "this list");
  expect(user.messages()).toHaveLength(1);
});

test.each(["CHAT_RESTRICTED", "A_REFUSAL_NEVER_SEEN"])("a chat closed with %s pauses its goal", async (wording) => {
  const { user, model, platform, bot } = await scene();
  const first = held("Begun.");
  model.script("agent", first.step).script("judge", verdict("continue", "more")).always("agent", { hang: true });
  await user.asks("/goal Do it", "⊙ Goal set");
  platform.fault = (method) => method === "sendMessage" && { status: 400, description: `Bad Request: ${wording}` };
  first.release();
  const store = storeOf(bot);
  await until(async () => (await store.record(user.chat.id)).unreachable);
  platform.fault = undefined;
  await user.asks("/whoami", "⏸ Goal paused — the bot could not write to this chat");
});

test.each([0, 1, 2])("a long PLAN.md is cut between characters, %i bytes along", async (shift) => {
  const { user, model } = await scene();
  const plan = `- [ ] 修复登录\n${"-".repeat(shift)}${"界".repeat(4000)}`;
  model.script("agent", (seen) => write(`${scratchpadIn(seen)}/PLAN.md`, plan), { hang: true });
  await user.says("/goal Do it");
  expect((await cardWith(user, "☐")).text).toContain("修复登录");
});
