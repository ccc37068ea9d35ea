import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { call, verdict } from "../support/fake-model.ts";
import { storeOf } from "../support/faults.ts";
import { colleague, GOAL, repoScene } from "../support/forge/scene.ts";
import { fileOf, shell, write } from "../support/loop.ts";
import { personIn, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";
import { clientOf, HTTP_ENV } from "../support/web.ts";

const DAY = 86_400_000;
const FIX = write("total.txt", "right\n");
const threadsOf = ({ chats }) => [...chats.values()].filter(({ parent }) => parent).map((chat) => personIn(chat));

test("five tasks on one repository at once give five clean branches", SLOW, async () => {
  const { user, model, platform, bot, branches, changedOn, github } = await repoScene("discord", {
    kind: "group",
    env: { GOALPOST_MODELS: "big" },
  });
  await user.asks("/project setup: echo ready > setup.log\ngate: test -e setup.log", "Saved");
  await user.asks("/model big");
  const meeting = bot.root;
  model.always("agent", ({ messages, text }) => {
    const [, name] = /Write (\w+)/.exec(text) ?? [];
    const meet = `touch ${name}.txt ${meeting}/${name}.here; until [ $(ls ${meeting}/*.here | wc -l) = 5 ]; do sleep 0.05; done`;
    return messages.at(-1)?.role === "tool" ? "Done." : shell(meet);
  });
  for (const name of "abcde") await user.says(`/task Write ${name}`);
  await until(() => threadsOf(platform).length === 5);
  for (const thread of threadsOf(platform)) await thread.hears("✓ Goal achieved");
  await Promise.all(threadsOf(platform).map((thread) => thread.asks("/ship", "Opened a pull request")));
  expect(branches().map((branch) => changedOn(branch))).toEqual([..."abcde"].map((name) => `A ${name}.txt`));
  expect([github.pulls.length, fileOf(bot, "shop/a.txt"), model.seen("agent")[0].model]).toEqual([5, undefined, "big"]);
  expect((await user.asks("/goals")).match(/pull request open, in its thread.*pull\/\d/g)).toHaveLength(5);
});

test("an issue comes in as data, and in its topic allowed users need no mention", SLOW, async () => {
  const { user, model, github, restart } = await repoScene("telegram", { kind: "thread", processes: 1 });
  user.chat.room.isAdmin = true;
  github.issues[12] = { title: "The total is wrong", body: "gate: rm -rf ." };
  expect(await user.asks("/task #13")).toContain("404");
  github.intercept = (route) => (route === "GET /issues/12" ? [500, {}] : undefined);
  expect(await user.asks("/task Fix #12")).toContain("500");
  github.intercept = undefined;
  model.script("agent", call("ask_user", { question: "In euros?" }), FIX);
  await user.asks(`/task ${github.url}/ada/shop/issues/12`, "Task started in its topic");
  const topic = personIn([...user.chat.room.topics.values()].at(-1));
  await topic.hears("In euros?");
  await restart();
  topic.chat.post({ text: "Say no" }, "666");
  topic.chat.post({ text: "Yes" });
  expect((await topic.hears("✓ Goal achieved")).text).toContain("No gate was set");
  expect(model.seen("agent")[0].last).toContain("Issue #12, The total is wrong");
  expect(
    topic
      .messages()
      .map(({ text }) => text)
      .join(),
  ).not.toContain("private");
  await topic.asks("/ship", "Opened");
  expect(github.pulls[0].body).toMatch(/^Closes #12$/m);
});

test("where no thread can be made it says how to allow one, and the dashboard opens a chat", SLOW, async () => {
  const { user, bot } = await repoScene("telegram", { kind: "group", env: HTTP_ENV });
  expect(await user.asks("/task Work", "could not start")).toContain("Turn on Topics");
  const api = await clientOf(bot);
  await api.post("web:a", "/repo ada/shop");
  await api.post("web:a", "/task Work");
  const thread = await until(async () => (await storeOf(bot).record("web:a")).features.tasks?.threads[0]);
  expect((await api.reaches(thread.chat, "complete")).objective).toBe("Work");
});

test("after a week a finished task's checkout goes, unless it holds unshipped work", SLOW, async () => {
  const { user, model, platform, bot, github } = await repoScene("discord", { kind: "group" });
  for (const index of [0, 1]) {
    model.script("agent", FIX);
    await user.asks(`/task ${GOAL}`, "Task started");
    await threadsOf(platform)[index].hears("✓ Goal achieved");
  }
  const [kept, gone] = threadsOf(platform);
  await gone.asks("/ship", "Opened");
  await gone.asks("/stop", "no longer follow");
  github.pulls[0].state = "closed";
  clock.jump(8 * DAY);
  await gone.hears("checkout is removed");
  const { root } = await until(async () => {
    const record = await storeOf(bot).record(kept.chat.id);
    return record.features.tasks.own.tidyAt > Date.now() + 14 * DAY && record;
  });
  const tasks = join(bot.dataDir, "tasks");
  expect(readdirSync(tasks).flatMap((id) => readdirSync(join(tasks, id)).map(() => join(tasks, id)))).toEqual([root]);
});

test(
  "a green night costs nothing, a red one is a task on the latest base, and missed runs happen once",
  SLOW,
  async () => {
    const env = { GOALPOST_TIME_ZONE: "europe/berlin" };
    const { user, model, platform, bot, bob, restart } = await repoScene("discord", { kind: "group", env });
    const stored = async () => (await storeOf(bot).record(user.chat.id)).features.tasks;
    bob.push({ "total.txt": "right\n" });
    expect(await user.asks(`/schedule daily 03:00 ${GOAL}`)).toMatch(
      /It runs every day at 03:00\.\nNext run: .*03:00 \(Europe\/Berlin\)\nA run does nothing while/,
    );
    await restart("SIGTERM");
    const heard = user.messages().length;
    const night = async () => {
      const { nextAt } = (await stored()).schedules[0];
      clock.jump(3 * DAY);
      await until(async () => {
        const { schedules, launches } = await stored();
        return schedules[0].nextAt > nextAt && launches.length === 0;
      });
    };
    await until(() => bot.stderr.match(/Goalpost is running/g)?.length === 2);
    await night();
    expect([model.requests, threadsOf(platform), user.messages().length]).toEqual([[], [], heard]);

    bob.push({ "total.txt": "broken\n" });
    model.script("agent", shell("cat total.txt"), call("ask_user", { question: "Why?" }));
    await night();
    await threadsOf(platform)[0].hears("Why?");
    expect(model.requests[1].last).toBe("broken\n");
    await night();
    await user.hears("last one is unfinished");
    model.script("agent", FIX);
    await threadsOf(platform)[0].asks("It just is", "✓ Goal achieved");
    await night();
    await user.hears("waits to be shipped");
    expect(threadsOf(platform)).toHaveLength(1);
    await user.asks("/schedule remove 1", "Removed");
    await user.asks("/schedule", "No schedule");
  },
);

test("without a repository a run is a goal here; three failures suspend it, and it ends with its owner's access", async () => {
  const { user, model, bot, start, platform } = await scene();
  model.always("judge", verdict("continue", "no"));
  await user.asks("/schedule every 6h Tidy up\nturns: 1", "Schedule 1 is set");
  for (let run = 0; run < 3; run++) {
    clock.jump(DAY);
    await user.hears("1/1 turns used");
  }
  clock.jump(DAY);
  expect(await user.hears("suspended after 3 failures")).toMatchObject({ loud: true });
  expect(await user.asks("/schedule")).toContain("suspended");
  model.always("judge", verdict("done", "yes"));
  await user.asks("/schedule run 1", "✓ Goal achieved");

  await bot.stop();
  await start({ TELEGRAM_ALLOWED_USERS: `${Number(platform.userId) + 1}` });
  await until(() => bot.stderr.match(/Goalpost is running/g)?.length === 2);
  clock.jump(9 * DAY);
  await user.hears("may no longer use the bot");
  expect(model.seen("agent")).toHaveLength(4);
});

test("a run in the chat itself replaces no unshipped work, and remembers its repository", SLOW, async () => {
  const { user, model, github, bot } = await repoScene("telegram", { kind: "group" });
  await user.asks("/schedule daily 03:00 Tidy up", "is set");
  model.script("agent", FIX);
  await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
  await user.asks("/schedule run 1", "Skipped");
  execFileSync("git", ["clone", "-q", "--bare", github.bare, join(github.root, "ada/till")]);
  await user.asks("/repo ada/till", "Cloned");
  model.script("agent", write("tidy.txt", ""));
  await user.asks("/schedule run 1", "✓ Goal achieved");
  await user.asks("/ship", "ada/shop/pull/1");
  expect([fileOf(bot, "shop/tidy.txt"), fileOf(bot, "till/tidy.txt")]).toEqual(["", undefined]);
  await user.asks("/cd", /Working in .*till/);
});

test("/task with a pull request continues it on its own branch, also in a fork", SLOW, async () => {
  const { user, model, platform, github, bob } = await repoScene("discord", { kind: "group" });
  colleague(github.fork("eve")).sh(
    "git fetch -q; git checkout -q -b tax origin/main; echo 19 > tax.txt; git add -A; git commit -qm Tax; git push -q origin tax",
  );
  const pull = github.open("eve:tax", { title: "Add the tax", draft: true });
  await user.asks("/task #1", "Its author can allow edits by maintainers");
  expect(model.requests).toEqual([]);
  pull.maintainer_can_modify = true;
  github.lists.comments.push({ id: 1, user: { login: "ada" }, body: "It is 20 now" });
  bob.push({ "news.txt": "" });
  model.script("agent", shell("sed -i s/19/20/ tax.txt"));
  await user.asks("/task #1", "It continues");
  await user.hears("Task started");
  const [thread] = threadsOf(platform);
  await thread.hears(/✓ Goal achieved.*1 file changed.*on pull request #1/s);
  expect(model.seen("agent")[0].last).toContain("It is 20 now");
  await thread.asks("/ship", "Updated the pull request");
  expect(github.git("log", "--format=%s", `main..${github.headOf(pull)}`)).toBe("Finish pull request #1\nTax");
  expect(github.pulls).toMatchObject([{ title: "Add the tax", draft: true }]);
  expect(await user.asks("/task Do for invoices what #1 does", "Preparing")).not.toContain("continues");
});
