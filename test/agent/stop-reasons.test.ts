import { expect, test } from "vitest";
import { outcomeOf } from "../../src/agent/acp/stop-reasons.ts";
import { shells, startAgent } from "./setup.ts";

const full = { text: "Par", finish: "model_context_window_exceeded", usage: { input: 7900, output: 100 } };

test.each([
  ["Summed up.", /Summed up\.\n\[End/, 0],
  [{ text: "Summed", finish: "length" }, /Summed\nUser \(handled\): Remember tea/, 0],
  [{ text: "Summed", refusal: "Not that." }, /\]\nUser \(handled\): Remember tea/, 1],
])("a window that fills up in mid-reply compacts, when the summariser answers %j", async (summary, kept, notices) => {
  const agent = await startAgent({ api: "messages" });
  agent.fake.script("agent", "word ".repeat(6000), full, "Whole").script("summary", summary);
  await agent.run({ prompt: "Remember tea", said: "Remember tea" });
  expect((await agent.run({ id: "next" })).reply).toBe("Whole");
  expect([agent.window.size, agent.notices.length]).toEqual([8000, notices]);
  expect(agent.history.messages[0].text).toMatch(kept);
});

test("the calls of a reply that is refused midway do not run", async () => {
  const agent = await startAgent({ api: "messages" });
  agent.fake.script("agent", { ...shells("true"), refusal: "Not that." });
  await expect(agent.run()).rejects.toThrow("refused to go on: Not that.");
  expect(agent.calls).toEqual([]);
  expect((await agent.run({ id: "next" })).reply).toBe("OK");
});

test.each([
  ["max_tokens", "Part", 0, { ending: "finished", reply: expect.stringMatching(/^Part\n\n.*output limit/) }],
  ["max_turn_requests", "Part", 1, { ending: "step_limit", reply: "Part" }],
  ["a_new_reason", "Part", 0, { ending: "finished", reply: expect.stringMatching(/^Part\n\n.*a_new_reason/) }],
  ["cancelled", "", 0, { message: expect.stringContaining("before it did or said anything (stop reason: cancelled)") }],
])("an installed agent stops with %s", (reason, reply, steps, outcome) => {
  expect(outcomeOf("Codex", reason, { reply, steps, wasDenied: false })).toMatchObject(outcome);
});
