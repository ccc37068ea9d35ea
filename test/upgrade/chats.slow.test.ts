import { expect, test } from "vitest";
import type { Step } from "../support/fake-model.ts";
import { countOf } from "../support/faults.ts";
import { fileOf, shell, write } from "../support/loop.ts";
import { until } from "../support/until.ts";
import { sceneFrom } from "./fixtures.ts";

const ASKED = "Approval needed";
/** Risky by its text, and harmless: the push is never reached. */
const risky = (name: string) => shell(`echo ${name} >> runs || git push`);

/** Each chat works in a folder of its name. Two goals carry on at once, so the agent's steps go by objective. */
async function upgraded(steps: Record<string, Step[]> = {}) {
  const made = await sceneFrom("format-1-chats", { env: { GOALPOST_MODELS: "big" } });
  const next = (text: string) => Object.entries(steps).find(([objective]) => text.includes(objective))?.[1];
  made.model.always("agent", ({ text }) => next(text)?.shift() ?? "Done.");
  await made.start();
  return { ...made, ...made.people };
}

test("/approve carries on a goal that an unanswered request had blocked", async () => {
  const { unanswered, bot } = await upgraded({ "Publish the release": [risky("release")] });
  const request = unanswered.earlier("Allow once");
  await unanswered.asks("/goal status", "blocked — waiting for your approval: echo release");
  await unanswered.asks("/approve", "Allowed once: echo release");
  await unanswered.hears("✓ Goal achieved");
  expect([fileOf(bot, "unanswered/runs"), countOf(unanswered.messages(), ASKED)]).toEqual(["release\n", 0]);
  await until(() => request.buttons.length === 0);
});

test("what was allowed stays allowed, and a request that was open is over and loses its buttons", async () => {
  const { asking, allowedOnce, bot } = await upgraded({
    "Publish the site": [risky("site"), risky("feed")],
    "Publish the docs": [risky("docs"), risky("docs")],
  });
  expect((await asking.hears(ASKED)).text).toContain("echo feed");
  expect(fileOf(bot, "asking/runs")).toBe("site\nsite\n");
  await until(() => asking.earlier("Allow once") === undefined);
  await asking.asks("/approve", "✓ Goal achieved");
  expect(fileOf(bot, "asking/runs")).toBe("site\nsite\nfeed\n");

  await allowedOnce.hears(ASKED);
  await allowedOnce.asks("/deny", "✓ Goal achieved");
  expect(fileOf(bot, "allowedOnce/runs")).toBe("docs\n");
});

test("paused goals keep their reasons, and finish once they are resumed or extended", async () => {
  const { pausedByUser, outOfTurns } = await upgraded({ "List the hours": [write("tuesday.txt", "9 to 5\n")] });
  await pausedByUser.asks("/goal status", "paused — you asked for it");
  await pausedByUser.asks("/goal resume", "✓ Goal achieved");

  await outOfTurns.asks("/goal status", "paused — 1/1 turns used. Still open: Tuesday is missing");
  await outOfTurns.chat.press("Extend by 10 turns", { message: outOfTurns.earlier("Extend by 10 turns") });
  expect((await outOfTurns.hears("✓ Goal achieved")).text).toContain("added hours.txt, added tuesday.txt");
});

test("a question's option and the text for a bare /revise still reach the agent", async () => {
  const { question, revising, model } = await upgraded();
  const lastAsked = (objective: string) => model.seen("agent").findLast(({ text }) => text.includes(objective)).last;
  const options = question.earlier("Yen");
  await question.chat.press("Yen", { message: options });
  await question.hears("✓ Goal achieved");
  expect(lastAsked("Set the price")).toContain("Yen");
  await until(() => options.buttons.length === 0);

  await revising.asks("Make it blue", "Subgoal 1 added: Make it blue");
  await revising.hears("✓ Goal achieved");
  expect(lastAsked("Draw the logo")).toContain("Make it blue");
});

test("a chat without a goal keeps its folder, its model and /quiet", async () => {
  const { settings, model, bot } = await upgraded({ "Write the prices": [write("prices.txt", "2\n")] });
  await settings.asks("/quiet", "Quiet is on");
  await settings.asks("/goal Write the prices", "✓ Goal achieved");
  expect(fileOf(bot, "settings/prices.txt")).toBe("2\n");
  expect(model.seen("agent").find(({ text }) => text.includes("Write the prices")).model).toBe("big");
});
