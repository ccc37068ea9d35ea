import { chmodSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fakeAgent } from "../support/acp/settings.ts";
import { Bot } from "../support/bot.ts";
import { call, FakeModel } from "../support/fake-model.ts";
import { storeOf } from "../support/faults.ts";
import { shell } from "../support/loop.ts";
import { cardWith } from "../support/phone.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const agent = fakeAgent();
const withModel = (model: FakeModel) => ({
  ...agent(model),
  ...model.env,
  GOALPOST_AGENT: undefined,
  GOALPOST_AGENTS: "acp",
});

test("its calls and plan reach the card and the judge as its own report, and no key of Goalpost's reaches it", async () => {
  const { user, model, bot } = await scene("discord", {
    agent: fakeAgent("plain"),
    env: { OPENAI_API_KEY: "sk-goalposts-own" },
  });
  model.script("agent", call("plan", { entries: [{ content: "Sand the door", status: "pending", priority: "high" }] }));
  model.script("agent", shell("env; exit 3"), ({ last }) => `The key is ${/FAKE_MODEL_KEY=.*/.exec(last)}`);
  await user.says("/goal Paint");
  expect((await user.hears("The key is")).text).toContain("[secret]");
  expect((await user.hears("✓ Goal achieved")).text).toContain("tokens (estimated)");
  await cardWith(user, "☐ Sand the door");
  expect(model.seen("judge")[0].last).toContain("→ by the agent's own report exit code unknown");
  for (const secret of ["sk-goalposts-own", bot.env.DISCORD_BOT_TOKEN])
    expect(model.seen("agent")[2].last).not.toContain(secret);
  expect(await user.asks("/goal Paint\ncost: $1")).toContain("reports no cost");
});

test("/agent switches a chat back and forth, and each agent learns what the other was told", async () => {
  const { user, model } = await scene("telegram", { agent: withModel });
  model.always("agent", (seen) => `I am ${seen.model}.`);
  await user.asks("I like tea", "I am fake-model.");
  expect(await user.asks("/agent")).toMatch(/builtin — in use\n2. acp/);
  expect(await user.asks("/agent codex")).toContain("Pick from: builtin, acp");
  await user.asks("/agent ACP", "uses acp now");
  await user.asks("I like cake", "I am fake-agent.");
  expect(model.requests.at(-1)?.text).toContain("User: I like tea");
  expect(await user.asks("/model")).toContain("picks its own model");
  await user.asks("/agent builtin");
  await user.asks("I like jam", "I am fake-model.");
  expect(model.requests.at(-1)?.text).toContain("I like cake");
  await user.asks("/agent acp");
  await user.asks("And?", "I am fake-agent.");
  expect(model.requests.at(-1)?.last).toMatch(/^\[Earlier[^\n]*\nUser: I like jam/);
  await user.asks("/new");
  await user.asks("Hello", "I am fake-agent.");
  expect(model.requests.at(-1)?.text).not.toContain("I like");
});

test("a lost conversation starts afresh with a notice, the contract and the plan", async () => {
  const { user, model, bot } = await scene("telegram", { agent });
  model.script(
    "agent",
    shell("echo '- [ ] Second coat' > $GOALPOST_SCRATCHPAD/PLAN.md"),
    call("ask_user", { question: "Colour?" }),
  );
  await user.asks("/goal Paint the shed", "Colour?");
  rmSync(join(bot.dataDir, "agents"), { recursive: true });
  await user.asks("Red", "has lost this conversation");
  await user.hears("✓ Goal achieved");
  expect(model.seen("agent")[2].last).toMatch(/Objective: Paint the shed.*Second coat.*Red$/s);
});

test.each([
  ["no-such-agent --acp", /exited with code 127.*no-such-agent: (command )?not found/s],
  ["echo Usage: agent FILE; echo Bad flag >&2; exit 2", /exited with code 2.*Usage: agent FILE.*Bad flag/s],
  ["echo Welcome; sleep 600", /did not answer in the Agent Client Protocol within 2 s.*Welcome/s],
])("the agent %j pauses the goal with its output", async (command, message) => {
  const env = { GOALPOST_AGENT_COMMAND: command, GOALPOST_AGENT_SILENCE_SECONDS: "2" };
  const { user } = await scene("telegram", { agent, env });
  expect(await user.asks("/goal Work", "⏸")).toMatch(message);
});

test("an agent that dies or falls silent midway pauses the goal, which can be resumed", SLOW, async () => {
  const { user, model } = await scene("telegram", { agent, env: { GOALPOST_AGENT_SILENCE_SECONDS: "5" } });
  model.script("agent", shell("echo Out of memory > /proc/$PPID/fd/2; kill -9 $PPID"), { hang: true });
  expect(await user.asks("/goal Work", "⏸")).toMatch(/(was killed|exited with code 137).*Out of memory/s);
  await user.asks("/goal resume", "said nothing for 5 s");
  await user.asks("/goal resume", "✓ Goal achieved");
});

test("no login blocks the goal with the command to run, and a usage limit parks it until it resets", async () => {
  const { user, model, bot, start } = await scene("telegram", { agent: fakeAgent("signed-out") });
  expect(await user.asks("/goal Work", "⛔")).toContain("goalpost login acp");
  await bot.stop();
  await start({ FAKE_QUIRKS: "" });
  model.script("agent", "On it.", {
    error: { status: 429, message: "You've hit your usage limit. Try again in 3 hours." },
  });
  model.script("judge", { text: '{"verdict": "continue", "reason": "more"}' });
  await user.asks("Signed in", "⏳ Goal waiting");
  const { goal } = await storeOf(bot).record(user.chat.id);
  expect(goal.wait.until - goal.updatedAt).toBe(3 * 3_600_000);
});

test("agents have a limit of their own, and one that waits for it holds no slot", SLOW, async () => {
  const env = { GOALPOST_AGENT_CONCURRENCY: "1", GOALPOST_CONCURRENCY: "1", GOALPOST_WORKSPACE: undefined };
  const { user, model, join: openChat } = await scene("telegram", { agent, env });
  const [second, third] = [openChat("group"), openChat("group")];
  model.script("agent", shell("git push"), "First.", "Second.");
  await user.asks("Push", "Approval needed");
  for (const other of [second, third]) {
    await other.asks("/goal Work");
    await until(async () => (await other.asks("/goal status")).includes("waiting for another"));
  }
  await third.asks("/stop", "⏹");
  await user.asks("/deny", "First.");
  await second.hears("✓ Goal achieved");
  expect(model.seen("agent")).toHaveLength(3);
});

test("a turn ends at the limit of tool calls", SLOW, async () => {
  const { user, model } = await scene("telegram", { agent });
  model.always("agent", ({ messages }) => shell(`echo ${messages.length}`));
  await user.asks("Count", "I stopped after 60 steps");
  expect(model.requests).toHaveLength(60);
});

test("run --agent, doctor and login need no model", SLOW, async () => {
  const model = await FakeModel.start();
  const bot = new Bot({ ...agent(model), GOALPOST_AGENT: undefined, TELEGRAM_ALLOWED_USERS: "1,2" });
  onTestFinished(async () => void (await Promise.all([bot.close(), model.close()])));
  model.script("agent", shell("touch done"), "Done.", call("ping"));
  expect(await bot.start(["run", "--agent", "acp", "-m", "Work", "--gate", "test -e done"]).exited).toBe(0);
  expect(bot.stderr).toContain("all would share one login");
  expect(
    await bot.start(["doctor"], { GOALPOST_AGENT: "acp", GOALPOST_AGENTS: "codex", PATH: "/usr/bin:/bin" }).exited,
  ).toBe(1);
  expect(bot.stdout).toMatch(
    /✓ acp .*called one of Goalpost's tools.*\n✗ codex .*npm install -g @agentclientprotocol\/codex-acp/,
  );

  bot.write({ "codex-acp": '#!/bin/sh\necho "$* $TELEGRAM_BOT_TOKEN" > "$CODEX_HOME/login"' });
  chmodSync(join(bot.workspace, "codex-acp"), 0o755);
  expect(await bot.start(["login", "codex"], { PATH: bot.workspace, TELEGRAM_BOT_TOKEN: "1:secret" }).exited).toBe(0);
  expect(readFileSync(join(bot.dataDir, "agents/codex/login"), "utf8")).toBe("cli login --device-auth \n");
});
