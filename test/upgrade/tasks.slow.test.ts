import { expect, test } from "vitest";
import { fileOf, write } from "../support/loop.ts";
import { personIn } from "../support/scene.ts";
import { until } from "../support/until.ts";
import { sceneFrom } from "./fixtures.ts";

const HOUR_MS = 3_600_000;

/** One task was in its first turn, a second had only its topic, and a third had not begun. */
test("a running task finishes in its own checkout, and those that had not started start once", async () => {
  const { people, model, bot, github, start } = await sceneFrom("format-1-tasks", { env: { GOALPOST_MODELS: "big" } });
  const { parent, task, launching } = people;
  model.always("agent", ({ messages, text }) => {
    const [, name] = /Write the (news|hours)/.exec(text) ?? [];
    return name && messages.at(-1)?.role !== "tool" ? write(`${name}.txt`, "Sunday\n") : "Done.";
  });
  const { topics } = parent.chat.room;
  const known = topics.size;
  await start();

  expect((await task.hears("✓ Goal achieved")).text).toMatch(/1 file changed .*modified total\.txt/);
  expect((await launching.hears("✓ Goal achieved")).text).toContain("added news.txt");
  const third = personIn(await until(() => [...topics.values()][known]));
  expect((await third.hears("✓ Goal achieved")).text).toContain("added hours.txt");
  expect(new Set(model.seen("agent").map((request) => request.model))).toEqual(new Set(["big"]));
  expect([topics.size, fileOf(bot, "shop/total.txt")]).toEqual([known + 1, "wrong\n"]);

  await task.asks("/project", "Protect: test/**");
  await task.asks("/ship", "Opened a pull request");
  expect(github.git("show", `${github.pulls[0].branch}:total.txt`)).toBe("right");
  const listed = await parent.asks("/goals", "in its topic");
  for (const line of ["Write the hours — complete", "Write the news — complete", /Fix the total — .*pull\/1/])
    expect(listed).toMatch(line);
});

test("schedules and the project's defaults are listed, and nothing runs early", async () => {
  const { people, model, start } = await sceneFrom("format-1-schedules");
  await start();
  await people.complete.asks(
    "/schedule",
    /1\. daily 03:00 Check the links — suspended\n2\. every 6h Report the stock — next on/,
  );
  await people.complete.asks("/project", /Set-up: true.*Gate: test -s report\.txt.*Protect: stock\.txt/s);
  await people.unfinished.asks("/schedule run 1", "Its last run is unfinished");
  expect(model.requests).toEqual([]);
});

test("a schedule that is due runs with the project's defaults, unless its last run is unfinished", async () => {
  const { people, model, start } = await sceneFrom("format-1-schedules", { ageMs: 7 * HOUR_MS });
  const { complete, unfinished } = people;
  model.script("agent", write("report.txt", "2 left\n"));
  await start();
  await complete.hears("It was started by a schedule");
  expect((await complete.hears("✓ Goal achieved")).text).toMatch(/test -s report\.txt.*modified report\.txt/s);

  await unfinished.hears("Skipped a scheduled run, since the last one is unfinished: Publish the post");
  await unfinished.asks("Call it Spring", "✓ Goal achieved");
});
