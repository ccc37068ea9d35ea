import { expect, onTestFinished, test } from "vitest";
import { FakeModel, verdict } from "../support/fake-model.ts";
import { rolesOf, shell, updateGoal } from "../support/loop.ts";
import { scene } from "../support/scene.ts";

test("a verdict is read through thinking, prose and fences, and an unmet criterion overrules done", async () => {
  const { user, model } = await scene();
  const criteria = [{ criterion: "Docs exist", met: false, evidence: "none seen" }];
  model.script(
    "judge",
    `<think>${'Perhaps {"verdict": "done"}? '.repeat(300)}</think>{"verdict": "continue", "reason": "thought it over"}`,
    verdict("done", "looks fine", { criteria }),
    { reasoning: "Hm. ".repeat(2000), text: 'My answer:\n```json\n{"verdict": "done", "reason": "fenced"}\n```\nBye.' },
  );
  await user.asks("/goal Work", "(1/20): thought it over");
  expect((await user.hears("(2/20)")).text).toContain("Docs exist");
  await user.hears("✓ Goal achieved: fenced");
  expect(Object.keys(model.seen("judge")[0].body).filter((key) => key.startsWith("max_"))).toEqual([]);
});

test("a judge on its own provider is retried once a turn, and three failed turns pause with the real error", async () => {
  const judge = await FakeModel.start();
  onTestFinished(() => judge.close());
  const { user, model } = await scene("telegram", {
    env: {
      GOALPOST_JUDGE_MODEL: "strict-judge",
      GOALPOST_JUDGE_BASE_URL: judge.url,
      GOALPOST_JUDGE_API_KEY: judge.env.OPENAI_API_KEY,
    },
  });
  const down = { error: { status: 500, message: "The judge is on fire" } };
  judge.script("judge", "No idea.", "Still none.", down, down, down, down, "Hm.", verdict("done", "second try"));
  const paused = await user.asks("/goal Work", "⏸ Goal paused");
  expect(paused).toMatch(/judge failed 3 turns in a row.*The judge is on fire/);
  await user.asks("/goal resume", "✓ Goal achieved: second try");
  expect(rolesOf(model.requests)).toBe("agent agent agent agent");
  expect(judge.requests.map((request) => request.model)).toEqual(Array(8).fill("strict-judge"));
  expect(judge.violations).toEqual([]);
});

test("with the judge off, it takes both the agent's claim and passing gates", async () => {
  const { user, model } = await scene("telegram", { env: { GOALPOST_JUDGE_MODEL: "off" } });
  model.script(
    "agent",
    updateGoal("complete"),
    "Claimed.",
    shell("touch ok"),
    "Quiet.",
    updateGoal("complete"),
    "Now.",
  );
  await user.asks("/goal Work\ngate: test -f ok", "(1/20): gate failed");
  await user.hears("(2/20): not reported complete");
  await user.hears("✓ Goal achieved");
  expect(model.seen("judge")).toEqual([]);
});

test.each(["chat", "responses"])("over the %s API, requests start small and only ever grow at the end", async (api) => {
  const { user, model } = await scene("telegram", { env: { GOALPOST_MODEL_API: api } });
  model.script("agent", { ...shell("echo one > a"), reasoning: "Plan." }, "One.", shell("cat a"), "Two.", "Welcome.");
  model.script("judge", verdict("continue", "more"));
  await user.asks("/goal Make the tests pass", "✓ Goal achieved");
  await user.asks("Thanks", "Welcome.");

  const requests = model.seen("agent");
  expect(model.requests.map((request) => request.api)).toEqual(Array(7).fill(api));
  expect(Buffer.byteLength(requests[0].raw)).toBeLessThanOrEqual(8000);
  const parts = requests.map(({ body: { messages, input, ...rest } }) => ({
    history: JSON.stringify(messages ?? input).slice(0, -1),
    rest: JSON.stringify(rest),
  }));
  for (const [index, { history, rest }] of parts.slice(1).entries()) {
    expect(history.slice(0, parts[index].history.length)).toBe(parts[index].history);
    expect(rest).toBe(parts[index].rest);
  }
});
