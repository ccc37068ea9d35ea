import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { call, type Seen, verdict } from "../support/fake-model.ts";
import { awaitFile, fileOf, shell, startedPidIn, updateGoal, write } from "../support/loop.ts";
import { held, scene } from "../support/scene.ts";
import { until } from "../support/until.ts";

const ask = call("ask_user", { question: "Which colour?" });
const createGoal = call("create_goal", { objective: "Paint" });

/** The status is answered after the message is stored, so the message is waiting when the step ends. */
async function writeDuring(step, user, text: string, objective: string) {
  await step.asked();
  await user.says(text);
  await user.asks("/goal status", objective);
  step.release();
}

test("a message does not wait for the turn that created the goal", async () => {
  const { user, model } = await scene();
  const step = held(write("a.txt", "a"));
  model.script("agent", createGoal, step.step, "It is noon.");
  await user.asks("Keep at it", "⊙ Goal set");
  await writeDuring(step, user, "What time is it?", "Paint");
  await user.hears("I broke off here, for your next message.");
  await user.hears("It is noon.");
  expect(model.requests[2].last).toContain("What time is it?");
  expect(await user.hears("✓ Goal achieved")).toMatchObject({ text: expect.stringContaining("added a.txt") });
});

test("/goal clear ends the turn that resumed the goal", async () => {
  const { user, model } = await scene();
  model.script("agent", ask, updateGoal("resume"), { hang: true });
  await user.asks("/goal Paint", "⛔");
  await user.asks("/goal pause", "⏸");
  await user.asks("Go on", "▶ Goal resumed");
  await until(() => model.requests.length === 3);
  await user.asks("/goal clear", "Goal cleared");
  await user.asks("/stop", "Nothing is running.");
});

test("a new objective reaches the agent after the tool call in flight", async () => {
  const { user, model } = await scene();
  const step = held(write("a.txt", "a"));
  model.script("agent", step.step).script("judge", verdict("continue", "still red"));
  await user.asks("/goal Paint it red");
  await step.asked();
  await user.asks("/goal edit Paint it blue", "Goal edited");
  step.release();
  await user.hears("✓ Goal achieved");
  expect(model.seen("agent")[1].last).toContain("Objective: Paint it blue");
});

test("turns that give way to messages use up no gate attempt", async () => {
  const { user, model } = await scene();
  const steps = [1, 2, 3].map((turn) => held(shell(`echo ${turn}`)));
  model.script("agent", "Tried.", ...steps.flatMap(({ step }) => [step, "Going well."]), write("ok", ""));
  await user.asks("/goal Work\ngate: test -e ok");
  for (const step of steps) {
    await writeDuring(step, user, "How is it going?", "Work");
    await user.hears("Going well.");
  }
  expect((await user.hears(/✓ Goal achieved|⏸/)).text).toContain("✓ Goal achieved");
});

test("a question that a waiting message overtakes is shown in a quiet chat too", async () => {
  const { user, model } = await scene();
  const step = held(ask);
  model.script("agent", step.step, "Fine.");
  await user.asks("/quiet on");
  await user.asks("/goal Paint");
  await writeDuring(step, user, "How is it going?", "Paint");
  await user.hears("Which colour?");
  await user.hears("Fine.");
  expect(model.requests[1].text).toContain("it is no answer");
});

test("commands sent during a slow draft apply to the drafted goal", async () => {
  const { user, model } = await scene();
  clock.hurry();
  const draft = held(JSON.stringify({ outcome: "It is blue" }));
  model.script("draft", draft.step);
  await user.says("/goal draft Paint");
  await user.says("/goal gate add true");
  await user.says("/subgoal Dry too");
  await user.hears("Drafting the contract");
  draft.release();
  await user.hears("⊙ Goal set");
  await user.hears("Gate 1 added");
  await user.hears("Subgoal 1 added");
  await user.hears("✓ Goal achieved");
  expect(model.seen("agent")[0].last).toContain("Subgoal 1: Dry too");
});

test("the queue and the subgoals are edited in the words that people use", async () => {
  const { user, model } = await scene();
  model.always("agent", ask);
  await user.asks("/goal Paint\ntime: 1h\nbudget: 100k", "⛔");
  for (const name of ["Sand", "Varnish"]) await user.asks(`/goal next ${name}`, "Queued");
  await user.asks("/goal next remove 1", "Dropped from the queue: Sand");
  await user.asks("/goal next remove 7", "There is no queued goal 7");
  expect(await user.asks("/goal next list")).toBe("Next 1: Varnish");
  await user.asks("/subgoal Dry", "added");
  await user.asks("/subgoal remove 1 2", "Name one number");
  await user.asks("/subgoal delete 1", "Removed 1 subgoal");
  await user.asks("/goal extend 5m", "could be minutes or million tokens");
  await user.asks("/goal extend time by 5m", "1h 5m");
  await user.asks("/goal extend the budget to 1m", "/goal edit budget:");
  await user.asks("/goal Paint again", "1 queued goal will follow this one");
});

test("a wait on a process ends at its time too, and the receipt names what still runs", async () => {
  const { user, model } = await scene();
  const wait = (seen: Seen) => updateGoal("wait", { process: startedPidIn(seen), seconds: 0.1 });
  model.script("agent", shell(awaitFile("never"), { background: true }), wait);
  expect(await user.asks("/goal Serve", "✓ Goal achieved")).toContain("Still running in the background: process");
  expect(model.seen("agent")[2].last).toContain("is still running");
});

test("the agent gets a copy of a protected file that it has to restore", async () => {
  const { user, model, bot } = await scene("telegram", { files: { "tests/ü.txt": "original\r\n" } });
  const restore = ({ last }: Seen) => shell(`cp ${/^tests\/ü\.txt: (\S+)$/m.exec(last)?.[1]} tests/ü.txt`);
  model.script("agent", shell("rm tests/ü.txt"), "Gone.", restore);
  await user.asks("/goal Work\nprotect: tests/**", "✓ Goal achieved");
  expect(fileOf(bot, "tests/ü.txt")).toBe("original\r\n");
});
