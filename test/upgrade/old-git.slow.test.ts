import { expect, test } from "vitest";
import { Bot } from "../support/bot.ts";
import { oldGit } from "../support/forge/old-git.ts";
import { write } from "../support/loop.ts";
import { sceneFrom } from "./fixtures.ts";

const REFUSAL = /need git 2\.38 or later, and this is 2\.34\.1.*Ubuntu 22\.04.*ppa:git-core\/ppa/;

test("with too old a git, a followed request waits and says so once, and loses no comment", async () => {
  const { people, bot, platform, model, github } = await sceneFrom("format-1-followed");
  const { user } = people;
  const git = oldGit();
  const start = () => bot.start(["start"], git.env) && platform.connected();
  github.say(2, "ada", "Add the tax");
  await start();
  expect((await user.hears(REFUSAL)).text).toContain(`${github.url}/ada/shop/pull/2`);
  await bot.stop();
  await start();
  for (const command of ["/repo", "/repo ada/shop", "/task Tidy up", "/schedule every 7d Tidy", "/verify 2", "/ship"])
    expect(await user.asks(command), command).toMatch(REFUSAL);
  expect(user.messages().filter(({ text }) => text.includes("Following waits"))).toHaveLength(1);
  expect(model.requests).toEqual([]);

  model.script("agent", write("total.txt", "right, in euros, with tax\n"));
  git.upgrade();
  await user.hears("following goes on");
  await user.hears("Updated the pull request");
  expect(model.seen("agent")[0].last).toContain("Add the tax");
});

test("with too old a git, a goal in a stored repository waits for /goal resume, and run --ship and doctor say why", async () => {
  const { people, bot, platform, model, github } = await sceneFrom("format-1-reopened");
  const { user } = people;
  const git = oldGit();
  // The turn that was under way is finished, and its work is kept.
  model.script("agent", write("total.txt", "right, in euros\n"));
  bot.start(["start"], git.env);
  await platform.connected();
  await user.hears(new RegExp(`⏸.*${REFUSAL.source}`));
  const asked = model.requests.length;
  await user.asks("/goal resume", new RegExp(`⏸.*${REFUSAL.source}`));

  const command = new Bot({ ...bot.env, ...git.env, GOALPOST_WORKSPACE: undefined });
  Object.assign(command, { workspace: `${bot.workspace}/shop` });
  expect([await command.start(["run", "--ship", "Tidy up"]).exited, command.stderr]).toEqual([
    2,
    expect.stringMatching(REFUSAL),
  ]);
  expect(model.requests).toHaveLength(asked);
  await command.start(["doctor"]).exited;
  await command.close();
  expect(command.stdout).toMatch(new RegExp(`! Git .*${REFUSAL.source}`));

  git.upgrade();
  await user.asks("/goal resume", "Updated the pull request");
  expect(github.git("show", `${github.pulls.at(-1).branch}:total.txt`)).toBe("right, in euros");
});
