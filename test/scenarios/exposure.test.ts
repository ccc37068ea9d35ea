import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, verdict } from "../support/fake-model.ts";
import { fileIn, shell, storeOf } from "../support/faults.ts";
import { scene } from "../support/scene.ts";
import { works } from "../workspace/setup.ts";

const bubblewrap = await works("bubblewrap");

test.each(["telegram", "discord"] as const)("on %s, secrets stay in and model text pings nobody", async (name) => {
  const env = { GOALPOST_LOG_LEVEL: "debug", DEPLOY_TOKEN: "someone-elses-secret" };
  const { user, model, bot, platform } = await scene(name, { kind: "group", env });
  const secrets = [model.options.key, bot.env[`${name.toUpperCase()}_BOT_TOKEN`]];
  const both = secrets.join(" and ");
  bot.write({ "leak.txt": both });
  model.script(
    "agent",
    { error: { status: 500, message: `Failed for ${both}` } },
    { calls: [...shell("env > tool.env; cat leak.txt").calls, ...call("read_file", { path: "leak.txt" }).calls] },
    "Looked.",
    "Looked again.",
    `They are ${both}. Hello @everyone, @here, @some_person, <@800000000000000001> and <@&600000000000000001>`,
  );
  model.script("judge", verdict("done", `It found ${both}`));
  await user.says("/goal Look around\ngate: env > gate.env; cat leak.txt; test -e seen || ! touch seen");
  await user.hears("✓ Goal achieved: It found [secret] and [secret]");
  const logs = await storeOf(bot).rows();
  await user.asks(`Are they ${both}?`, "They are [secret] and [secret]");

  const environments = [fileIn(bot, "tool.env"), fileIn(bot, "gate.env")];
  expect(environments).toEqual([expect.stringContaining("PATH="), expect.stringContaining("PATH=")]);
  expect(environments.join()).not.toContain(env.DEPLOY_TOKEN);
  expect(model.requests[2].last).toContain("[secret] and [secret]");
  expect(bot.stderr).toContain("Failed for [secret] and [secret]");
  const seen = [environments, model.requests.map(({ raw }) => raw), user.chat.messages, logs, bot.output];
  for (const secret of secrets) expect(JSON.stringify(seen)).not.toContain(secret);
  // The one ping is Goalpost's own, at the goal's end.
  expect(platform.pings).toEqual(name === "discord" ? [`<@800000000000000001>`] : []);
});

test("without the sandbox, the start log says so", async () => {
  const { bot } = await scene();
  expect(bot.stderr).toContain("Commands run unconfined");
});

test.skipIf(!bubblewrap)("in the sandbox, tools and gates can work, and reach nothing of the bot's", async () => {
  const { user, model, bot, start } = await scene("telegram", { processes: 2 });
  await bot.stop();
  const settings = join(bot.workspace, ".env");
  writeFileSync(settings, "GOALPOST_MAX_TURNS=7 # marzipan\n");
  writeFileSync(join(bot.root, "home", ".netrc"), "marzipan");
  await start({ GOALPOST_SANDBOX: "bubblewrap", GOALPOST_SANDBOX_READABLE: bot.root });
  bot.write({
    "look.sh": `exec > "$1" 2>/dev/null
      grep -l marzipan .env ~/.netrc
      ls ${bot.dataDir}/goalpost.db
      grep -l 'dist/mai[n].js' /proc/[0-9]*/cmdline
      touch ${bot.root}/outside && echo wrote outside
      touch "$GOALPOST_SCRATCHPAD/note" /tmp/note && echo works`,
  });
  const commit = "git init -q && git add look.sh && git -c user.name=Bot commit -qm first && echo committed";
  model.script("agent", shell("sh look.sh tool.txt", commit));
  await user.asks("/goal Look around\ngate: sh look.sh gate.txt", "7-turn budget");
  await user.hears("✓ Goal achieved");

  expect([fileIn(bot, "tool.txt"), fileIn(bot, "gate.txt")]).toEqual(["works\n", "works\n"]);
  expect(model.seen("agent")[1].last).toBe("committed\n");
  expect(existsSync(join(bot.root, "outside"))).toBe(false);
  expect(await user.asks("/goal show", "Objective")).not.toContain("unconfined");
});
