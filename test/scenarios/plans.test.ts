import { expect, test } from "vitest";
import { approving, verdict } from "../support/fake-model.ts";
import { goalScene } from "../support/forge/scene.ts";
import { fileOf, shell, toolResults, updateGoal } from "../support/loop.ts";
import { cardWith } from "../support/phone.ts";
import { doingSteps, movePart, planOf, stepIn } from "../support/plan.ts";
import { held, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";

type RepoScene = Awaited<ReturnType<typeof goalScene>>;

/** Each commit of the pull request, oldest first, as its subject and its files. */
function commitsOf({ github }: RepoScene) {
  const range = `main..${github.headOf(github.pulls[0])}`;
  const log = github.git("log", "--reverse", "--format=%x00%s:", "--name-only", range);
  return log.split("\0").flatMap((commit) => commit.replace(/\s+/g, " ").trim() || []);
}
const parts = (count: number) => Array.from({ length: count }, (_, n) => `Move part ${n + 1}: part${n + 1}.txt`);

test("a plan is changed by a reply, buzzes only at its end, and ships one graded commit for each step", async () => {
  const context = await goalScene();
  const { user, model, github } = context;
  model.script("agent", planOf(3), planOf(2)).always("agent", doingSteps());
  expect(await user.asks("/plan Move all parts", "proposes 3 steps")).toContain("Check: grep -q moved part3.txt");
  const stale = { ...user.messages().at(-1) };
  await user.asks("Two will do", "proposes 2 steps");
  await user.chat.press("Start", { message: stale });
  await user.hears("That request is over");
  expect(await user.asks("/plan")).toContain("proposes 2 steps");

  await user.chat.press("Start");
  await user.hears("Plan accepted");
  const receipt = await user.hears("✓ Goal achieved");
  expect(receipt.text).toContain("2 steps done, each checked on its own: 2 proven.");
  expect(
    user
      .messages()
      .filter(({ loud }) => loud)
      .at(-2)?.text,
  ).toContain("Plan accepted");
  expect(user.cards().filter(({ deleted }) => !deleted)).toHaveLength(1);
  const judged = model.seen("judge").map(({ last }) => /Objective: (.*)/.exec(last)?.[1]);
  expect(judged).toEqual(["Move part 1", "Move part 2", "Move all parts"]);
  expect(model.seen("judge")[1].last).not.toContain("added part1.txt");

  await user.asks("/ship", "Opened a pull request");
  expect(commitsOf(context)).toEqual(parts(2));
  expect(github.git("log", "--format=%b", github.headOf(github.pulls[0])).match(/proven/gi)).toHaveLength(2);
});

test("when a step fails, the steps before it ship as a draft, and the rest follows later", SLOW, async () => {
  const context = await goalScene();
  const { user, model, github } = context;
  model.script("agent", planOf(4));
  model.always(
    "agent",
    doingSteps((step) => (step === 3 ? "echo half > part3.txt" : movePart(step))),
  );
  await user.asks("/plan Move all parts", "proposes 4 steps");
  expect(await user.asks("/ship")).toContain("No step of the plan is done yet");
  expect(await user.asks("Yes, go ahead!", "⏸")).toContain("It is at step 3 of 4: Move part 3\n/ship pushes the steps");
  expect(await user.asks("/diff")).toMatch(/part1.txt.*part3.txt/s);
  await user.asks("/ship", "Opened");
  expect(commitsOf(context)).toEqual(parts(2));
  expect(github.pulls[0]).toMatchObject({ draft: true, body: expect.stringContaining("2 of 4 steps done") });

  model.always("agent", doingSteps());
  await user.asks("/goal resume", "✓ Goal achieved");
  await user.asks("/ship", /pull request|already/);
  expect(commitsOf(context)).toEqual(parts(4));
  expect(github.pulls[0].draft).toBe(false);
});

test("a ten-step plan survives a kill at every step, and gives ten commits", SLOW, async () => {
  const context = await goalScene({ processes: 10 });
  const { user, model, restart } = context;
  const work = doingSteps();
  const approve = approving("Done.") as (seen) => unknown;
  // The kills fall in turn before a step's command, after it, and while the step is judged.
  const moments = ["before", "after", "judged"];
  const holds = Array.from({ length: 10 }, () => held("Too late."));
  const killed = new Set<number>();
  const orHold = (seen, moment: string, otherwise) => {
    const step = stepIn(seen);
    if (killed.has(step) || moments[step % 3] !== moment) return otherwise(seen);
    killed.add(step);
    return holds[step - 1].step();
  };
  model.script("agent", planOf(10));
  model.always("agent", (seen) => orHold(seen, seen.messages.at(-1)?.role === "tool" ? "after" : "before", work));
  model.always("judge", (seen) => orHold(seen, "judged", approve));
  await user.asks("/plan Move all parts", "proposes 10 steps");
  await user.says("/approve");
  for (const hold of holds) {
    await hold.asked();
    await restart();
  }
  expect((await user.hears("✓ Goal achieved")).text).toContain("10 steps done, each checked on its own: 10 proven.");
  await user.asks("/ship", "Opened a pull request");
  expect(commitsOf(context)).toEqual(parts(10));
});

test("the steps keep their commits on a moved base, and what the whole still lacks gets its own", SLOW, async () => {
  const context = await goalScene();
  const { user, model, bob } = context;
  model.script("agent", planOf(2), shell(movePart(1)), "Moved.", shell(movePart(2)), "Moved.");
  model.script("agent", shell("echo moved > README.md"), "Documented.");
  model.script("judge", approving("One."), approving("Two."), verdict("continue", "the README is missing"));
  await user.asks("/plan Move all parts, and say so in the README\ngate: test -e total.txt", "proposes 2 steps");
  expect(await user.asks("ok", "✓ Goal achieved")).toContain("Proven: ");
  bob.push({ "other.txt": "Bob's\n" });
  await user.asks("/ship", "Opened a pull request");
  expect(commitsOf(context)).toEqual([...parts(2), expect.stringMatching(/: README.md$/)]);

  await context.revise("echo again >> README.md");
  expect(commitsOf(context)).toHaveLength(4);
});

test("in a plain folder, steps share one budget, and the agent can only propose other steps", async () => {
  const { user, model, bot } = await scene("discord");
  model.script("agent", updateGoal("complete"), "Looked.", planOf(2), shell(movePart(1)), "Moved.");
  model.script("agent", planOf(2, 3), "Part 2 is gone.");
  await user.asks("/plan Move all parts\nturns: 4", "proposes 2 steps");
  expect(toolResults(model.requests[1])[0]).toContain("no steps yet");
  expect(await user.asks("/approve", "in place of those that are not done")).toContain("Step 2: Move part 3");
  await user.hears("4/4 turns used");
  await cardWith(user, "☐ Move part 2");

  model.always(
    "agent",
    doingSteps((step) => movePart(step + 1)),
  );
  await user.chat.press("Accept");
  const receipt = await user.hears("✓ Goal achieved");
  expect(receipt.text).toContain("3 steps done");
  expect([1, 2, 3, 4].map((part) => fileOf(bot, `part${part}.txt`))).toEqual([
    "moved\n",
    undefined,
    "moved\n",
    "moved\n",
  ]);
});

test("a declined plan asks what to change, and a goal without a plan takes no steps", async () => {
  const { user, model } = await scene();
  expect(await user.asks("/plan")).toContain("There is no plan here");
  model.script("agent", planOf(2));
  await user.asks("/plan Move all parts", "proposes 2 steps");
  expect(await user.asks("/deny")).toContain("What should be different?");
  await user.asks("/goal clear");
  model.script("agent", planOf(2));
  await user.asks("/goal Move all parts", "✓ Goal achieved");
  expect(model.seen("agent").at(-1)?.last).toContain("Only the user can start one that has, with /plan");
});

test("a step that breaks an earlier one is caught at the end, unless the plan has said so", async () => {
  const { user, model } = await scene();
  const steps = [1, 2, 3].map((n) => ({ title: `Move part ${n}`, check: `test -e part${n}.txt`, temporary: n === 2 }));
  model.script("agent", updateGoal("plan", { steps }));
  model.script("agent", shell(movePart(1)), "One.", shell(movePart(2)), "Two.");
  model.script("agent", shell(`rm part*; ${movePart(3)}`), "Three.", shell(movePart(1)), "Mended.");
  expect(await user.asks("/plan Move all parts", "proposes 3")).toContain("for this step only: test -e part2.txt");
  await user.asks("ok", "gate failed (exit 1): test -e part1.txt");
  const { text } = await user.hears("✓ Goal achieved");
  expect(text.match(/(?<=Gate test -e )\w+/g)).toEqual(["part1", "part3"]);
});

test("steering a plan loses no step, no check and no gate", SLOW, async () => {
  const { user, model, bot } = await scene();
  model.script("agent", planOf(1), planOf(3));
  model.always(
    "agent",
    doingSteps((step) => (step === 2 ? "touch half" : movePart(step))),
  );
  await user.asks("/plan Paint the door", "proposes 1 step");
  expect(await user.asks("/plan approve")).toContain("The plan waits for your answer");
  await user.asks("/goal edit Move all parts", "proposes 3 steps");
  await user.asks("ok", "⏸");
  expect(await user.asks("/undo 3")).toContain("part of a finished step");
  await user.asks("/undo 4");
  expect([fileOf(bot, "part1.txt"), fileOf(bot, "half")]).toEqual(["moved\n", undefined]);
  expect(await user.asks("/goal edit gate: test ! -e broken")).toMatch(/part2.txt.*broken/s);

  // The user's own file earns the step no proof.
  bot.write({ "part2.txt": "moved\n" });
  model.script(
    "agent",
    "Done.",
    updateGoal("edit", { gate: "test ! -e broken", replaces_gate: "grep -q moved part3.txt" }),
  );
  model.always("agent", "Stuck.");
  await user.asks("/plan resume", "Replace the gate");
  await user.hears("⏸");
  expect(await user.asks("/plan")).toContain("Move part 2 — unproven");
  expect(await user.asks("/approve", "✓ Goal achieved")).toContain("Gate test ! -e broken");
});
