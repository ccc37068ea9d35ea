import { expect, test } from "vitest";
import { call } from "../support/fake-model.ts";
import { failing, setUp, twoCalls } from "./setup.ts";

test.each([
  ["messages", { text: "Here is how", refusal: "Not that." }, "refused to go on: Not that. (category: cyber). Reword"],
  ["messages", { calls: twoCalls, finish: "refusal" }, "refused to go on. Reword"],
  ["chat", { refusal: "No image of that." }, "refused to go on: No image of that. Reword"],
  ["responses", { refusal: "Not that." }, "refused to go on: Not that. Reword"],
  ["chat", { text: "Here is how", finish: "content_filter" }, "blocked the reply (content_filter)"],
  ["responses", { calls: twoCalls, finish: "content_filter" }, "blocked the reply (content_filter)"],
])("over %s, %j is named, and not asked again", async (api, reply, words) => {
  const { fake, ask, usages } = await setUp(api);
  fake.always("agent", reply);
  await expect(ask()).rejects.toMatchObject({ message: expect.stringContaining(words), problem: { kind: "filtered" } });
  expect([fake.requests.length, usages.length]).toEqual([1, 1]);
});

test.each([
  ["messages", "stop_sequence", { text: "Part" }],
  ["messages", "a_new_reason", { text: "Part" }],
  ["messages", "max_tokens", { text: "Part", truncated: true }],
  ["messages", "pause_turn", { text: "Part\n\nOK" }],
  ["messages", "schema_enforcement_failed", { text: "OK" }],
  ["chat", "cancelled", { text: "OK" }],
  ["responses", "a_new_reason", { text: "Part", truncated: true }],
])("over %s, a reply that stops with %s", async (api, finish, expected) => {
  const { fake, ask } = await setUp(api);
  fake.script("agent", { text: "Part", finish });
  const { text, truncated } = await ask();
  expect({ text, truncated }).toEqual(expected);
});

test("a paused reply keeps its calls and drops stale thinking, and one that never ends fails", async () => {
  const { fake, step, ask } = await setUp("messages");
  fake.script("agent", { reasoning: "a", finish: "pause_turn" }, { ...call("shell"), reasoning: "b" });
  expect((await step()).calls).toHaveLength(1);
  fake.always("agent", { text: "More", finish: "pause_turn" });
  await expect(ask()).rejects.toThrow("paused its reply 6 times");
});

test("a full window is an overflow, unless the reply itself has filled it", async () => {
  const { fake, ask } = await setUp("messages");
  const full = (input, output) => ({ text: "Part", finish: "model_context_window_exceeded", usage: { input, output } });
  fake.script("agent", full(9000, 1000), full(1000, 9000));
  await expect(ask()).rejects.toMatchObject({ problem: { kind: "overflow", window: 10_000 } });
  expect(await ask()).toMatchObject({ text: "Part", truncated: true });
});

test("thinking that was cut off gives an answer only if that is closed and last", async () => {
  const { fake, ask, pieces } = await setUp("chat");
  const texts = ["<think>a <final>Fort", "<think>a <final>41</final> or rather", "<think>a <final>42</final>"];
  fake.script("agent", ...texts.map((text) => ({ text, finish: "length" })));
  expect([(await ask()).text, (await ask()).text, (await ask()).text, pieces.join("")]).toEqual(["", "", "42", "42"]);
});

test("the fallback model takes a refused call and no other, and its own failure does not hide the refusal", async () => {
  const second = await setUp("chat");
  const { fake, ask } = await setUp("messages", {}, {}, second.settings);
  const refusal = { refusal: "Not that." };
  fake.script("agent", refusal, "First", refusal);
  second.fake.script("agent", "Second", failing(401, "Bad key"));
  expect([(await ask()).text, (await ask()).text]).toEqual(["Second", "First"]);
  await expect(ask()).rejects.toMatchObject({
    message: expect.stringMatching(/Not that.*Bad key/),
    problem: { kind: "filtered" },
  });
});
