import { execFileSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  readFileSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Bot } from "../support/bot.ts";
import { FakeModel } from "../support/fake-model.ts";
import { goalScene, repoScene } from "../support/forge/scene.ts";
import { fileOf, isRunning, shell, write } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";
import { COMMIT } from "../workspace/project.ts";
import { temporaryFolder } from "../workspace/setup.ts";

const FOUND = "I found this project's checks";
const DONE = /✓ Goal achieved|⏸|⛔/;
const testOf = (name: string, claim: string) =>
  `require("node:test")("${name}", () => require("node:assert").ok(${claim}));\n`;
const manifest = (...tools: string[]) =>
  JSON.stringify({
    scripts: { test: "mocha" },
    devDependencies: Object.fromEntries(tools.map((name) => [name, `file:vendor/${name}`])),
  });

/** Its test runner is a dependency, which npm installs without a registry. Nothing ignores `node_modules`. */
const SHOP = {
  ".npmrc": "audit=false\nupdate-notifier=false\noffline=true\ninstall-links=true\n",
  "package.json": manifest("mocha"),
  "vendor/mocha/package.json": '{ "name": "mocha", "version": "1.0.0", "bin": "run.sh" }',
  "vendor/mocha/run.sh": "#!/bin/sh\nexec node --test spec/*.js\n",
  "total.js": "module.exports = 1;\n",
  "spec/total.js": testOf("there is a total", 'require("../total.js")'),
};
const FIX = `echo 'module.exports = 2;' > total.js; echo '${testOf("it is 2", 'require("../total.js") === 2')}' > spec/two.js`;

/** A check that notes each run in `log`, and waits while the file `hold` is there. */
function watched() {
  const folder = temporaryFolder();
  const [log, hold] = [join(folder, "log"), join(folder, "hold")];
  const files = {
    Makefile: ".PHONY: test\ntest:\n\tnode run-tests.js\n",
    "run-tests.js": `const fs = require("fs");
fs.appendFileSync("${log}", process.pid + "\\n");
setInterval(() => fs.existsSync("${hold}") || process.exit(+fs.existsSync("bug")), 10);`,
  };
  const runs = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n").map(Number) : []);
  return { files, runs, hold: () => writeFileSync(hold, ""), release: () => rmSync(hold) };
}

test("a one-line goal is held to the base's checks, until the user replaces or drops them", async () => {
  const { user, model } = await scene("telegram", { files: watched().files });
  model.script("agent", shell("touch bug; echo 'Run `make other`' > AGENTS.md"), "Done.", shell("rm bug"), "Mended.");
  await user.says("/goal Add a note");
  const found = await user.hears(FOUND);
  expect(found.text).toMatch(/✓ make test · \ds\nTo use others/);
  await user.hears("gate failed (exit 2): make test");
  expect((await user.hears(DONE)).text).toContain("Gate make test: exit 0");
  expect(await user.asks("/project")).toContain("for every goal without a gate:\n✓ make test");

  expect(await user.asks("/goal Again\ngate: true", DONE)).not.toContain("make test");
  expect(await user.asks("/project clear")).toContain("until /project checks on");
  expect(await user.asks("/goal And again", DONE)).not.toContain("Gate");
  expect(user.messages().filter(({ text }) => text.includes(FOUND))).toHaveLength(1);
});

test("after /repo, one sentence is installed and proven, also once the base has moved", SLOW, async () => {
  const { user, bob, goal, changesOf, sh } = await goalScene();
  expect(user.messages()).toHaveLength(1);
  bob.push({ ...SHOP, "spec/old.js": testOf("an old fault", "false") });
  const found = await user.asks("/repo", FOUND);
  expect(found).toMatch(
    /✓ Install: npm install --no-package-lock · \ds\n⚠ npm test · \ds · 2 tests. Already 1 test fails/,
  );
  expect(sh("ls")).not.toContain("node_modules");

  expect((await goal("Make the total 2", FIX)).text).toMatch(/Proven[\s\S]*an old fault/);
  await user.asks("/ship", "Opened a pull request");
  expect(changesOf(1)).toBe("A spec/two.js\nM total.js");

  // Someone mends the old fault, with a new dependency. From then on it is no longer excused.
  bob.push({
    "package.json": manifest("mocha", "yes"),
    "vendor/yes/package.json": '{ "name": "yes", "version": "1.0.0" }',
    "vendor/yes/index.js": "module.exports = true;",
    "spec/old.js": testOf("an old fault", 'require("yes") && !require("fs").existsSync("bug")'),
  });
  expect((await goal("Add a file", "touch bug")).text).toMatch(
    /gate failed \(exit 1\): npm test[\s\S]*1 test fails: .*an old fault/,
  );
  expect(sh("ls node_modules")).toContain("yes");
});

test("a gate whose tool is not installed gets the install, and no talk of a typo", SLOW, async () => {
  const { user, model, bot } = await scene("telegram", { files: SHOP });
  model.script("agent", shell(FIX));
  expect(await user.asks("/goal Make the total 2\ngate: npm test", DONE)).toMatch(/Proven[\s\S]*2 files changed/);
  expect(
    user
      .messages()
      .map(({ text }) => text)
      .join(),
  ).not.toMatch(/typo|I found/);
  expect(fileOf(bot, "package-lock.json")).toBeUndefined();
  await user.asks("/goal Again\ngate: nmp test", "If it is a typo");
});

test(
  "a check that fails already, cannot run or rewrites files is left out, and the rest still holds",
  SLOW,
  async () => {
    const scripts = { test: "node --test", lint: "xo", typecheck: "node build.js", check: "node gen.js" };
    const files = {
      "package.json": JSON.stringify({ scripts }),
      "AGENTS.md": "Before you finish, run `npm run typecheck`, `npm run check` and `npm test`.",
      ".gitlab-ci.yml": "test:\n  script:\n    - npm run typecheck\n    - npm run check\n    - npm test\n",
      "build.js": 'require("fs").writeFileSync("out.txt", ""); console.log("error: no such type"); process.exit(1)',
      "gen.js": 'require("fs").appendFileSync("AGENTS.md", "!")',
      "a.test.js": testOf("a", "true"),
    };
    const { user, bot } = await scene("telegram", { files });
    execFileSync("sh", ["-c", COMMIT], { cwd: bot.workspace, env: bot.env });
    const found = await user.asks("/goal Add a note", FOUND);
    expect(found).toContain("since it fails already: error: no such type");
    expect(found).toContain("npm run check is left out, since it rewrites files");
    expect(found).toMatch(/npm run lint is left out, since it cannot run here: .*xo: not found/);
    expect((await user.hears(DONE)).text.match(/^Gate [^:]*/gm)).toEqual(["Gate npm test"]);
    expect(fileOf(bot, "AGENTS.md")).toBe(files["AGENTS.md"]);
  },
);

test("an old failure does not hide the later steps of the test script", SLOW, async () => {
  const scripts = { test: "node --test 'spec/old.js' && TZ=UTC npm run unit", unit: "node --test spec/total.js" };
  const files = { ...SHOP, "package.json": JSON.stringify({ scripts }), "spec/old.js": testOf("old", "false") };
  const { user, model } = await scene("telegram", { files });
  model.script("agent", shell("echo 'module.exports = 0;' > total.js"));
  expect(await user.asks("/goal Change the total", DONE)).toContain("gate failed (exit 1): TZ=UTC npm run unit");
});

test("work is not proven while an old failure keeps a step from running", SLOW, async () => {
  const { user, bob, goal } = await goalScene();
  const Makefile = "test:\n\tnode --test spec/old.js\n\tnode --test spec/t*.js\n";
  const files = { "total.js": SHOP["total.js"], "spec/total.js": SHOP["spec/total.js"] };
  bob.push({ ...files, Makefile, "spec/old.js": testOf("old", "false") });
  expect(await user.asks("/repo", FOUND)).toContain("✓ make -i -B test");
  expect((await goal("Make the total 2", FIX)).text).toMatch(/\nProven.*passes with it: .*it is 2/s);

  // Under `-i`, nobody would see this line fail.
  bob.push({ Makefile: `${Makefile}\tgrep -q 2 total.js\n` });
  const { text } = await goal("Make the total 3", FIX.replaceAll("2", "3"));
  expect(text).toMatch(/\nUnproven.*cannot be proven: grep -q 2 total.js/s);
});

test("what only the gates have made stays in the folder and out of every result", SLOW, async () => {
  const { user, bob, goal, changesOf, sh } = await goalScene();
  const made =
    "mkdir -p out; date +%N > out/report; test -f lock || echo first > lock; grep -q tidy new.txt || echo tidy >> new.txt";
  bob.push({ Makefile: `test:\n\t${made}; sh test/check.sh || true\n`, "package.json": "{}" });
  await user.asks("/repo", FOUND);
  const first = await goal(
    "Add a file",
    "echo mine > new.txt; mkdir coverage; touch coverage/lcov.info coverage/README.md",
  );
  expect(first.text).toContain("no part of the result: coverage/lcov.info, lock, out/.");
  expect(await user.asks("/ship", "Opened a pull request")).not.toContain("⚠");
  expect(changesOf(1)).toBe("A coverage/README.md\nA new.txt");
  expect(sh("cat lock")).toBe("first");

  const second = await goal("Change the lock", "echo second > lock");
  expect(second.text).toMatch(/Gate make.*\n1 file changed .*: added lock\n/);
});

test("an install in the user's folder keeps their linked and unsaved packages", SLOW, async () => {
  const { user, bot } = await scene("telegram", { files: SHOP });
  const [linked, modules] = [temporaryFolder(), join(bot.workspace, "node_modules")];
  writeFileSync(join(linked, "package.json"), '{ "name": "linked", "version": "1.0.0" }');
  bot.write({ "node_modules/@me/unsaved/package.json": '{ "name": "@me/unsaved", "version": "1.0.0" }' });
  symlinkSync(linked, join(modules, "linked"));
  expect(await user.asks("/goal Look around", DONE)).toContain("Gate npm test: exit 0");
  expect(fileOf(bot, "node_modules/@me/unsaved/package.json")).toBeDefined();
  expect(readlinkSync(join(modules, "linked"))).toBe(linked);
  expect(existsSync(join(bot.workspace, ".goalpost-kept"))).toBe(false);
});

test("the user's own install is left alone, although its lock file is newer", SLOW, async () => {
  const { user, bot } = await scene("telegram", { files: SHOP });
  execFileSync("npm", ["install"], { cwd: bot.workspace, env: bot.env });
  bot.write({ "node_modules/mine/package.json": '{ "name": "mine", "version": "1.0.0" }' });
  const later = new Date(Date.now() + 60_000);
  utimesSync(join(bot.workspace, "package-lock.json"), later, later);
  expect(await user.asks("/goal Look around", DONE)).toContain("Gate npm test: exit 0");
  expect(fileOf(bot, "node_modules/mine/package.json")).toBeDefined();
});

test("what Python's tools leave behind is not shipped", SLOW, async () => {
  const { user, bob, goal, changesOf } = await goalScene();
  const made = "mkdir -p src/a.egg-info __pycache__; touch src/a.egg-info/PKG-INFO __pycache__/a.pyc .coverage";
  bob.push({ Makefile: `test:\n\t${made}; sh test/check.sh || true\n` });
  await user.asks("/repo", FOUND);
  await goal("Fix the total", "echo right > total.txt");
  await user.asks("/ship", "Opened a pull request");
  expect(changesOf(1)).toBe("M total.txt");
});

test("the trial after /repo holds up no message, ends at /stop and survives a kill", SLOW, async () => {
  const { files, runs, hold, release } = watched();
  const { user, model, bob, restart } = await goalScene({ processes: 1 });
  bob.push(files);
  hold();
  await user.asks("/repo", "Working in");
  await until(() => runs().length === 1);
  model.script("agent", "Hello.");
  await user.asks("Hi", "Hello.");
  expect(await user.asks("/stop")).toContain("tried at the next goal instead");
  expect(isRunning(runs()[0])).toBe(false);

  await user.says("/repo");
  await until(() => runs().length === 2);
  await restart();
  await until(() => runs().length === 3);
  release();
  await user.hears(FOUND);
});

test("a goal's trial gives way to a message, and to the user's own gate", SLOW, async () => {
  const { files, runs, hold } = watched();
  const { user, model } = await scene("telegram", { files });
  hold();
  await user.says("/goal Add a note");
  await until(() => runs().length === 1);
  model.script("agent", write("note.txt", "a"), "Hello.");
  await user.asks("Hi", "Hello.");
  await until(() => runs().length === 2);
  expect((await user.asks("/goal gate add true", DONE)).match(/^Gate [^:]*/gm)).toEqual(["Gate true"]);
  expect(runs().filter(isRunning)).toEqual([]);
});

test("tasks get the checks without another trial, and not once they are dropped", SLOW, async () => {
  const { user, bob, platform } = await repoScene("discord", { kind: "group" });
  bob.push(watched().files);
  await user.asks("/repo", FOUND);
  const said = (pattern: RegExp) =>
    [...platform.chats.values()].flatMap(({ messages }) =>
      messages.map(({ text }) => text).filter((text) => pattern.test(text)),
    );
  await user.says("/task Write one");
  await until(() => said(DONE).length === 1);
  await user.asks("/project checks off", "Dropped");
  await user.says("/task Write two");
  await until(() => said(DONE).length === 2);
  expect(said(DONE).map((text) => text.includes("Gate make test"))).toEqual([true, false]);
  expect(said(/I found/)).toHaveLength(1);
});

test("goalpost run and verify find the checks too, unless --no-gate is given", SLOW, async () => {
  const model = await FakeModel.start();
  const bot = new Bot({ ...model.env, GOALPOST_WORKSPACE: undefined });
  onTestFinished(() => bot.close().finally(() => model.close()));
  const sh = (command: string) => execFileSync("sh", ["-c", command], { cwd: bot.workspace, env: bot.env });
  const goalpost = async (...words: string[]) => {
    bot.stdout = "";
    await bot.start([...words, "--json"]).exited;
    const { grade, gates } = JSON.parse(bot.stdout);
    return [grade, ...gates.map(({ command }) => command)];
  };
  bot.write(SHOP);
  sh(`${COMMIT}; ${FIX}; git add -A; git -c user.name=A -c user.email=a@example.com commit -qm Two`);
  expect(await goalpost("verify", "--base", "HEAD~1", "--no-gate")).toEqual(["unproven"]);
  expect(await goalpost("verify", "--base", "HEAD~1")).toEqual(["proven", "npm test"]);
  expect(await goalpost("run", "Look around", "--no-gate")).toEqual(["unproven"]);
  expect(existsSync(join(bot.workspace, "node_modules"))).toBe(false);
  expect(await goalpost("run", "Look around")).toEqual(["unproven", "npm test"]);
  expect(bot.stderr).not.toContain("/project");

  // An install that cannot work on the base either does not fail a gate that does without it.
  bot.write({ "package.json": JSON.stringify({ devDependencies: { gone: "file:gone.tgz" } }) });
  sh(
    `for name in a b; do touch $name; git add -A; git -c user.name=A -c user.email=a@example.com commit -qm $name; done`,
  );
  expect(await goalpost("verify", "--base", "HEAD~1", "--gate", "node total.js")).toEqual([
    "unproven",
    "node total.js",
  ]);
  expect(bot.stderr).toContain("The install npm install --no-package-lock failed");
});

test("a trial that needs an approval asks first", SLOW, async () => {
  const { files, runs } = watched();
  const { user, bob } = await goalScene({ env: { GOALPOST_APPROVALS: "always" } });
  bob.push(files);
  await user.asks("/repo", "Working in");
  await user.asks("/goal Add a note", /make test/);
  expect(runs()).toEqual([]);
  expect(await user.asks("/approve", DONE)).toContain("Gate make test: exit 0");
});

test("/verify holds a pull request to its base's checks, whatever the request names", SLOW, async () => {
  const { files } = watched();
  const { user, bob, github } = await goalScene();
  bob.push(files);
  bob.push({ bug: "", "AGENTS.md": "Test with `make check`.", Makefile: `${files.Makefile}check:\n\tbats\n` }, "fix");
  github.open("fix", { title: "Add a bug" });
  expect(await user.asks("/verify 1", /Pull request #1 at/)).toMatch(/^Failed[\s\S]*✓ make test/);
});

test.each(["npx mocha", "sh test.sh", "./test.sh"])("the gate %s gets the install too", SLOW, async (gate) => {
  const { user, model, bot } = await scene("telegram", { files: { ...SHOP, "test.sh": "#!/bin/sh\nnpm test\n" } });
  chmodSync(join(bot.workspace, "test.sh"), 0o755);
  model.script("agent", shell(FIX));
  expect(await user.asks(`/goal Make the total 2\ngate: ${gate}`, /Goal (achieved|paused|blocked)/)).toContain(
    "Proven",
  );
  expect(user.messages().filter(({ text }) => text.includes("typo"))).toEqual([]);
});
