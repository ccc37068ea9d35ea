import { getEventListeners } from "node:events";
import { createServer } from "node:http";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createModel } from "../../src/model/index.ts";
import { ThinkingFilter } from "../../src/model/thinking.ts";
import { estimateMessage, estimateTokens } from "../../src/model/tokens.ts";
import { transcribe } from "../../src/model/transcribe.ts";
import { call } from "../support/fake-model.ts";
import { until } from "../support/until.ts";
import { answerSchema, failing, image, log, setUp, tools, twoCalls } from "./setup.ts";

describe.each(["chat", "responses"])("the %s API", (api) => {
  test("streams text without thinking, and prices the usage", async () => {
    const prices = { input: 2, cached: 1, output: 10 };
    const { fake, model, ask, pieces, usages } = await setUp(api, {}, { prices });
    const usage = { input: 1000, cached: 400, output: 50 };
    fake.script("agent", { text: "<think>hidden</think>\nHi 😀 there", reasoning: "private", usage });
    expect((await ask()).text).toBe("Hi 😀 there");
    expect(pieces.join("")).toBe("Hi 😀 there");
    expect(usages).toEqual([{ ...usage, estimated: false, cost: 0.0021 }]);
    expect(model.knowsCost).toBe(true);
  });

  test("each request extends the one before, and no listener stays on the signal", async () => {
    const { fake, step, controller } = await setUp(api);
    fake.script("agent", { text: "Looking", reasoning: "hm", calls: twoCalls }, "Done", call("shell"));
    for (let turn = 0; turn < 4; turn++) await step({ images: [image("AAAA")] });
    const raws = fake.requests.map(({ raw }) => raw);
    for (let at = 1; at < 4; at++) expect(raws[at].startsWith(raws[at - 1].slice(0, -2))).toBe(true);
    expect(fake.requests[1].images).toEqual(Array(2).fill("data:image/png;base64,AAAA"));
    expect(raws[1].includes('"encrypted_content"')).toBe(api === "responses");
    expect(getEventListeners(controller.signal, "abort")).toEqual([]);
  });

  test.each([
    { ids: "missing" },
    { ids: "repeated" },
    { indexes: "missing" },
    { ids: "missing", indexes: "missing" },
    { ids: "repeated", indexes: "missing" },
  ])("calls pair up with %o", async (options) => {
    const { fake, step } = await setUp(api, options);
    fake.always("agent", { calls: twoCalls });
    const calls = [...(await step()).calls, ...(await step()).calls, ...(await step()).calls];
    expect(calls.map((made) => JSON.parse(made.arguments).command).join()).toBe("ls,pwd,ls,pwd,ls,pwd");
    expect(new Set(calls.map(({ id }) => id)).size).toBe(6);
  });

  test("broken replies and broken text do not poison later requests", async () => {
    const { fake, step } = await setUp(api);
    fake.script(
      "agent",
      { ...call("no such.tool", '{"comm'), finish: "length" },
      { reasoning: "hm", finish: "length" },
    );
    expect(await step({ text: "half \ud83d" })).toMatchObject({ truncated: true, calls: [{ arguments: '{"comm' }] });
    expect(await step()).toMatchObject({ truncated: true, text: "" });
    expect((await step()).text).toBe("OK");
  });

  test("a refused image becomes a note, and a later image is still tried", async () => {
    const { fake, step } = await setUp(api, { rejects: ["images"] });
    fake.always("agent", call("shell"));
    await step({ images: [image("AAAA")] });
    await step();
    expect(fake.requests.at(-1).last).toContain("image is left out");
    fake.options.rejects = [];
    await step({ images: [image("BBBB")] });
    await step();
    expect(fake.requests.at(-1).images).toEqual(["data:image/png;base64,BBBB"]);
  });

  test("drops parameters that the server refuses, and remembers", async () => {
    const rejects = ["stream_options", "include", "tool_choice", "response_format", "text"];
    const { fake, ask } = await setUp(api, { rejects });
    await ask({ answerSchema, forbidCalls: true, attempts: 1 });
    expect(fake.requests[0].raw).toMatch(/"tool_choice":"none".*"json_schema"/);
    const learning = fake.requests.length;
    await ask({ answerSchema, forbidCalls: true });
    expect(fake.requests.length).toBe(learning + 1);
  });

  test("retries cut, failed and empty replies, and counts each", async () => {
    const { fake, ask, usages } = await setUp(api);
    const broken = [{ text: "Par", cut: true }, { text: "Par", streamError: "Overloaded" }, { text: "" }];
    fake.script("agent", ...broken, { text: "Whole", usage: null });
    expect((await ask()).text).toBe("Whole");
    expect(usages.map(({ estimated }) => estimated)).toEqual([true, true, false, true]);
    expect(usages[3]).toMatchObject({ output: 2, input: expect.toSatisfy((input) => input > 20) });
  });

  test.each([{ hang: true }, { text: "Par", stall: true }])("gives up on silence: %o", async (silence) => {
    const { fake, ask } = await setUp(api, {}, { idleTimeoutMs: 100 });
    fake.always("agent", silence);
    const failure = { message: expect.stringContaining("No answer for 0.1 s"), problem: { kind: "unavailable" } };
    await expect(ask({ attempts: 2 })).rejects.toMatchObject(failure);
    await until(() => fake.requests.every(({ aborted }) => aborted));
  });

  test("an abort ends the request, and the tokens so far are counted", async () => {
    const { fake, ask, controller, usages, pieces } = await setUp(api);
    fake.script("agent", { text: "Partial", stall: true });
    const asking = ask();
    await until(() => pieces.length);
    controller.abort("stopped");
    await expect(asking).rejects.toBe("stopped");
    await expect(ask()).rejects.toBe("stopped");
    await until(() => fake.requests[0].aborted);
    expect(usages).toMatchObject([{ estimated: true }]);
    expect(fake.requests.length).toBe(1);
  });

  test.each([
    [failing(429, "Empty", { code: "insufficient_quota" }), { kind: "fatal" }, 2, /Empty.*balance/],
    [failing(402, "Empty"), { kind: "fatal" }, 1, /balance/],
    [failing(401, "Bad key"), { kind: "fatal" }, 1, /OPENAI_API_KEY/],
    [failing(404, "x".repeat(9000)), { kind: "fatal" }, 1, /^.{9,500}GOALPOST_MODEL/],
    [failing(429, "Slow", { retryAfter: 90 }), { kind: "unavailable", retryAfterMs: 90_000 }, 1, /Slow/],
    [failing(429, "Please retry in 34.5s."), { kind: "unavailable", retryAfterMs: 34_500 }, 1, /retry/],
    [failing(503, "Busy"), { kind: "unavailable" }, 4, /Busy/],
    [{ streamError: { message: "Empty", code: 402 } }, { kind: "fatal" }, 1, /Empty/],
    [{ streamError: { message: "Long", code: "context_length_exceeded" } }, { kind: "overflow" }, 1, /Long/],
  ])("classes failure %#", async (reply, problem, tries, message) => {
    const { fake, ask, usages } = await setUp(api);
    fake.always("agent", reply);
    await expect(ask()).rejects.toMatchObject({ problem, message: expect.stringMatching(message) });
    expect([fake.requests.length, usages.length]).toEqual([tries, 0]);
  });

  test("passes on what onUsage throws, without a retry", async () => {
    const { fake, ask } = await setUp(api);
    await expect(ask({ onUsage: () => Promise.reject("disk full") })).rejects.toBe("disk full");
    expect(fake.requests.length).toBe(1);
  });
});

describe("providers", () => {
  test.each([
    ["deepseek", "chat", '"reasoning_content":"deep thought"'],
    ["gemini", "chat", "thought_signature"],
    ["openrouter", "chat", '"text":"deep thought"'],
    ["openai", "responses", "deep thought"],
  ])("%s gets its opaque fields back, and nobody else does", async (dialect, api, field) => {
    const { fake, step, messages, usages } = await setUp(api, { dialect });
    fake.script("agent", { reasoning: "deep thought", calls: twoCalls, usage: { input: 9, cached: 5, output: 1 } });
    expect((await step()).calls.length).toBe(2);
    await step();
    expect(fake.requests[1].raw).toContain(field);
    expect(usages[0].cached).toBe(5);
    const other = await setUp(api);
    await other.ask({ messages });
    expect(other.fake.requests[0].raw).not.toContain(field);
  });

  test.each(["deepseek", "gemini"])("%s can take over another model's calls", async (dialect) => {
    const first = await setUp("chat");
    first.fake.script("agent", call("shell"));
    await first.step();
    const { fake, ask } = await setUp("chat", { dialect });
    expect((await ask({ messages: first.messages })).text).toBe("OK");
    await ask({ messages: first.messages });
    expect(fake.violations.splice(0).length).toBe(1);
  });

  test.each(["openai", "deepseek", "gemini", "openrouter", "llamacpp"])("%s names its window", async (dialect) => {
    const { ask } = await setUp("chat", { dialect, window: 2000 });
    const messages = [{ role: "user", text: "word ".repeat(2000) }];
    await expect(ask({ messages, answerSchema })).rejects.toMatchObject({
      problem: { kind: "overflow", window: 2000 },
    });
  });

  test("a schema steps down to JSON mode, but an unrelated refusal teaches nothing", async () => {
    const { fake, ask } = await setUp("chat", { dialect: "deepseek" });
    fake.script("agent", failing(400, "No"), failing(400, "No"));
    await expect(ask({ answerSchema })).rejects.toMatchObject({ problem: { kind: "fatal" } });
    await ask({ answerSchema });
    await ask({ answerSchema });
    const formats = fake.requests.map(({ body }) => body.response_format?.type ?? "none");
    expect(formats.join()).toBe("json_schema,json_object,none,json_schema,json_object,json_object");
  });

  test("a tool without arguments loses its schema once the server refuses it", async () => {
    const { fake, ask } = await setUp("chat", { dialect: "gemini" });
    const bare = { name: "get_goal", description: "Reads it.", parameters: { type: "object", properties: {} } };
    await ask({ tools: [...tools, bare] });
    await ask({ tools: [...tools, bare] });
    const schemas = fake.requests.map(({ body }) => body.tools.filter((tool) => tool.function.parameters).length);
    expect(schemas).toEqual([2, 1, 1]);
  });

  test("a reported cost makes cost known", async () => {
    const { fake, ask, model, usages } = await setUp("chat", { dialect: "openrouter" });
    fake.script("agent", { text: "Hi", usage: { input: 1, output: 1, cost: 0.5 } });
    expect(model.knowsCost).toBe(false);
    await ask();
    expect([model.knowsCost, usages[0].cost]).toEqual([true, 0.5]);
  });

  test("nothing from the environment reaches a keyless server", async () => {
    for (const name of ["API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"]) vi.stubEnv(`OPENAI_${name}`, "leaked");
    vi.stubEnv("OPENAI_CUSTOM_HEADERS", "X-Key: leaked");
    const { fake, ask } = await setUp("chat", { key: null });
    await ask();
    expect(JSON.stringify(fake.requests[0].headers)).not.toMatch(/leaked|authorization/);
  });

  test("an error that quotes the key is masked, and names the right setting", async () => {
    const { fake, ask, settings } = await setUp("chat", {}, { settingNames: { apiKey: "GOALPOST_JUDGE_API_KEY" } });
    fake.script("agent", failing(401, `Bad ${settings.apiKey}`));
    await expect(ask()).rejects.toThrow("Bad [secret]. Check GOALPOST_JUDGE_API_KEY.");
  });

  test("an abort ends the pause between tries", async () => {
    const { fake, settings, controller, messages } = await setUp("chat", {}, { retryDelayMs: 600_000 });
    fake.script("agent", failing(500, "Oops"));
    const model = createModel(settings, { log: { ...log, warn: () => setImmediate(() => controller.abort("stop")) } });
    await expect(model.complete({ system: "Work.", messages, signal: controller.signal })).rejects.toBe("stop");
  });

  test.each([
    ["application/json", '{"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}', /^Hi$/],
    ["application/json", '[{"error":{"code":402,"message":"Empty"}}]', /^fatal.*Empty/],
    ["text/html", "<html>", /^fatal.*web page.*OPENAI_BASE_URL/],
    ["text/event-stream", "data: {oops\n\n", /^unavailable/],
    [undefined, undefined, /^unavailable.*network/],
  ])("reads HTTP 200 with %s %s", async (type, body, expected) => {
    const server = createServer((_, response) =>
      type ? response.writeHead(200, { "content-type": type, connection: "close" }).end(body) : response.destroy(),
    );
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => void server.close());
    const { ask } = await setUp("chat", {}, { baseUrl: `http://127.0.0.1:${server.address().port}/v1` });
    const said = await ask().catch((error) => ({ text: `${error.problem.kind} ${error.message}` }));
    expect(said.text).toMatch(expected);
  });
});

describe("the fallback model", () => {
  test("takes over, and hands back after the cool-down", async () => {
    const spare = await setUp("responses", {}, { name: "spare" });
    const { fake, ask, model } = await setUp("chat", {}, {}, spare.settings);
    fake.script("agent", failing(402, "Empty"), "Primary");
    spare.fake.always("agent", "Spare");
    expect([(await ask()).text, (await ask()).text, model.name]).toEqual(["Spare", "Spare", "spare"]);
    vi.setSystemTime(Date.now() + 6 * 60_000);
    expect((await ask()).text).toBe("Primary");
  });

  test("leaves overflow to the caller, and reports both failures", async () => {
    const spare = await setUp("chat", {}, { apiKey: "wrong" });
    const { fake, ask } = await setUp("chat", {}, {}, spare.settings);
    fake.script("agent", failing(413, "Big"), failing(429, "Slow", { retryAfter: 60 }));
    await expect(ask()).rejects.toMatchObject({ problem: { kind: "overflow" } });
    expect(spare.fake.requests).toEqual([]);
    const both = { message: expect.stringMatching(/Slow.*Incorrect API key/), problem: { retryAfterMs: 60_000 } };
    await expect(ask()).rejects.toMatchObject(both);
  });
});

test.each([
  ["<think>a</think>\n\nOne <thinking>b</thinking>two", "One two"],
  ["<think>never closed", ""],
  ["Strip `<think>` and `</think>` tags", "Strip `<think>` and `</think>` tags"],
  ["The <think> tag, and 1 <", "The <think> tag, and 1 <"],
  ["<thought>a</thought>One", "One"],
  ["<|channel>thought\na<channel|>One [two]", "One [two]"],
  ["<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>One", "One"],
  ["```\n<thought>\n```\nOne <think>a</think>two", "```\n<thought>\n```\nOne two"],
  ["It ends with </think>\nnow", "It ends with </think>\nnow"],
  ["<think>Six times seven. <final>Forty-two</final>", "Forty-two"],
  ["<think>a <final>41</final> No.\n<final>\n42\n</final>\n", "42"],
  ["<thinking>a\n<answer>One <b>two</b></answer>", "One <b>two</b>"],
  ["<think>a <final>Forty-two", "Forty-two"],
  ["Well. <think>a <final>One</final>", "Well. One"],
  ["<think>a</think>\n<final>One</final>", "One"],
  ["<think>a <final>One</final></think>", "One"],
  ["<think>Say <final>One</final>? No, a secret.</think>Two", "Two"],
  ["<think>It goes in <final> tags, and the secret is", ""],
  ["<think>It goes in `<final>` tags", ""],
  ["It strips <think> and </think> tags.", "It strips <think> and </think> tags."],
  ["Qwen writes <think>...</think> first.", "Qwen writes <think>...</think> first."],
  ["After <think>, it reads <final>42</final> as 42.", "After <think>, it reads <final>42</final> as 42."],
  ["Well. <think> a secret </think>One", "Well. One"],
  ["<answer>As asked</answer>", "<answer>As asked</answer>"],
  ["[THINK]a[/THINK]One", "One"],
  ["opened by the template\n</think>\nAnswer", "Answer"],
])("thinking is taken out of %j wherever the stream is cut", (text, visible) => {
  const property = fc.property(fc.array(fc.nat(text.length)), (points) => {
    const filter = new ThinkingFilter();
    const cuts = [0, ...points.sort((a, b) => a - b)];
    for (const [at, cut] of cuts.entries()) filter.push(text.slice(cut, cuts[at + 1]));
    expect(filter.end()).toBe(visible);
  });
  fc.assert(property, { seed: 1 });
});

test("estimates count Chinese, calls and images", () => {
  expect([estimateTokens("word".repeat(100)), estimateTokens("字".repeat(100))]).toEqual([100, 125]);
  const calls = [{ id: "1", name: "shell", arguments: "x".repeat(400) }];
  expect(estimateMessage({ role: "assistant", text: "", calls })).toBeGreaterThan(100);
  expect(estimateMessage({ role: "tool", callId: "1", text: "", images: [image("AAAA")] })).toBeGreaterThan(1000);
});

test("transcribes a Telegram voice note, and explains a refusal", async () => {
  const { fake, settings, controller } = await setUp("chat");
  const bytes = Buffer.from("sound");
  expect(await transcribe(settings, { name: "voice.oga", bytes }, controller.signal)).toEqual({
    text: fake.transcript,
    usage: { input: 30, cached: 0, output: 5, estimated: false },
  });
  expect(fake.uploads).toEqual([{ name: "voice.ogg", model: "m", bytes }]);
  await expect(transcribe(settings, { name: "a.txt", bytes }, controller.signal)).rejects.toThrow(
    "Invalid file format",
  );
  expect(getEventListeners(controller.signal, "abort")).toEqual([]);
});

test.each([
  [{ role: "assistant", tool_calls: [{ id: "1", function: { name: "a", arguments: "{}" } }] }, "must be followed"],
  [{ role: "assistant", tool_calls: [{ id: "1", function: { name: "a", arguments: "{" } }] }, "not valid JSON"],
  [{ role: "tool", tool_call_id: "1", content: "x" }, "no open call"],
  [{ role: "assistant", content: "" }, "must not be empty"],
  [{ role: "assistant", content: "x", reasoning_content: "y" }, "reasoning_content"],
  [{ role: "user", content: "\ud83d" }, "lone surrogate"],
])("the fake refuses %j", async (message, rule) => {
  const { fake } = await setUp("chat", { key: null });
  const body = JSON.stringify({ model: "m", messages: [message] });
  expect((await fetch(`${fake.url}/chat/completions`, { method: "POST", body })).status).toBe(400);
  expect(fake.violations.splice(0)).toEqual([expect.stringContaining(rule)]);
});

test("a server error that asks to include the request ID does not turn reasoning off", async () => {
  const { fake, ask } = await setUp("responses");
  fake.script("agent", failing(500, "An error occurred. Please include the request ID req_1 in your message."));
  await ask();
  expect(fake.requests[1].body.include).toEqual(["reasoning.encrypted_content"]);
});

test.each([
  failing(400, "Unexpected role 'user' after role 'tool'"),
  { streamError: { message: "Jinja Exception: conversation roles must alternate", code: "server_error" } },
])("roles alternate for a chat template that answers %o", async (refusal) => {
  const { fake, step, ask, messages } = await setUp("chat");
  fake.script("agent", call("shell"), refusal);
  await step({ images: [image("AAAA")] });
  messages.push({ role: "user", text: "Something else" });
  await ask();
  const roles = fake.requests[2].body.messages.map(({ role }) => role);
  expect(roles.join(" ")).toBe("system user assistant tool assistant user assistant user");
});

test("a reply that never ends is cut off and counted", async () => {
  const server = createServer((_request, response) => {
    const event = `data: ${JSON.stringify({ choices: [{ delta: { content: "again ".repeat(10_000) } }] })}\n\n`;
    const flood = () => response.write(event, (error) => error || flood());
    response.writeHead(200, { "content-type": "text/event-stream" });
    flood();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const { ask, usages } = await setUp("chat", {}, { baseUrl: `http://127.0.0.1:${server.address().port}/v1` });
  expect((await ask()).truncated).toBe(true);
  expect(usages).toEqual([expect.objectContaining({ output: 255_000, estimated: true })]);
});
