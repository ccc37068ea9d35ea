import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../../src/agent/tools/tool.ts";
import { ModelError } from "../../src/model/model.ts";
import { createMask } from "../../src/util/secrets.ts";
import { call } from "../support/fake-model.ts";
import { until } from "../support/until.ts";
import { put } from "./folders.ts";
import { shells, startAgent } from "./setup.ts";

const write = (path, content = "x") => call("write_file", { path, content });
const batch = (...replies) => ({ calls: replies.flatMap((reply) => reply.calls) });

describe.each(["chat", "responses"] as const)("over %s", (api) => {
  test("tools run in order, and running the turn again repeats nothing", async () => {
    const agent = await startAgent({ api });
    agent.fake.script("agent", batch(write("a", "hello"), shells("cat a; exit 2")), "Done.");
    expect(await agent.run()).toEqual({ ending: "finished", reply: "Done." });
    expect(agent.calls[1]).toMatchObject({ summary: "cat a; exit 2", output: "hello\n[Exit code 2.]", exitCode: 2 });
    expect(await agent.run()).toEqual({ ending: "finished", reply: "Done." });
    expect(agent.fake.requests).toHaveLength(2);
    expect(agent.calls.slice(2)).toEqual(agent.calls.slice(0, 2));
  });

  test.each(["first", "next"])("after a stop in the second of three calls, the %s turn runs none", async (id) => {
    const agent = await startAgent({ api });
    agent.fake.script("agent", shells("printf one", "echo ran >> log; sleep 60", "touch third"));
    const stop = new AbortController();
    const running = agent.run({ context: { ...agent.context, signal: stop.signal } });
    await until(() => existsSync(join(agent.folder, "log")) && readFileSync(join(agent.folder, "log")).length);
    stop.abort(new Error("Stopped."));
    await expect(running).rejects.toThrow("Stopped.");
    await agent.run({ id });
    expect(agent.results()).toEqual(["one", expect.stringContaining("unknown"), expect.stringContaining("Not run")]);
    expect(readdirSync(agent.folder)).toEqual(["log"]);
    expect(readFileSync(join(agent.folder, "log"), "utf8")).toBe("ran\n");
    expect(agent.history.messages.filter(({ role }) => role === "user")).toHaveLength(id === "first" ? 1 : 2);
  });

  test("cut, malformed and unknown calls run nothing, and the model is told", async () => {
    const agent = await startAgent({ api });
    const broken = call("write_file", '{"path":"b","content":"ha');
    agent.fake.script("agent", { ...batch(write("a"), broken), finish: "length" }, batch(broken, call("fly")));
    await agent.run();
    expect(agent.fake.requests[2].text).toMatch(/cut off.*cut off.*not valid JSON.*no tool called fly/s);
    expect(readdirSync(agent.folder)).toEqual([]);
  });

  test("an empty reply leaves a history that the provider takes", async () => {
    const agent = await startAgent({ api });
    agent.fake.always("agent", { reasoning: "Hmm.", finish: "length" });
    await expect(agent.run()).rejects.toThrow("used up its output limit on thinking");
    agent.fake.script("agent", write("a"));
    expect((await agent.run({ id: "second" })).reply).toBe("(The reply was cut off at the model's output limit.)");
    agent.fake.always("agent", "Here.");
    expect((await agent.run({ id: "next" })).reply).toBe("Here.");
  });
});

test("a tool that ends the turn skips later calls, and the ending survives a restart", async () => {
  const agent = await startAgent();
  const ask = defineTool({
    name: "ask",
    description: "Ask.",
    input: z.object({}),
    run: async () => ({ text: "Asked.", endsTurn: true }),
  });
  agent.fake.script("agent", batch(call("ask", ""), write("a")));
  const tools = [...agent.tools, ask];
  expect((await agent.run({ tools })).ending).toBe("ended_by_tool");
  expect((await agent.run({ tools })).ending).toBe("ended_by_tool");
  expect([agent.fake.requests.length, readdirSync(agent.folder)]).toEqual([1, []]);
});

test("a long text before the last call is part of the reply, and a cut-off reply says so", async () => {
  const agent = await startAgent();
  const report = "The findings. ".repeat(40).trim();
  const ending = { text: "Saved, and", finish: "length" as const };
  agent.fake.script("agent", { text: "First a look.", ...write("a") }, { text: report, ...write("b") }, ending);
  const { reply } = await agent.run();
  expect(reply.split("\n\n")).toEqual([report, "Saved, and", expect.stringContaining("cut off")]);
});

test("a turn in words only makes one request and runs nothing", async () => {
  const agent = await startAgent();
  agent.fake.always("agent", { ...write("a"), text: "Half done." });
  expect(await agent.run({ wordsOnly: true })).toEqual({ ending: "finished", reply: "Half done." });
  expect(agent.fake.requests.map(({ body }) => body.tool_choice)).toEqual(["none"]);
  expect(readdirSync(agent.folder)).toEqual([]);
});

test("a turn yields after the batch, and its steps count across runs", async () => {
  const agent = await startAgent();
  agent.fake.always("agent", () => write(`file-${agent.fake.requests.length}`));
  expect((await agent.run({ mayContinue: async () => false })).ending).toBe("yielded");
  expect(readdirSync(agent.folder)).toEqual(["file-1"]);
  expect((await agent.run()).ending).toBe("step_limit");
  expect(agent.fake.requests).toHaveLength(60);
});

test("steps that a summary has replaced still count after a restart", async () => {
  const agent = await startAgent();
  agent.window.size = 16_000;
  agent.fake.always("agent", () => write(`file-${agent.fake.requests.length}`, "word ".repeat(400)));
  await agent.run({ mayContinue: async () => agent.fake.seen("summary").length < 2 });
  expect(agent.fake.seen("agent").length).toBeLessThan(60);
  expect((await agent.run()).ending).toBe("step_limit");
  expect(agent.fake.seen("agent")).toHaveLength(60);
});

test.each([0, 1])("a request that was stopped after %i steps reads as stopped in the next turn", async (steps) => {
  const agent = await startAgent();
  agent.fake.script("agent", ...Array(steps).fill(write("a")), { hang: true });
  const stop = new AbortController();
  const running = agent.run({ context: { ...agent.context, signal: stop.signal } });
  await until(() => agent.fake.requests.length > steps);
  stop.abort(new Error("Stopped."));
  await expect(running).rejects.toThrow("Stopped.");
  await agent.run({ id: "second", prompt: "What time is it?" });
  await agent.run({ id: "third", prompt: "Thanks." });
  const { text } = agent.fake.requests.at(-1);
  expect(text).toMatch(/Do the work.*I was stopped.*What time is it/s);
  expect(text.match(/I was stopped/g)).toHaveLength(1);
});

test("one reply runs a bounded number of calls", async () => {
  const agent = await startAgent();
  agent.fake.script("agent", batch(...Array.from({ length: 40 }, (_, index) => write(`file-${index}`))));
  await agent.run();
  expect([readdirSync(agent.folder).length, agent.results().length]).toEqual([32, 40]);
});

test("secrets are masked in results, records and activity", async () => {
  const agent = await startAgent();
  agent.fake.script("agent", shells("printf top-secret-value"));
  await agent.run({ mask: createMask(["top-secret-value"]) });
  expect(agent.results()).toEqual(["[secret]"]);
  expect(agent.calls[0].summary).toBe("printf [secret]");
  expect(agent.onActivity).toHaveBeenCalledWith("shell: printf [secret]");
});

test("a failed store, meter or provider ends the turn before any tool runs", async () => {
  const agent = await startAgent();
  agent.fake.script("agent", { error: { status: 404, message: "No such model." } }).always("agent", write("a"));
  await expect(agent.run()).rejects.toThrow(ModelError);
  const fail = () => Promise.reject(new Error("Disk full."));
  await expect(agent.run({ onUsage: fail })).rejects.toThrow("Disk full.");
  await expect(agent.run({ history: { ...agent.history, append: fail } })).rejects.toThrow("Disk full.");
  expect(readdirSync(agent.folder)).toEqual([]);
});

describe("loops", () => {
  test.each(["echo took $$ms", "seq 9000", "yes | head -c 11000000"])(
    "%s is warned at the third time and ended at the sixth",
    async (command) => {
      const agent = await startAgent();
      agent.fake.always("agent", shells(command));
      expect((await agent.run()).ending).toBe("looping");
      expect(agent.results().map((text) => text.includes("Try something else"))).toEqual([
        false,
        false,
        true,
        true,
        true,
        true,
      ]);
      expect((await agent.run()).ending).toBe("looping");
      expect(agent.fake.requests).toHaveLength(6);
    },
  );

  test("a short cycle is a loop", async () => {
    const agent = await startAgent();
    agent.fake.always("agent", () => write("a", String(agent.fake.requests.length % 2)));
    expect((await agent.run()).ending).toBe("looping");
  });

  test("the same check between different edits is not", async () => {
    const agent = await startAgent();
    put(agent.folder, "report", "1 failed");
    for (const edit of "abcdefgh")
      agent.fake.script("agent", batch(write("a", edit), call("read_file", { path: "report" })));
    expect((await agent.run()).ending).toBe("finished");
    expect(agent.results().join()).not.toContain("Try something else");
  });
});
