import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { summaryMessage } from "../../src/agent/builtin/summary.ts";
import { ModelError } from "../../src/model/model.ts";
import { call } from "../support/fake-model.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";
import { put } from "./folders.ts";
import { shells, startAgent } from "./setup.ts";

const prose = (characters) => "some words\n".repeat(characters / 11);
const read = (path) => call("read_file", { path });

function fill(agent, turns) {
  for (let index = 0; index < turns; index++) {
    agent.history.messages.push(
      { role: "user", text: `Request ${index}.`, turn: `old-${index}` },
      { role: "assistant", text: `Reply ${index}. ${prose(8000)}`, calls: [] },
    );
  }
}

test.each(["chat", "responses"] as const)("100 turns run in a 16k window over %s", SLOW, async (api) => {
  const agent = await startAgent({ api, window: 16_000 });
  agent.window.size = 16_000;
  put(agent.folder, "notes", prose(2000));
  for (let index = 0; index < 100; index++) {
    const prompt = `Turn ${index}. ${prose(800)}`;
    agent.fake.script("agent", { ...read("notes"), reasoning: "Hmm." }, "Read it.");
    expect(await agent.run({ id: `turn-${index}`, prompt })).toEqual({ ending: "finished", reply: "Read it." });
    expect(agent.history.messages).toContainEqual({ role: "user", text: prompt, turn: `turn-${index}` });
  }
  expect(agent.fake.seen("agent")).toHaveLength(200);
  expect(agent.fake.seen("summary").length).toBeLessThan(15);
  expect(agent.onUsage).toHaveBeenCalledTimes(agent.fake.requests.length);
  expect(agent.history.messages[0].text).toMatch(/already handled.*summarised.*The contract and the plan/s);
});

test("a long turn keeps its prompt and latest result through several compactions", async () => {
  const agent = await startAgent({ window: 16_000 });
  agent.window.size = 16_000;
  for (let index = 0; index < 20; index++)
    agent.fake.script("agent", read(put(agent.folder, `f${index}`, `${prose(8000)}end ${index}`)));
  await agent.run();
  expect(agent.fake.seen("summary").length).toBeGreaterThan(1);
  expect(agent.fake.seen("summary").length).toBeLessThan(7);
  for (const [index, seen] of agent.fake.seen("agent").slice(1).entries()) {
    expect(seen.last).toContain(`end ${index}`);
    expect(seen.messages).toContainEqual({ role: "user", text: "Do the work." });
  }
});

test.each(["openai", "llamacpp"] as const)("%s has a far smaller window, and a tool prints 2 MB", async (dialect) => {
  const agent = await startAgent({ dialect, window: 6000 });
  fill(agent, 30);
  agent.fake.script("agent", shells("yes | head -c 2000000"), "Done.");
  expect((await agent.run()).reply).toBe("Done.");
  expect(agent.window.size).toBeLessThanOrEqual(dialect === "openai" ? 6000 : 12_000);
  const saved = /Full output: (.*)\]/.exec(agent.fake.requests.at(-1).last)[1];
  expect(readFileSync(saved)).toHaveLength(2_000_000);
});

test.each([
  ["fails", { error: { status: 500, message: "Down." } }],
  ["is empty", ""],
])("when the summary %s, a digest marks old requests as handled", async (_name, step) => {
  const agent = await startAgent();
  agent.window.size = 16_000;
  agent.fake.always("summary", step);
  fill(agent, 7);
  await agent.run({ prompt: "The earlier job." });
  fill(agent, 7);
  await agent.run({ id: "next" });
  const { messages, last } = agent.fake.seen("agent").at(-1);
  expect(messages[1].text).toMatch(
    /\(handled\): Request 0.*Reply 0.*\(handled\): The earlier job.*\(handled\): Request 0/s,
  );
  expect(messages[1].text.match(/The contract and the plan/g)).toHaveLength(1);
  expect(last).toBe("Do the work.");
});

test("a stop during the summary leaves the history as it was", async () => {
  const agent = await startAgent();
  agent.window.size = 16_000;
  fill(agent, 7);
  agent.fake.always("summary", { hang: true });
  const stop = new AbortController();
  const running = agent.run({ context: { ...agent.context, signal: stop.signal } });
  await until(() => agent.fake.requests.length);
  stop.abort(new Error("Stopped."));
  await expect(running).rejects.toThrow("Stopped.");
  expect([agent.history.messages.length, agent.fake.requests.length]).toEqual([15, 1]);
});

test("reported usage corrects an estimate that is too low", async () => {
  const agent = await startAgent();
  agent.window.size = 16_000;
  fill(agent, 3);
  agent.fake.script("agent", { text: "OK", usage: { input: 13_000, output: 1 } });
  await agent.run();
  await agent.run({ id: "next" });
  expect(agent.fake.requests.map(({ role }) => role)).toEqual(["agent", "summary", "agent"]);
});

test("old images give way to the newest", async () => {
  const agent = await startAgent();
  for (const shade of [1, 2, 3]) {
    const image = Buffer.concat([Buffer.from("ffd8ff", "hex"), Buffer.alloc(1_500_000, shade)]);
    agent.fake.script("agent", read(put(agent.folder, `${shade}.jpg`, image)));
  }
  await agent.run();
  expect(agent.fake.seen("agent").map(({ images }) => images.length)).toEqual([0, 1, 2, 1]);
});

test("a prompt or a call larger than the window does not end the conversation", async () => {
  const agent = await startAgent({ window: 8000 });
  agent.fake.script("agent", call("write_file", { path: "big", content: prose(60_000) }), "Done.");
  expect((await agent.run({ prompt: `Start ${prose(100_000)} end` })).reply).toBe("Done.");
  expect(agent.fake.requests.at(-1).text).toMatch(/Start.*Cut to fit.* end/s);
});

test("a provider that always overflows gets a bounded number of tries", async () => {
  const agent = await startAgent({ window: 10 });
  await expect(agent.run()).rejects.toThrow(ModelError);
  expect(agent.fake.seen("agent")).toHaveLength(6);
  expect(agent.history.messages.at(-1).text).toBe("Do the work.");
});

test("an earlier summary reaches the next summary whole", async () => {
  const agent = await startAgent();
  agent.window.size = 16_000;
  const text = `${prose(1500)}The user prefers tabs.\n${prose(1500)}`;
  agent.history.messages.push(summaryMessage(text, "A stale reminder.", true));
  fill(agent, 7);
  await agent.run();
  expect(agent.fake.seen("summary")[0].last).toContain(text);
  expect(agent.fake.seen("summary")[0].last).not.toContain("stale reminder");
});
