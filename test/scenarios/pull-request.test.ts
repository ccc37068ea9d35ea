import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { fakeAgent } from "../support/acp/settings.ts";
import { call, verdict } from "../support/fake-model.ts";
import { privateKey } from "../support/forge/keys.ts";
import { GOAL, goalScene, repoScene } from "../support/forge/scene.ts";
import { shell, updateGoal, write } from "../support/loop.ts";
import { writing } from "../support/model/writer.ts";
import { held } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { clientOf, HTTP_ENV } from "../support/web.ts";

const FIX = write("total.txt", "right\n");
const RAMBLING =
  "ok so our customer Maria Gonzalez (maria.gonzalez@bigcorp.io, +49 30 9018 2044) wrote in again and she is really quite cross about the whole thing, can you sort the total";
const PRIVATE = /maria|gonzalez|bigcorp|9018|quite.cross|ok.so.our/i;
const COMMIT = "git add -A; git -c user.name=Bot -c user.email=bot@shop.io commit -qm";

type Scene = Awaited<ReturnType<typeof repoScene>>;
const publishedIn = ({ github }: Scene) =>
  github.git("log", "--all", "--format=%D %B") + JSON.stringify(github.pulls.map(({ title, body }) => [title, body]));
const messagesIn = ({ github, branches }: Scene) =>
  github
    .git("log", "--reverse", "--format=%B%x00", `main..${branches()[0]}`)
    .split(/\s*\0\s*/)
    .filter(Boolean);

test("a request follows the repository's template and sign-off, and its commands show the proof", SLOW, async () => {
  const made = await repoScene("telegram", { env: { GOALPOST_GIT_AUTHOR: "Ada L <ada@shop.io>" } });
  const { user, model, github, bob, branches } = made;
  const template = "## Why\n<!-- The cause -->\n\n## Checklist\n- [ ] Bug fix\n- [ ] I have tried it by hand\n";
  const tests = 'const { test } = require("node:test");\nconst total = require("../total.js");\n';
  bob.push({
    ".github/pull_request_template.md": template,
    "CONTRIBUTING.md": "## Commits\nStart with fix: or feat:, and sign off with git commit -s.\n",
    "total.js": "module.exports = (items) => items.length;\n",
    "test/empty.test.js": `${tests}test("nothing is free", () => require("node:assert").equal(total([]), 0));\n`,
  });
  model.script(
    "agent",
    write("test/sum.test.js", `${tests}test("prices add up", () => require("node:assert").equal(total([2, 3]), 5));\n`),
    shell(`${COMMIT} WIP`),
    write("total.js", "module.exports = (items) => items.reduce((a, b) => a + b, 0);\n"),
    "The total counted the items. Discounts are still ignored.",
  );
  const description =
    "## Why\nThe total counted the items. It now adds their prices. Discounts are still ignored.\n\n## Checklist\n- [x] Bug fix\n- [x] I have tried it by hand";
  const commit = "fix: add up the prices\n\nThe total counted the items.\n\nSigned-off-by: Eve <eve@example.com>";
  const text = writing("fix: add up the basket", description, commit, "<commit 1>test: cover a sum</commit 1>");
  model.script("writer", { text, usage: { input: 900_000, output: 0 } });
  const receipt = await user.asks("/goal Fix the total\ngate: node --test", "✓ Goal achieved");
  expect(receipt).toMatch(/Pull request title: fix: add up the basket\n1 turn · 9\d\d(\.\d)?k tokens/);
  const [asked] = model.seen("writer");
  expect(asked.last).toMatch(/The cause.*Start with fix:.*\+module.exports.*1\. WIP.*Discounts are still/s);
  expect([asked.body.tools, asked.text.includes("Fix the total")]).toEqual([undefined, false]);

  await user.asks("/ship", "Opened a pull request");
  const [{ title, body }] = github.pulls;
  expect([title, branches()[0]]).toEqual(["fix: add up the basket", expect.stringMatching(/\/fix-add-up-the-basket-/)]);
  expect(messagesIn(made)).toEqual([
    "test: cover a sum\n\nSigned-off-by: Bot <bot@shop.io>",
    "fix: add up the prices\n\nThe total counted the items.\n\nProven by Goalpost.\n\nSigned-off-by: Ada L <ada@shop.io>",
  ]);
  expect(body).toMatch(/\[x\] Bug fix\n- \[ \] I have tried.*Proven.*fails without the change.*prices add up/s);
  expect(body).not.toMatch(/\b(gates?|turns?|tokens|judge)\b|\/diff/i);

  const cwd = bob.sh(`git fetch -q; git checkout -q ${branches()[0]}; pwd`);
  const [onBranch, onOldCode] = [...body.matchAll(/```sh\n(.*?)```/gs)].map(([, commands]) =>
    spawnSync("sh", ["-c", commands], { cwd, env: { PATH: process.env.PATH }, encoding: "utf8" }),
  );
  expect(onBranch.stdout).toMatch(/pass 2\n. fail 0/);
  expect(onOldCode.stdout).toMatch(/prices add up.*pass 1\n. fail 1/s);
  expect(bob.sh("git status --short; git branch --show-current")).toBe(branches()[0]);
});

test("a rambling message is published nowhere, though every model repeats it", SLOW, async () => {
  const made = await repoScene();
  const { user, model, github } = made;
  model.script("agent", write("a.txt", "a"), shell(`${COMMIT} "For Maria"`), updateGoal("blocked"), RAMBLING);
  model.always(
    "writer",
    writing(RAMBLING, `The total was wrong. ${RAMBLING}`, RAMBLING, `<commit 1>${RAMBLING}</commit>`),
  );
  model.script("judge", verdict("blocked", RAMBLING));
  await user.asks(`/goal ${RAMBLING}`, "⛔");
  await user.asks("/ship", /Opened a draft.*Title: Add a.txt.*it is blocked \(ok so our/s);
  expect(github.pulls[0].body).toMatch(/The total was wrong. \[withheld\].*The work is unfinished/s);
  expect(publishedIn(made)).not.toMatch(PRIVATE);

  const criteria = [{ criterion: `Objective: ${RAMBLING}`, met: true, evidence: RAMBLING }];
  const checks = ["grep -q right total.txt # for Maria"];
  model.always("judge", verdict("done", RAMBLING, { criteria, checks }));
  model.script("agent", FIX, "Piotr Nowak's total is right too.");
  model.script("writer", ({ last }) => writing("Correct the total", last.slice(last.indexOf("<words>"))));
  await user.asks("and it happens to Piotr Nowak as well", "Updated the pull request");
  expect(github.pulls[0]).toMatchObject({ title: "Correct the total", draft: false });
  expect(github.pulls[0].body).toContain("A check that the reviewing model wrote fails without the change");
  expect(messagesIn(made).map((message) => message.split("\n")[0])).toEqual(["Add a.txt", "Correct the total"]);
  expect(publishedIn(made) + model.seen("writer").map(({ text }) => text)).not.toMatch(
    new RegExp(`${PRIVATE.source}|piotr|nowak`, "i"),
  );
});

test("a round gets its own commit and a new description, and one without a change costs no call", SLOW, async () => {
  const made = await goalScene();
  const { user, model, github, goal, revise } = made;
  await goal(GOAL, "echo right > total.txt");
  await user.asks("/ship", "Opened");
  model.script("writer", writing("Fix and explain the total", "Now with a doc.", "Explain the total"));
  await revise("echo Why > doc.txt");
  expect(model.seen("writer")[1].last).toMatch(
    /<earlier>\nFix the total.*<unpushed>\ndiff --git a\/doc.txt(?!.*total.txt)/s,
  );
  expect(github.pulls[0]).toMatchObject({
    title: "Fix and explain the total",
    body: expect.stringContaining("a doc."),
  });
  await revise("true", "Nothing new for the pull request");
  expect(model.seen("writer")).toHaveLength(2);

  model.script("writer", { error: { status: 400, message: "No" } });
  await revise("echo More > news.txt");
  expect(github.pulls[0].body).toContain("Now with a doc.\n\nChanged since this was written: `news.txt`.");
  expect(messagesIn(made).map((message) => message.split("\n")[0])).toEqual([
    "Fix the total",
    "Explain the total",
    "Add news.txt",
  ]);
});

test("/ship sets a title that outlasts a question, a failure and a round, and keeps the branch", SLOW, async () => {
  const made = await goalScene();
  const { user, model, github, goal, revise, branches } = made;
  model.script("agent", write("deploy", privateKey()));
  await goal(GOAL, "echo right > total.txt");
  await user.asks("/ship without cache, the page loads", "Nothing was pushed");
  github.intercept = (route) => (route === "POST /pulls" ? [403, { message: "No" }] : undefined);
  await user.asks("/ship without", "The pull request failed");
  github.intercept = undefined;
  expect(messagesIn(made)).toEqual([expect.stringMatching(/^without cache, the page loads\n/)]);
  await user.asks("/ship Earlier totals were wrong", /Opened a pull request.*\nTitle: Earlier totals were wrong/);
  model.script("writer", writing("Another title", "More."));
  await revise("echo Why > doc.txt");
  expect(github.pulls[0].title).toBe("Earlier totals were wrong");

  github.pulls[0].title = "Bob's title";
  await user.asks("/ship", "Nothing new");
  await user.asks("/goal Look around", "✓ Goal achieved");
  expect(github.pulls[0].title).toBe("Bob's title");
  await user.asks("/ship earlier 1 Earlier totals were wrong", "Updated the pull request");
  expect(github.pulls).toMatchObject([{ title: "Earlier totals were wrong" }]);
  expect(branches()).toEqual([expect.stringMatching(/^goalpost\/without-cache-the-page-loads-/)]);
});

test(
  "an installed agent writes without a judge, also after a kill, and an old branch is used again",
  SLOW,
  async () => {
    const options = { agent: fakeAgent(), env: { ...HTTP_ENV, GOALPOST_JUDGE_MODEL: "off" }, processes: 1 };
    const { user, model, github, bot, restart, branches } = await repoScene("telegram", options);
    const cutOff = held("");
    model.script("agent", FIX, updateGoal("complete"), "Done.");
    model.script("writer", cutOff.step, writing("Correct the total", "It was wrong."));
    await user.says(`/goal ${GOAL}`);
    await cutOff.asked();
    await restart();
    await user.hears("Pull request title: Correct the total");
    await restart("SIGTERM");

    // An older version named the branch after the objective, and may have been killed before it stored that.
    const id = (await (await clientOf(bot)).json(`/${user.chat.id}/goal`)).body.id.slice(0, 6);
    github.git("branch", `goalpost/fix-the-total-${id}`, "main");
    await user.asks("/ship", "Opened a pull request");
    expect(github.pulls).toMatchObject([
      { title: "Correct the total", body: expect.stringContaining("It was wrong.") },
    ]);
    expect([branches(), model.seen("writer").length]).toEqual([[`goalpost/fix-the-total-${id}`], 2]);
    expect(github.pulls[0].body).not.toContain("A model that reviewed");
  },
);

test("a host that takes no screenshots is named once", SLOW, async () => {
  const { user, model } = await repoScene();
  model.script("agent", FIX, shell("printf GIF89a1 > shot.log"), call("send_file", { path: "shot.log" }));
  await user.asks(`/goal ${GOAL}`, "The pull request gets the image that the agent sent");
  expect(await user.asks("/ship", "Opened")).toContain("This host takes no images");
  expect(await user.asks("/ship", "Nothing new")).not.toContain("images");
});
