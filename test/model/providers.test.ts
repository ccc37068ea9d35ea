import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { call } from "../support/fake-model.ts";
import { answerSchema, failing, image, setUp, tools, twoCalls } from "./setup.ts";

const HOUR = 3_600_000;
const long = (tokens: number) => ({ role: "user", text: "word".repeat(tokens) });

describe("Anthropic's own API", () => {
  test("carries thinking, calls and images, and asks for the cache", async () => {
    const { fake, step, ask, messages, usages, pieces } = await setUp(
      "messages",
      { caching: "opt-in" },
      { reasoningEffort: "high" },
    );
    messages[0] = long(2000);
    fake.script("agent", { reasoning: "deep thought", text: "Looking 😀", calls: twoCalls }, call("shell", ""));
    expect((await step({ images: [image("AAAA")] })).calls.map((each) => each.arguments)).toEqual([
      '{"command":"ls"}',
      '{"command":"pwd"}',
    ]);
    await step({ text: " ", failed: true });
    await ask({ answerSchema, forbidCalls: true });
    const { body, images, raw } = fake.requests[2];
    expect(pieces.join("")).toBe("Looking 😀OK");
    expect([images.length, raw.includes("deep thought")]).toEqual([2, true]);
    expect(body).toMatchObject({
      thinking: { type: "adaptive" },
      output_config: { effort: "high", format: { type: "json_schema" } },
      tool_choice: { type: "none" },
    });
    expect(usages[1].cached).toBe(usages[0].input);
  });

  test("thinking stays behind once the conversation before it has changed", async () => {
    const { fake, step, messages } = await setUp("messages");
    fake.always("agent", ({ messages }) => ({ ...call("shell"), reasoning: `thought ${messages.length}` }));
    await step();
    messages[0] = { role: "user", text: "A summary" };
    await step();
    await step();
    expect(fake.requests[2].raw.match(/thought \d/g)).toEqual(["thought 4"]);
  });

  test.each([
    [failing(529, "Overloaded", { type: "overloaded_error" }), { kind: "unavailable" }],
    [{ text: "Par", streamError: { type: "overloaded_error", message: "Overloaded" } }, { kind: "unavailable" }],
    [{ text: "Par", cut: true }, { kind: "unavailable" }],
    [failing(429, "Slow", { retryAfter: 40 }), { kind: "unavailable", retryAfterMs: 40_000 }],
    [failing(400, "Your credit balance is too low to access the Anthropic API."), { kind: "fatal" }],
    [failing(400, "prompt is too long: 210000 tokens > 200000 maximum"), { kind: "overflow", window: 200_000 }],
  ])("classes failure %#", async (reply, problem) => {
    const { fake, ask } = await setUp("messages");
    fake.always("agent", reply);
    await expect(ask()).rejects.toMatchObject({ problem });
  });

  test("takes nothing from the environment, and lowers an output cap that the model refuses", async () => {
    for (const name of ["API_KEY", "AUTH_TOKEN"]) vi.stubEnv(`ANTHROPIC_${name}`, "leaked");
    vi.stubEnv("ANTHROPIC_CUSTOM_HEADERS", "X-Other: leaked\nx-api-key: leaked");
    const refuses = ({ body }) =>
      body.max_tokens > 8192 &&
      failing(400, "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens").error;
    const { fake, ask } = await setUp("messages", { refuses });
    expect((await ask()).text).toBe("OK");
    expect(JSON.stringify(fake.requests[0].headers)).not.toContain("leaked");
  });
});

describe("caching and cost", () => {
  test("Claude through a router asks for the cache, under one name for the conversation", async () => {
    const { fake, step, messages, usages } = await setUp(
      "chat",
      { dialect: "openrouter", caching: "opt-in" },
      { name: "anthropic/claude-sonnet-5" },
    );
    messages[0] = long(2000);
    await step();
    await step();
    expect(usages[1].cached).toBe(usages[0].input);
    expect(fake.requests[1].body.session_id).toMatch(fake.requests[0].body.session_id);
  });

  test("a server that refuses the hint is asked without it", async () => {
    const { ask } = await setUp("chat", { rejects: ["cache_control"] }, { name: "claude-sonnet-5" });
    expect((await ask()).text).toBe("OK");
  });

  test.each([
    [undefined, 1],
    ["automatic", 0],
  ])("large requests with caching %s bring %i warnings", async (caching, warnings) => {
    const { step, messages, notices } = await setUp("chat", { caching });
    messages[0] = long(11_000);
    for (let turn = 0; turn < 12; turn++) await step();
    expect(notices).toEqual(Array(warnings).fill(expect.stringContaining("no cache hits")));
  });

  test.each(["chat", "responses", "messages"])("over %s, a cache write costs more than plain input", async (api) => {
    const { fake, ask, usages } = await setUp(api, {}, { prices: { input: 4, cached: 1, output: 10 } });
    fake.script("agent", { text: "Hi", usage: { input: 1000, cached: 200, written: 600, output: 10 } });
    await ask();
    expect(usages[0].cost).toBe((200 * 4 + 200 + 600 * 5 + 100) / 1e6);
  });

  test("with the user's own key, the upstream cost counts", async () => {
    const { fake, ask, usages } = await setUp("chat", { dialect: "openrouter" });
    fake.script("agent", { text: "Hi", usage: { input: 9, output: 1, cost: 0, upstream: 0.5 } });
    await ask();
    expect(usages[0].cost).toBe(0.5);
  });
});

describe("a failure", () => {
  const later = new Date(Date.now() + 72 * HOUR);
  const threeDays = { kind: "unavailable", retryAfterMs: expect.closeTo(72 * HOUR, -6) };
  test.each([
    [400, "Range of input length should be [1, 8000]", { kind: "overflow", window: 8000 }, 1],
    [400, "Invalid request: Your request exceeded model token limit: 8192", { kind: "overflow", window: 8192 }, 1],
    [
      400,
      "The number of tokens to keep from the initial prompt is greater than the context length",
      { kind: "overflow" },
      1,
    ],
    [
      400,
      "Trying to keep the first 5000 tokens. However, the model is loaded with context length of only 4096 tokens",
      { kind: "overflow", window: 4096 },
      1,
    ],
    [500, "no user query found in messages", { kind: "overflow" }, 1],
    [
      429,
      "This request would exceed your rate limit of 30,000 input tokens per minute",
      { kind: "unavailable", isRateLimit: true },
      4,
    ],
    [
      429,
      "You exceeded your current quota, please check your plan and billing details. Please retry in 1m5.5s",
      { kind: "unavailable", retryAfterMs: 65_500 },
      1,
    ],
    [429, "Insufficient balance or no resource package. Please recharge.", { kind: "fatal" }, 1],
    [429, "余额不足或无可用资源包,请充值。", { kind: "fatal" }, 1],
    [403, "You've reached your weekly usage limit. It resets in 2 days, 24 hours.", threeDays, 1],
    [
      429,
      `Weekly Limit Exhausted. Your limit will reset at ${later.toISOString().slice(0, 19).replace("T", " ")}`,
      threeDays,
      1,
    ],
    [400, `You have reached your API usage limits. You will regain access on ${later.toISOString()}`, threeDays, 1],
    [503, "Too many requests, please try again later.", { kind: "unavailable" }, 4],
    [500, "context deadline exceeded", { kind: "unavailable" }, 4],
    [503, "Moderation service temporarily unavailable", { kind: "unavailable" }, 4],
    [400, "max_tokens is too large: 32000", { kind: "fatal" }, 1],
    [400, "Unknown model. Names are case-sensitive.", { kind: "fatal" }, 1],
    [429, "Try again in 40s, or buy more credits.", { kind: "unavailable", retryAfterMs: 40_000 }, 1],
    [403, "Weekly usage limit reached. It resets on January 4, 2099 at 08:00 UTC.", { kind: "unavailable" }, 1],
    [400, "Content Exists Risk", { kind: "filtered" }, 1],
    [400, "Something is wrong with this", { kind: "fatal" }, 1],
  ])("%i %s", async (status, message, problem, tries) => {
    const { fake, ask } = await setUp("chat");
    fake.always("agent", failing(status, message));
    await expect(ask()).rejects.toMatchObject({ problem });
    expect(fake.requests).toHaveLength(tries);
  });

  test("of an allowance does not blame the key", async () => {
    const { fake, ask } = await setUp("chat");
    fake.always("agent", failing(403, "You've reached your usage limit for this billing cycle."));
    await expect(ask()).rejects.toMatchObject({
      message: expect.stringMatching(/cycle. The plan's allowance is used up.$/),
      problem: { kind: "fatal" },
    });
  });

  test.each([
    failing(429, "Allocated quota exceeded", { code: "insufficient_quota" }),
    failing(400, "Failed to call a function. Please adjust your prompt.", { code: "tool_use_failed" }),
    { text: "Par", finish: "function_call_filter: MALFORMED_FUNCTION_CALL" },
    { text: "Par", finish: "insufficient_system_resource" },
    { text: "Par", finish: "network_error" },
  ])("such as %j passes at the next try", async (reply) => {
    const { fake, ask } = await setUp("chat");
    fake.script("agent", reply, { text: "Whole", finish: "eos_token" });
    expect(await ask()).toEqual({ role: "assistant", text: "Whole", calls: [] });
  });

  test("in unknown words is an overflow only if size can be the cause", async () => {
    const { fake, ask } = await setUp("chat", { window: 4000, overflow: "E1261: nope" });
    await expect(ask({ messages: [long(5000)] })).rejects.toMatchObject({ problem: { kind: "overflow" } });
    await ask({ messages: [long(3000)] });
    fake.script("agent", failing(400, "E1261: nope"));
    await expect(ask({ messages: [long(1000), long(1000)] })).rejects.toMatchObject({
      problem: { kind: "fatal" },
      message: expect.stringContaining("/new"),
    });
    fake.options.refuses = () => ({ status: 400, message: "No such deployment" });
    await expect(ask({ messages: [long(5000)] })).rejects.toMatchObject({ problem: { kind: "fatal" } });
  });
});

describe("a slow reply", () => {
  test.each(["chat", "responses", "messages"])("over %s is kept alive by comments", async (api) => {
    const { fake, ask } = await setUp(api, {}, { idleTimeoutMs: 1000 });
    fake.script("agent", () => ({ text: "Late", slow: { until: sleep(1500) } }));
    expect((await ask({ attempts: 1 })).text).toBe("Late");
  });

  test("may be silent for longer than fetch itself allows", async () => {
    const usual = getGlobalDispatcher();
    setGlobalDispatcher(new Agent({ headersTimeout: 1, bodyTimeout: 1 }));
    onTestFinished(() => setGlobalDispatcher(usual));
    const [patient, hasty] = [await setUp("chat", {}, { idleTimeoutMs: HOUR }), await setUp("chat")];
    // The patient request starts first, and is answered only when the other one has been given up.
    const given = new AbortController();
    const slow = { until: once(given.signal, "abort"), isSilent: true };
    for (const { fake } of [patient, hasty]) fake.script("agent", { text: "Late", slow });
    const answer = patient.ask({ attempts: 1 });
    await vi.waitUntil(() => patient.fake.requests.length, 30_000);
    await expect(hasty.ask({ attempts: 1 })).rejects.toThrow("timed out");
    given.abort();
    expect((await answer).text).toBe("Late");
  });
});

describe("a request is adapted", () => {
  test("for Mistral's ids, and for a server that takes no text beside calls", async () => {
    const first = await setUp("chat");
    first.fake.script("agent", { text: "Looking", calls: twoCalls });
    await first.step();
    const refuses = ({ body }) =>
      body.messages.some((each) => each.content && each.tool_calls) && { status: 422, message: "Input should be null" };
    for (const options of [{ dialect: "mistral" }, { refuses }]) {
      const { fake, ask } = await setUp("chat", options);
      await ask({ messages: first.messages });
      expect((await ask({ messages: first.messages })).text).toBe("OK");
      expect(fake.requests).toHaveLength(3);
    }
  });

  test("by leaving out the tools that the server refuses, whatever it says", async () => {
    const extra = Array.from({ length: 9 }, (_, index) => ({ ...tools[0], name: `mcp_${index}`, isOptional: true }));
    const refuses = ({ raw }) =>
      /mcp_[27]/.test(raw) && { status: 400, message: "Request contains an invalid argument." };
    const { fake, ask, notices } = await setUp("chat", { refuses }, { reasoningEffort: "xhigh" });
    await ask({ tools: [...tools, ...extra] });
    const learning = fake.requests.length;
    await ask({ tools: [...tools, ...extra] });
    expect(fake.requests.slice(learning).map(({ body }) => body.tools.length)).toEqual([8]);
    expect(fake.requests.at(-1).body.reasoning_effort).toBe("xhigh");
    expect(notices).toEqual([expect.stringContaining("left out: mcp_2, mcp_7.")]);
  });

  test.each([
    ["chat", "deepseek", { reasoning_effort: "low", max_tokens: 500 }],
    ["chat", "openai", { reasoning_effort: "low", max_completion_tokens: 500 }],
    ["responses", "openai", { reasoning: { effort: "low" }, max_output_tokens: 500 }],
    ["messages", "openai", { output_config: { effort: "low" }, max_tokens: 500 }],
  ])("to the effort and the output cap, over %s at %s", async (api, dialect, sent) => {
    const { fake, ask } = await setUp(api, { dialect }, { reasoningEffort: "low", maxOutputTokens: 500 });
    await ask();
    expect(fake.requests.at(-1).body).toMatchObject(sent);
  });

  const effortIn = ({ body }) =>
    body.reasoning_effort ?? body.reasoning?.effort ?? body.output_config?.effort ?? (body.thinking && "none");
  test.each([
    ["messages", "none", "low", '"thinking.type.disabled" is not supported for this model.'],
    ["messages", "max", "high", "This model does not support effort level 'max'."],
    ["responses", "none", "low", "Unsupported value: 'none' is not supported with the 'gpt-5' model."],
    ["chat", "none", "low", "Reasoning is mandatory for this endpoint and cannot be disabled."],
    ["chat", "minimal", "low", "Thinking level MINIMAL is not supported for this model."],
    ["chat", "xhigh", "high", "Invalid request"],
  ])("over %s, from the effort %s to %s", async (api, reasoningEffort, nearest, message) => {
    const refuses = (seen) => effortIn(seen) === reasoningEffort && { status: 400, message };
    const { fake, ask, notices } = await setUp(api, { refuses }, { reasoningEffort });
    await ask();
    await ask();
    expect(fake.requests.map(effortIn)).toEqual([reasoningEffort, nearest, nearest]);
    expect(notices).toEqual([expect.stringContaining("the nearer of low and high")]);
  });

  test.each([
    ["messages", 32_000, "max_tokens: 500000 > 64000, which is the maximum allowed number of output tokens"],
    ["chat", undefined, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"],
    ["chat", undefined, "max_tokens is too large: 500000. This model supports at most 16384 completion tokens."],
  ])("over %s, to an output cap above the model's", async (api, sent, message) => {
    const refuses = ({ body }) => body.max_tokens > 64_000 && { status: 400, message };
    const { fake, ask, notices } = await setUp(api, { refuses, dialect: "deepseek" }, { maxOutputTokens: 500_000 });
    await ask();
    expect(fake.requests.map(({ body }) => body.max_tokens)).toEqual([500_000, sent]);
    expect(notices).toEqual([expect.stringContaining("refuses this GOALPOST_MAX_OUTPUT_TOKENS")]);
  });

  test("to a model without reasoning, with a notice", async () => {
    const { ask, notices } = await setUp("chat", { rejects: ["reasoning_effort"] }, { reasoningEffort: "max" });
    await ask();
    expect(notices).toEqual([expect.stringContaining("refuses GOALPOST_REASONING_EFFORT")]);
  });

  test.each([true, false])(
    "to a model that reasons with tools only over Responses, which the server has: %s",
    async (has) => {
      const message = "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions.";
      const refuses = ({ api, body }) =>
        api === "chat"
          ? body.reasoning_effort !== "none" && { status: 400, message }
          : !has && { status: 404, message: "Not found" };
      const { fake, ask, notices } = await setUp("chat", { refuses }, { isApiGuessed: true });
      await ask();
      await ask();
      expect(fake.requests.map(({ api }) => api).join(" ")).toBe(
        has ? "chat responses responses" : "chat responses chat chat chat",
      );
      expect(notices).toEqual(has ? [] : [expect.stringContaining("reasoning off")]);
    },
  );
});

describe("a tool call that is written as text", () => {
  test.each([
    'Let me look.\n<tool_call>{"name": "shell", "arguments": {"command": "ls"}}</tool_call>',
    "<function=shell><parameter=command>ls</parameter></function>",
    '[TOOL_CALLS]shell{"command": "ls"}',
    '```json\n{"name": "shell", "arguments": {"command": "ls"}}\n```',
  ])("is corrected: %j", async (text) => {
    const { fake, ask } = await setUp("chat");
    fake.script("agent", text, call("shell")).always("agent", text);
    expect((await ask()).calls).toHaveLength(1);
    expect(fake.requests[1].last).toContain("as text");
    await expect(ask()).rejects.toThrow(/writing its tool calls as text.*tool parser/);
  });

  test("but talk of one is an answer", async () => {
    const { fake, ask } = await setUp("chat");
    fake.script("agent", "The parser looks for `<tool_call>` and then runs shell.");
    await ask();
    expect(fake.requests).toHaveLength(1);
  });
});

test("a server that only counts few tokens is probed once, and then believed", async () => {
  const { fake, step, messages, notices } = await setUp("chat");
  messages[0] = long(4000);
  fake.always("agent", ({ messages }) =>
    messages[0].text === "Work." ? { text: "OK", usage: { input: 2000, output: 1 } } : "OK",
  );
  for (let turn = 0; turn < 3; turn++) await step();
  expect([fake.requests.length, notices]).toEqual([4, []]);
});
