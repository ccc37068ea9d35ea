import { expect, test } from "vitest";
import { fakeAgent } from "../support/acp/settings.ts";
import { clock } from "../support/clock.ts";
import { call, type FakeModel, verdict } from "../support/fake-model.ts";
import { scratchpadIn, shell, write } from "../support/loop.ts";
import { held, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";

const HOUR_MS = 3_600_000;
const GOAL = "/goal Paint the door\nconstraints: use blue\ngate: test -e painted";
const limitFor = (time: string) => ({
  error: { status: 429, message: `You've hit your usage limit. Try again in ${time}.` },
});
const NO_CREDIT = { error: { status: 402, message: "Insufficient Balance" } };

const casting = (GOALPOST_AGENT: string, GOALPOST_FALLBACK_AGENT: string, env = {}) => ({
  agent: (model: FakeModel) => ({
    ...fakeAgent()(model),
    ...model.env,
    GOALPOST_AGENT,
    GOALPOST_FALLBACK_AGENT,
    ...env,
  }),
});
const isBuiltin = ({ model }) => model === "fake-model";

test("at a usage limit the fallback agent gets the contract and the plan, and the receipt names both", async () => {
  const { user, model } = await scene("telegram", casting("acp", "builtin"));
  const plan = call("plan", { entries: [{ content: "Sand the door", status: "pending", priority: "high" }] });
  model.script("agent", plan, limitFor("3 hours"), shell("touch painted"), "Painted.");
  await user.says(GOAL);
  expect(await user.hears("so fake-model works for the next 3h")).toMatchObject({ loud: false });
  const receipt = await user.hears("✓ Goal achieved");
  expect(receipt.text).toContain("acp reached a usage limit, and fake-model took over the work.");
  expect(model.seen("agent").map(isBuiltin)).toEqual([false, false, true, true]);
  for (const told of ["use blue", "Sand the door", "You take over from acp"])
    expect(model.seen("agent")[2].text).toContain(told);
});

test("an empty balance hands over both the work and the judging", SLOW, async () => {
  const { user, model } = await scene("telegram", casting("builtin", "acp"));
  model.script("agent", (seen) => write(`${scratchpadIn(seen)}/PLAN.md`, "- [ ] Sand the door"), NO_CREDIT);
  model.script("agent", shell("touch painted"), "Painted.").script("judge", NO_CREDIT, NO_CREDIT);
  const receipt = await user.asks(GOAL, "✓ Goal achieved");
  expect(receipt).toMatch(/acp took over the work.*acp took over as the judge/s);
  expect(model.seen("agent")[2].text).toMatch(/Sand the door/);
  expect(model.seen("judge").map(isBuiltin)).toEqual([true, true, false]);
});

test(
  "the usual agent is back after its reset, and a goal whose agents both rest waits for the first",
  SLOW,
  async () => {
    const { user, model } = await scene("telegram", casting("acp", "builtin"));
    model.script("agent", limitFor("2 hours"), { error: { ...limitFor("9 hours").error, retryAfter: 9 * 3600 } });
    model.script("agent", shell("touch painted"), "Painted.");
    await user.asks(GOAL, "⏳ Goal waiting");
    clock.jump(2 * HOUR_MS);
    await user.hears("✓ Goal achieved");
    expect(model.seen("agent").map(isBuiltin)).toEqual([false, true, false, false]);
  },
);

test("the fallback agent keeps the goal across a restart, and the next goal tries the usual one", SLOW, async () => {
  const { user, model, restart } = await scene("telegram", casting("acp", "builtin"));
  const cutOff = held("Too late.");
  model.script("agent", limitFor("3 hours"), cutOff.step, shell("touch painted"), "Painted.", "Nothing to do.");
  await user.says(GOAL);
  await cutOff.asked();
  await restart("SIGTERM");
  await user.hears("✓ Goal achieved");
  expect(await user.asks("/goal Rest", "✓ Goal achieved")).not.toContain("usage limit");
  expect(model.seen("agent").map(isBuiltin)).toEqual([false, true, true, true, false]);
});

test.each([
  ["a short wait", limitFor("5 minutes"), "acp", "builtin", ""],
  [
    "a cost limit that the fallback agent could not keep",
    { error: { ...limitFor("3 hours").error, retryAfter: 10_800 } },
    "builtin",
    "acp",
    "\ncost: $5",
  ],
])("%s hands nothing over", SLOW, async (_, failure, usual, fallback, terms) => {
  const { user, model } = await scene("telegram", casting(usual, fallback, { GOALPOST_PRICES: "1,2" }));
  model.script("agent", failure).always("judge", verdict("continue", "more"));
  await user.asks(GOAL + terms, "⏳ Goal waiting");
  expect(model.seen("agent")).toHaveLength(1);
});

test.each([
  ["an empty balance", NO_CREDIT, "⏸ Goal paused"],
  ["a limit with a known end", limitFor("3 hours"), "⏳ Goal waiting"],
])("after %s, a fallback agent that is not installed makes a sound", async (_, limit, news) => {
  const { user, model } = await scene(
    "telegram",
    casting("builtin", "acp", { GOALPOST_AGENT_COMMAND: "no-such-agent" }),
  );
  model.always("agent", limit);
  await user.says(GOAL);
  expect(await user.hears(news)).toMatchObject({ loud: true, text: expect.stringContaining("no-such-agent") });
});
