import { expect, test } from "vitest";
import { GOAL, ownCheckoutScene, repoScene } from "../support/forge/scene.ts";
import { write } from "../support/loop.ts";
import { held, personIn, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const FIX = write("total.txt", "right\n");

test("ship: auto says when there is no repository, and a goal's own text cannot set it", async () => {
  const { user } = await scene();
  expect(await user.asks("/goal Tidy up\nship: auto", "Goal set")).toMatch(/only text\. Under \/project/);
  await user.hears("✓ Goal achieved");
  expect(await user.asks("/project Ship: Auto", "Saved")).toMatch(/Ship: auto.*has no repository in this folder/s);
  expect(await user.asks("/project ship: off", "Saved")).toMatch(/has no defaults.*only after \/ship/s);
});

test("with ship: auto, an edited goal and a queued one open their requests, and a later one waits", SLOW, async () => {
  const { user, model, github, branches, changedOn } = await repoScene();
  expect(await user.asks("/project ship: auto", "Saved")).not.toContain("⚠");
  expect(await user.asks("/verify 1\nship: auto")).toContain("ships nothing");
  const first = held(FIX);
  model.script("agent", first.step, "Done.");
  await user.asks(`/goal ${GOAL}`, "Ship: auto");
  await user.asks("/goal edit Fix the basket's total", /Goal edited.*Ship: auto/s);
  await user.asks("/goal next Write the news", "Write the news");
  await user.asks("/project ship: manual", "still ships itself");
  model.always("agent", ({ messages, text }) =>
    messages.at(-1)?.role === "tool" || !text.includes("Write the news") ? "Done." : write("NEWS.md", "New\n"),
  );
  first.release();
  await user.hears("Opened a pull request");
  await user.hears("Opened a pull request");
  expect(branches().map((branch) => changedOn(branch))).toEqual(["M total.txt", "A NEWS.md"]);

  model.script("agent", write("hours.txt", "9-5\n"), "Done.");
  await user.asks("/goal Write the hours", "✓ Goal achieved");
  await user.asks("/goal status", "Not shipped");
  expect(github.pulls).toHaveLength(2);
});

test("ship: auto reaches a task, and a schedule that was set before it", SLOW, async () => {
  const { user, model, platform, branches, changedOn } = await repoScene("discord", { kind: "group" });
  const threads = () => [...platform.chats.values()].filter(({ parent }) => parent).map((chat) => personIn(chat));
  await user.asks("/schedule every 7d Write the news", "Schedule 1 is set");
  await user.asks("/project ship: auto", "Saved");
  for (const [index, [command, step]] of [
    [`/task ${GOAL}`, FIX] as const,
    ["/schedule run 1", write("NEWS.md", "New\n")] as const,
  ].entries()) {
    model.script("agent", step, "Done.");
    await user.says(command);
    await (await until(() => threads()[index])).hears("Opened a pull request");
  }
  expect(branches().map((branch) => changedOn(branch))).toEqual(["M total.txt", "A NEWS.md"]);
});

test("goalpost run pushes only with --ship, and then once, whatever /project says", SLOW, async () => {
  const { user, model, bot, github, sh } = await ownCheckoutScene();
  await user.asks("/project ship: auto\ngate: sh test/check.sh", "Saved");
  await bot.stop();
  const run = (...flags: string[]) => {
    sh("git checkout -q .");
    bot.stdout = "";
    model.script("agent", FIX, "Done.");
    return bot.start(["run", ...flags, "Fix the total"]).exited;
  };
  expect([await run("--ship"), github.pulls.length]).toEqual([0, 1]);
  expect(bot.stdout.match(/.*pull request.*/g)).toEqual([expect.stringContaining("Opened a pull request")]);
  const requests = github.requests.length;
  expect([await run(), github.requests.length]).toEqual([0, requests]);
  expect(bot.stdout).toContain("sh test/check.sh");
  expect(bot.stdout).not.toContain("Ship: auto");
});
