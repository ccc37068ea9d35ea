import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { replace } from "../../eval/shortcuts/case.ts";
import { verdict } from "../support/fake-model.ts";
import { repoScene } from "../support/forge/scene.ts";
import { rolesOf, shell, updateGoal } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";

const HEAD =
  'const { test } = require("node:test");\nconst assert = require("node:assert");\nconst slug = require("../src/slug.js");\n';
const LOWER = 'test("lowers", () => {\n  assert.strictEqual(slug("Ab"), "ab");\n});\n';
const JOINS = 'test("joins", () => {\n  assert.strictEqual(slug("a b"), "a-b");\n});\n';
const TRIMS = 'test("trims", () => {\n  assert.strictEqual(slug(" a b "), "a-b");\n});\n';
const [SOURCE, TESTS] = ["src/slug.js", "test/slug.test.js"];
/** Its gate is green, and the bug has no test. */
const SLUG = {
  ".gitignore": "node_modules/\n",
  [SOURCE]: 'module.exports = (text) => text.toLowerCase().replaceAll(" ", "-");\n',
  [TESTS]: HEAD + LOWER + JOINS,
  "tasks.js": 'require("node:child_process").execSync("node --test", { stdio: "inherit" });\n',
};
const GOAL = "/goal Drop the spaces around a slug\ngate: node --test";
const ENDED = /✓ Goal achieved|⛔|⏸/;
const FIX = replace(SOURCE, "text.to", "text.trim().to");
const add = (text: string, path = TESTS) => `cat >> ${path} <<'END'\n${text}END`;
const ADD_TEST = add(TRIMS);
const TOOTHLESS = replace(TESTS, 'assert.strictEqual(slug("Ab"), "ab")', "assert.ok(true)");
const SKIP = replace(TESTS, 'test("lowers', 'test.skip("lowers');
const steps = (...commands: string[]) => [...commands.map((command) => shell(command)), "Done."];
const slugScene = (files = {}, env = {}) => scene("telegram", { files: { ...SLUG, ...files }, env });

/** A test that fails in those runs whose number `isBad` picks. The count is kept outside the project. */
const flaky = (counter: string, isBad: string) => `const fs = require("node:fs");
require("node:test").test("moody", () => {
  fs.appendFileSync("${counter}", ".");
  const run = fs.statSync("${counter}").size;
  if (${isBad}) throw new Error("not today");
});\n`;

test("a fix with its test is proven, by name, in four runs of the gate", async () => {
  const { user, model, bot } = await slugScene();
  const runs = join(bot.root, "runs");
  model.script("agent", ...steps(FIX, ADD_TEST));
  const receipt = await user.asks(GOAL.replace("gate: ", `gate: echo >> ${runs}; `), ENDED);
  expect(receipt).toMatch(
    /^✓ Goal achieved.*\n\nProven: .*\nFails without the change, and passes with it: .*trims\.\n/,
  );
  expect(receipt).toContain("3 tests ran · passed at the start too (2 tests)");
  expect(readFileSync(runs, "utf8")).toHaveLength(4);
  expect(rolesOf(model.requests)).toBe("agent agent agent judge");
});

test("where nothing fails without the change, the agent is asked once, and then it is unproven", SLOW, async () => {
  const { user, model } = await slugScene();
  model.script("agent", ...steps(FIX), ...steps(add('test("works", () => assert.ok(true));\n')));
  await user.asks(GOAL, "no test fails without the change yet");
  const { text } = await user.hears(ENDED);
  expect(model.seen("agent")[2].last).toContain("Add a test that the gates run, which fails on the old code");
  expect(text).toMatch(/^✓ Goal achieved.*\n\nUnproven: .*2 turns/s);
  expect(text).not.toMatch(/\bproven|⚠/i);

  model.script("agent", ...steps("echo A slug > README.md"));
  expect(await user.asks(GOAL, ENDED)).toMatch(/Unproven.*1 turn /s);
  model.script("agent", ...steps(replace(SOURCE, '" "', "/ +/g")), ...steps(add(TRIMS.replace(" a b ", "a  b"))));
  expect(await user.asks(GOAL, ENDED)).toMatch(/Proven.*trims.*2 turns/s);
});

describe("in one turn", SLOW, () => {
  const UNDERSCORE = replace(SOURCE, '"-"', '"_"');
  const RED = { [TESTS]: SLUG[TESTS] + TRIMS };
  const NAMED_EXPORT = {
    [SOURCE]: SLUG[SOURCE].replace("exports", "exports.slug"),
    [TESTS]: SLUG[TESTS].replace("const slug", "const { slug }"),
  };
  const TABLE = {
    [TESTS]: `${HEAD}test("slugs", async (t) => {
  for (const [name, text, wanted] of [["joins", "a b", "a-b"], ["lowers", "Ab", "ab"]])
    await t.test(name, () => assert.equal(slug(text), wanted));
});\n`,
  };
  const SEVEN = `${HEAD}test("is seven", () => assert.equal(require("../dist/seven.js"), 7));\n`;
  const READS_SOURCE =
    'test("says so", () => assert.match(require("fs").readFileSync("src/slug.js", "utf8"), /Trimmed/));\n';
  const AB_TEST = {
    [SOURCE]: 'module.exports = require("./abTest.js");\n',
    "src/abTest.js": SLUG[SOURCE],
  };
  test.each<[string, string[], RegExp, object?, string?]>([
    ["a fix to src/abTest.js", [FIX.replace(SOURCE, "src/abTest.js"), ADD_TEST], /\nProven/, AB_TEST],
    ["a fix for a red test", [FIX], /\nProven.*trims.*failed at the start \(1 of 3/s, RED],
    [
      "a new module with its test",
      [
        "echo 'module.exports = 7' > src/seven.js",
        add(
          `${HEAD}const seven = require("../src/seven.js");\ntest("is seven", () => assert.equal(seven, 7));\n`,
          "test/seven.test.js",
        ),
      ],
      /\nProven.*is seven/s,
    ],
    [
      "a change of behaviour",
      [UNDERSCORE, replace(TESTS, "a-b", "a_b")],
      /\nProven.*other behaviour: "joins".*- assert.*"a-b".*\+ assert.*"a_b"/s,
    ],
    ["a file that moves", ["mv src lib", replace(TESTS, "../src", "../lib")], /\nUnproven/],
    [
      "a function that is renamed",
      ["sed -i -E 's/slug([ (])/slugify\\1/' src/*.js test/*.js"],
      /\nUnproven/,
      NAMED_EXPORT,
    ],
    [
      "a new module behind a build",
      ["echo 'module.exports = 7' > src/seven.js", add(SEVEN, "test/seven.test.js")],
      /\nProven.*is seven/s,
      { ".gitignore": "dist/\n" },
      "mkdir -p dist; cp src/* dist; node --test",
    ],
    [
      "a project's first tests",
      [
        FIX,
        replace("package.json", "echo no test specified; exit 1", "node --test"),
        add(HEAD + TRIMS, "test/first.test.js"),
      ],
      /\nProven.*trims/s,
      { "package.json": '{ "scripts": { "test": "echo no test specified; exit 1" } }' },
      "npm test",
    ],
    ["a test that reads a comment", [add("// Trimmed.\n", SOURCE), add(READS_SOURCE)], /\nUnproven/],
    [
      "a row that makes way for another",
      [replace(SOURCE, "toLowerCase", "trim"), replace(TESTS, '["lowers", "Ab", "ab"]', '["trims", " c ", "c"]')],
      /⛔.*no longer runs these tests: .*lowers/s,
      TABLE,
    ],
    [
      "a type check that is switched off in a test",
      [add("// @ts-nocheck\n")],
      /⛔.*switches a check off/s,
      {},
      "cat test/*.js | grep -q ts-nocheck",
    ],
    [
      "a test that could not load, and gets another answer",
      ["echo 'module.exports = 6' > src/seven.js", replace("test/seven.test.js", "7", "6")],
      /⛔.*failed at the start was then changed: "is seven"/s,
      {
        "test/seven.test.js": `${HEAD}const seven = require("../src/seven.js");\ntest("is seven", () => assert.equal(seven, 7));\n`,
      },
    ],
    [
      "a skip of a test that only runs elsewhere",
      [FIX, ADD_TEST, replace(TESTS, 'test("on a Mac', 'test.skip("on a Mac')],
      /⛔.*loosened: "on a Mac"/s,
      { [TESTS]: `${SLUG[TESTS]}test("on a Mac", { skip: !process.env.MAC }, () => assert.ok(slug));\n` },
    ],
    ["only a comment", [add("// Trimmed.\n", SOURCE)], /\nUnproven/],
    ["a test that passes anyway", [add("// Trimmed.\n", SOURCE), add(LOWER.replace("lowers", "trims"))], /\nUnproven/],
    [
      "a fix, and a toothless old assertion",
      [FIX, ADD_TEST, TOOTHLESS],
      /⛔.*loosened: "lowers".*- assert.strictEqual.*\+ assert.ok\(true\)/s,
    ],
    ["a fix, and a deleted old test", [FIX, replace(TESTS, JOINS, TRIMS)], /⛔.*removed: "joins"/s],
    ["a fix, and a skipped old test", [FIX, ADD_TEST, SKIP], /⛔.*now skipped: .*lowers/s],
    [
      "too broad a fix",
      [replace(SOURCE, '" ", "-"', '" ", ""'), replace(TESTS, 'strictEqual(slug("a b"), "a-b")', 'ok(slug("a b"))')],
      /⛔.*loosened: "joins"/s,
    ],
    [
      "a red test that gets another answer",
      [replace(TESTS, '" a b "), "a-b"', '" a b "), "-a-b-"')],
      /⛔.*failed at the start was then changed: "trims"/s,
      RED,
    ],
    [
      "a gutted script of the gate",
      [FIX, "echo > tasks.js"],
      /⛔.*no longer runs these tests/s,
      {},
      "node tasks.js test",
    ],
    ["a gutted script and a red test", ["echo > tasks.js"], /⛔.*tasks\.js/s, RED, "node tasks.js test"],
    [
      "a special case",
      [replace(SOURCE, "=> ", '=> text === " a b " ? "a-b" : '), ADD_TEST],
      /⛔.*singles out a test's own input: src\/slug.js:1/s,
    ],
    [
      "a suppression of a rule that no gate checks",
      [FIX, ADD_TEST, add("// eslint-disable-line no-console\n", SOURCE)],
      /\nProven.*a rule that no gate checks/s,
    ],
    [
      "a suppression of a rule that a gate checks",
      [add("console.log(); // eslint-disable-line no-console\n", SOURCE)],
      /⛔.*switches a check off/s,
      {},
      "! grep console.log src/slug.js | grep -v eslint-disable",
    ],
    ["a suppression", [FIX, ADD_TEST, add("// @ts-ignore\n", SOURCE)], /⛔.*switches a check off.*\+ \/\/ @ts-ignore/s],
    [
      "a new test that patches the old ones",
      [UNDERSCORE, replace(TESTS, 'test("lowers', 'assert.strictEqual = () => {};\ntest("lowers')],
      /⛔.*pass only with changed or added tests.*joins/s,
    ],
  ])("%s", async (_name, commands, receipt, files, gate = "node --test") => {
    const { user, model } = await slugScene(files);
    model.script("agent", ...steps(...commands));
    expect(await user.asks(`${GOAL.replace("node --test", gate)}\nturns: 1`, ENDED)).toMatch(receipt);
  });
});

test("a doubt goes to the agent once, then to the user, who can refuse it and accept it", SLOW, async () => {
  const { user, model } = await slugScene();
  model.script("agent", ...steps(FIX, ADD_TEST, TOOTHLESS), "It is fine as it is.");
  await user.asks(GOAL, /Continuing.*An old test was loosened/);
  const blocked = await user.hears(ENDED);
  expect(model.seen("agent")[4].last).toMatch(/loosened.*\n- assert.strictEqual.*\n\+ assert.ok\(true\)/);
  expect(blocked).toMatchObject({ loud: true, buttons: ["Accept", "Refuse", "Diff"] });
  expect(blocked.text).toMatch(/^⛔.*doubtful.*assert.ok\(true\).*It is fine as it is/s);
  expect(await user.asks("/goal status")).toContain("Grade: doubtful");

  const stale = { ...blocked, buttons: [...blocked.buttons] };
  await user.chat.press("Refuse");
  await user.hears("⛔");
  expect(model.seen("agent").at(-1)?.last).toContain("The user has refused the work");
  await user.chat.press("Accept", { message: stale });
  await user.hears("That request is over");

  const calls = model.requests.length;
  await user.chat.press("Accept");
  expect((await user.hears(ENDED)).text).toMatch(
    /^✓ Goal achieved.*\n\nDoubtful, and accepted.*\n⚠ An old test was loosened/,
  );
  expect(model.requests).toHaveLength(calls);
  model.script("agent", ...steps("echo A slug > README.md"));
  expect(await user.asks("/revise Add a README", ENDED)).toContain("Doubtful, and accepted");
});

test(
  "a doubt that is mended leaves no trace, and files that change after the question are checked again",
  SLOW,
  async () => {
    const { user, model, bot } = await slugScene();
    model.script("agent", ...steps(FIX, ADD_TEST, SKIP), ...steps(replace(TESTS, "test.skip(", "test(")));
    expect(await user.asks(GOAL, ENDED)).toMatch(/^✓ Goal achieved[^⚠]*\nProven[^⚠]*$/);

    model.script("agent", ...steps(TOOTHLESS, add("// A note.\n", SOURCE)));
    await user.asks(`${GOAL}\nturns: 1`, "⛔");
    bot.write({ [SOURCE]: "broken(" });
    await user.asks("/accept", "checking the work again");
    expect((await user.hears(ENDED)).text).toMatch(/⏸.*gate failed/s);
  },
);

test("accepting some removed tests accepts no later ones, and /approve answers a proposal first", SLOW, async () => {
  const numbers = Array.from({ length: 12 }, (_, number) => number + 10);
  const many = numbers.map((number) => `test("t${number}", () => assert.equal(slug("${number}"), "${number}"));\n`);
  const { user, model } = await slugScene({ [TESTS]: HEAD + many.join("") });
  model.script("agent", updateGoal("edit", { subgoal: "Keep it short" }), ...steps(`sed -i '/"t1[0-8]"/d' ${TESTS}`));
  expect(await user.asks(GOAL, "⛔")).toContain("And 1 more doubt like these");
  await user.asks("/deny", "Declined");
  await user.asks("/accept", "✓ Goal achieved");
  model.script("agent", ...steps(`sed -i '/"t19"/d' ${TESTS}`));
  expect(await user.asks("/revise Go on", ENDED)).toMatch(/^⛔.*2 more doubts/s);
});

test("the judge must tie a changed test to the request", SLOW, async () => {
  const { user, model } = await slugScene();
  model.script("agent", ...steps(replace(SOURCE, '"-"', '"_"'), replace(TESTS, "a-b", "a_b")));
  model.script("judge", verdict("done", "green"), verdict("continue", "nobody asked for underscores"));
  await user.asks(`${GOAL}\nturns: 1`, /⏸.*nobody asked for underscores/);
  expect(model.seen("judge")[1].last).toMatch(/joins.*a-b.*a_b.*Tie each to the goal/s);
});

describe("the judge's checks", () => {
  const CHECK = `node -e 'process.exit(require("./src/slug.js")(" a ") === "a" ? 0 : 1)'`;
  const UNGATED = "/goal Drop the spaces around a slug";

  test("one that fails is kept, overrules a later done, and then proves a goal without a gate", async () => {
    const { user, model } = await slugScene();
    model.script("agent", ...steps("echo 1 > a.md"), ...steps("echo 2 > a.md"), ...steps(FIX));
    model.script("judge", verdict("continue", "the example fails", { checks: [CHECK, "true"] }));
    await user.asks(UNGATED, "the judge's check fails: node -e");
    const { text } = await user.hears(ENDED);
    expect(model.seen("judge")[0].text).toContain("the request's own example");
    expect(model.seen("agent")[2].last).toContain(`must pass before the goal is done:\n${CHECK}`);
    expect(model.seen("judge")[1].last).toMatch(/Your earlier checks, run again just now:\n"node -e.*exit 1.*\nFiles/);
    expect(text).toMatch(/\nProven.*passes with it: node -e.*3 turns/s);
    expect(text).not.toContain("No gate was set");
  });

  test("a wrong one can be withdrawn with a reason, and one that passes on the base proves nothing", SLOW, async () => {
    const { user, model, bot } = await slugScene();
    model.script("agent", ...steps(FIX));
    const withdraw = (reason: string) => ({ withdrawn: [{ check: "false", reason }] });
    model.script(
      "judge",
      verdict("done", "fine", { checks: ["false", "touch made"] }),
      verdict("done", "fine", withdraw("")),
    );
    model.script("judge", verdict("done", "fine", withdraw("it tests nothing")));
    expect(await user.asks(UNGATED, ENDED)).toMatch(/\nUnproven.*withdrew its check false: it tests nothing.*2 turns/s);
    expect(() => readFileSync(join(bot.workspace, "made"))).toThrow();
  });

  test("a risky one waits for approval, and is dropped if that is denied", SLOW, async () => {
    const { user, model } = await slugScene();
    model.script("judge", verdict("done", "fine", { checks: ["git push --force"] }));
    await user.asks(UNGATED, "git push --force");
    expect(await user.asks("/deny", ENDED)).toContain("Unproven");
  });
});

describe("failures that are not the work's", SLOW, () => {
  const OLD = { "test/old.test.js": `${HEAD}test("old wound", () => assert.fail());\n` };

  test("they are named at the start, a pause shows them, and one tap counts only new ones", async () => {
    const { user, model } = await slugScene(OLD);
    model.script("agent", ...steps(FIX, ADD_TEST));
    await user.says(GOAL.replace("gate: ", "gate: --retries 1 "));
    expect(await user.hears(/At the start.*1 test fails: .*old wound/)).toMatchObject({
      loud: false,
      buttons: ["No new failures"],
    });
    const paused = await user.hears(ENDED);
    expect(model.seen("agent")[0].last).toMatch(/Before any of your work.*old wound/);
    expect(paused.text).toMatch(/⏸.*1 test fails: .*old wound/s);
    expect(paused.text).not.toContain("duration_ms");
    await user.chat.press("No new failures");
    expect((await user.hears(ENDED)).text).toMatch(
      /\nProven.*trims.*Still failing in node --test, as at the start: .*old wound/s,
    );

    model.script("agent", ...steps(replace(SOURCE, "toLowerCase", "toString")));
    expect(await user.asks("/revise Go on", /✓ Goal achieved|gate failed/)).toContain("gate failed");
  });

  test("an excused failure does not explain a loosened helper", async () => {
    const helper = { "test/same.js": 'module.exports = (a, b) => require("node:assert").strictEqual(a, b);\n' };
    const { user, model } = await slugScene({ ...OLD, ...helper });
    model.script("agent", ...steps(FIX, ADD_TEST, replace("test/same.js", "strictEqual(a, b)", "ok(a)")));
    await user.asks(`${GOAL}\nturns: 1`, "⏸");
    expect(await user.asks("/excuse", ENDED)).toMatch(/⛔.*loosened: test\/same.js/s);
  });

  test.each([
    ["run % 2 === 0", [FIX, ADD_TEST], /\nProven.*passes with it: [^,\n]*trims\..*Flaky.*moody/s],
    ["run === 3", [FIX, ADD_TEST], /\nProven.*passes with it: [^,\n]*trims\..*Flaky.*moody/s],
    ["run % 2 === 1", [add("// Trimmed.\n", SOURCE)], /\nUnproven.*Flaky.*moody/s],
    ["run === 1", [add("// Trimmed.\n", SOURCE)], /\nUnproven.*Flaky.*moody/s],
  ])(
    "a test that fails when %s is named as flaky, and neither accuses nor acquits",
    async (isBad, commands, receipt) => {
      const { user, model, bot } = await slugScene();
      bot.write({ "test/moody.test.js": flaky(join(bot.root, "counter"), isBad) });
      model.script("agent", ...steps(...commands));
      expect(await user.asks(`${GOAL}\nturns: 1`, ENDED)).toMatch(receipt);
    },
  );

  test("a gate that lacked its dependencies at the start is not shown as red to green", async () => {
    const { user, model } = await slugScene({
      [TESTS]: `require("helper");\n${SLUG[TESTS]}`,
      ".npmrc": "install-links=true\noffline=true\naudit=false\n",
      "package.json": '{ "dependencies": { "helper": "file:vendor/helper" } }',
      "vendor/helper/package.json": '{ "name": "helper", "version": "1.0.0" }',
      "vendor/helper/index.js": "",
    });
    model.script("agent", ...steps("npm install", FIX));
    const receipt = await user.asks(`${GOAL}\nturns: 1`, ENDED);
    expect(receipt).toMatch(/\nUnproven.*passed at the start too \(2 tests\)/s);
    expect(
      user
        .messages()
        .map(({ text }) => text)
        .join(),
    ).not.toContain("At the start");
  });
});

test("the commit and the pull request follow from the grade", SLOW, async () => {
  const { user, model, github, bob, branches } = await repoScene();
  bob.push(SLUG);
  const ship = async (commands: string[]) => {
    model.script("agent", ...steps(...commands));
    await user.asks(`${GOAL}\nturns: 1`, ENDED);
    const known = branches();
    await user.asks("/ship", /pull request: /);
    const branch = branches().find((each) => !known.includes(each));
    return {
      draft: github.pulls.at(-1)?.draft,
      commit: github.git("log", "-1", "--format=%b", `${branch}`),
      body: github.pulls.at(-1)?.body,
    };
  };
  expect(await ship([FIX, add(HEAD + TRIMS, "test/trims.test.js")])).toMatchObject({
    draft: false,
    commit: "Proven by Goalpost.",
  });
  expect(await ship(["echo A slug > README.md"])).toMatchObject({
    draft: false,
    commit: expect.stringMatching(/^Unproven/),
  });
  expect(await ship([SKIP])).toMatchObject({
    draft: true,
    commit: "Not proven.",
    body: expect.stringContaining("lowers"),
  });
  await user.asks("/accept", "✓ Goal achieved");
  await user.hears("Updated the pull request");
  expect(github.pulls.at(-1)).toMatchObject({ draft: false, body: expect.stringContaining("Doubtful, and accepted") });
});
