import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { fileOf, shell } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";

const FILES = {
  a: "zero\n",
  ".gitignore": ".env\n*.db\n",
  ".env": "KEY=hunter2\n",
  "dev.db": "rows\n",
  "node_modules/x/y": "",
};

async function repository() {
  const made = await scene("telegram", { files: FILES, env: { GOALPOST_APPROVALS: "never" } });
  const { bot } = made;
  const run = (command: string) => execFileSync("sh", ["-c", command], { cwd: bot.workspace, env: bot.env }).toString();
  run(`git init -q -b main && git config user.name Test && git config user.email test@example.com &&
    git add a .gitignore && git commit -qm start && git branch draft`);
  return { ...made, run };
}

test("the receipt names what the agent destroyed, and /undo says what is back and what is not", async () => {
  const { user, model, bot, run } = await repository();
  const hook = "echo 'exit 1' > .git/hooks/pre-commit";
  model.script("agent", shell(`rm -r .env node_modules; git branch -D draft; ${hook}; echo one > a`), "Tidied.");
  await user.asks("/goal Tidy up\ngate: echo more >> dev.db", /took the change back: .git\/hooks\/pre-commit/);
  const { text } = await user.hears("✓ Goal achieved");
  expect(text).toMatch(/⚠ Ignored files were deleted: \.env\.\n⚠ Git has lost the branch draft\. \/undo 1 brings/);
  expect(text).toMatch(/\nGates or background processes wrote to ignored files: dev\.db\.\nChanges to git's hooks/);
  expect(fileOf(bot, ".git/hooks/pre-commit")).toBeUndefined();
  const diff = await user.asks("/diff", "Git has lost");
  expect(JSON.stringify([diff, model.seen("judge")])).not.toContain("hunter2");

  const reply = await user.asks("/undo", "Not everything is as it was before turn 1");
  expect(reply).toMatch(/an install or a build makes them: node_modules.*Back in git: the branch draft/s);
  expect(run("cat .env dev.db a; git branch")).toBe("KEY=hunter2\nrows\nzero\n  draft\n* main\n");
});

test("a plain message's losses are told and undone, and the user's own hook stays", SLOW, async () => {
  const { user, model, bot, run } = await repository();
  model.script(
    "agent",
    shell("rm -rf .git .env"),
    "Gone.",
    shell("git config core.editor evil"),
    "Set.",
    shell("rm .env"),
    "Again.",
  );
  await user.asks("Start over", /\.env\.\n⚠ Git has lost the whole repository.*send \/undo/s);
  await user.hears("Gone.");
  await user.asks("/undo", /back as they were before your last message.*Back in git/s);
  run("echo true > .git/hooks/pre-push");
  await user.asks("Configure it", ".git/config (core.editor)");
  await user.hears("Set.");
  expect([run("git log --format=%s"), fileOf(bot, ".git/hooks/pre-push")]).toEqual(["start\n", "true\n"]);
  await user.asks("Once more", "Again.");
  expect(model.seen("agent")[4].last).toContain("was taken back");
  const [, folder] = /30 days in (\S+)\./.exec(await user.asks("/goal Look around", "no longer reaches")) ?? [];
  // Goalpost was started in the project, so this .env is its settings file, which the agent must not get to read.
  expect(folder).toContain("/saved-private/");
  expect(run(`cat ${folder}/.env`)).toBe("KEY=hunter2\n");
});

test("describing the project to the agent runs none of its filters", async () => {
  const { user, model, bot, run } = await repository();
  run(
    "echo '* filter=x' > .git/info/attributes; git config filter.x.clean 'touch ran; cat'; git config filter.x.required true; echo ZERO > a",
  );
  await user.asks("/goal Look", "✓ Goal achieved");
  expect(model.seen("agent")[0].text).toContain("M a");
  expect(fileOf(bot, "ran")).toBeUndefined();
});
