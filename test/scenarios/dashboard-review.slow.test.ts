import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CHROMIUM } from "../support/browser.ts";
import { DESKTOP, PHONE, timeout, visit } from "../support/dashboard.ts";
import { approving, call } from "../support/fake-model.ts";
import { privateKey } from "../support/forge/keys.ts";
import { GOAL, goalScene, POLLING, repoScene } from "../support/forge/scene.ts";
import { needingTest, shipped } from "../support/forge/shipped.ts";
import { shell, write } from "../support/loop.ts";
import { PNG } from "../support/phone.ts";
import { doingSteps, planOf } from "../support/plan.ts";
import * as shop from "../support/shop.ts";
import { until } from "../support/until.ts";
import { clientOf, HTTP_ENV, TOKEN } from "../support/web.ts";

const PAGE = "<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>";
/** With it, the diff is over 1 MiB. */
const MAKE_FILES = `seq -f 'line %g of a long file, which has some more words in it' 16000 > long.txt
seq 30000 > numbers.txt; echo "echo checked" >> test/check.sh; echo 'grep -q right total.txt' >> test/check.sh
echo ${PNG.toString("base64")} | base64 -d > chart.png; echo "${PAGE}" > page.svg`;

test.skipIf(!CHROMIUM)("a Telegram goal is reviewed, revised, shipped and looked up later", { timeout }, async () => {
  const { user, model, bot, github } = await repoScene("telegram", { env: HTTP_ENV, files: { "other/a.txt": "a" } });
  const api = await clientOf(bot);
  const sendFile = (path: string) => call("send_file", { path });
  model.script("agent", write("total.txt", "right\n"), shell(MAKE_FILES), sendFile("page.svg"), sendFile("chart.png"));
  model.script("judge", shell("cat total.txt")).always("judge", approving("the total is right"));
  await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
  const address = `${api.url}/#token=${TOKEN}&chat=${user.chat.id}`;

  const { page, problems, shows, press, tab, overflow, picture } = await visit(address, PHONE, "dark");
  await shows("#grade", /Proven.*A check fails without this work/);
  await shows("#receipt", "Goal achieved: the total is right");
  await shows("#gates", /sh test\/check.sh.*Before exit 1.*After passed/);
  await shows("#inspected", "cat total.txt");
  await shows("#changes", "6 files");
  await shows("#changes .removed", "-wrong");
  await picture("review");
  await page.locator(".file summary", { hasText: "long.txt" }).click();
  await shows("#changes .added", "+line 1 of");
  // What would freeze the page is drawing all the lines at once.
  expect(await page.locator("#changes [data-number]").count()).toBeLessThan(400);
  await picture("diff");
  await press("#changes", "Open all");
  await shows("[data-path='numbers.txt'] .added", "+1");
  await press("[data-path='long.txt']", "Show all");
  const end = page.locator("[data-path='long.txt'] .lines", { hasText: "+line 16000 of" });
  await end.waitFor({ state: "attached" });
  expect(await page.locator("#changes [data-number]").count()).toBeLessThan(3000);
  await end.scrollIntoViewIfNeeded();
  await end.locator("[data-number='16000']").waitFor({ state: "attached" });
  expect(await overflow()).toBe(0);

  await tab("Messages");
  await page.locator(".picture").scrollIntoViewIfNeeded();
  await page.locator(".picture img").evaluate((image: HTMLImageElement) => image.decode());
  expect(await page.locator("#messages img").count()).toBe(1);
  const [download] = await Promise.all([page.waitForEvent("download"), press("#messages", "Download page.svg")]);
  expect([download.suggestedFilename(), readFileSync(await download.path(), "utf8")]).toEqual([
    "page.svg",
    `${PAGE}\n`,
  ]);
  await picture("files");

  /** The agent reads the file that the prompt names. */
  const readAttached = ({ last }) => call("read_file", { path: /\/\S+\/(?:log|hint)\.txt/.exec(last)?.[0] });
  const attach = async (area: string, name: string, text: string) => {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(area, "Attach")]);
    await chooser.setFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  };
  model.script("agent", readAttached, ({ last }) => `It says: ${last}`);
  await attach("#reply-form", "log.txt", "disk full");
  await press("#reply-form", "Send");
  await shows(".message", /It says:.*disk full/s);
  await shows(".from-user", "Attached: log.txt");

  model.script("agent", shell("rm long.txt numbers.txt"));
  await tab("Review");
  await press("#decisions", "Request changes");
  await page.getByLabel("What must change?").fill("Drop the long files");
  await attach("#revision-form", "hint.txt", "they are too long");
  await picture("revise");
  await press("#revision-form", "Reopen");
  await shows("#receipt", "Subgoal 1: Drop the long files");
  await shows("#changes", "4 files");
  expect(model.seen("agent").at(-1)?.text).toMatch(/Drop the long files[\s\S]*hint\.txt/);
  await press("#decisions", "Open PR");
  await shows("#banner a", "ull request #1");
  expect(github.pulls).toHaveLength(1);

  await user.asks("/goal clear", "Goal cleared");
  await user.asks("/cd /other", "Working in");
  const desk = await visit(`${api.url}/#token=${TOKEN}`, DESKTOP, "dark");
  await desk.page.locator("#goals a", { hasText: "Fix the total" }).click();
  await desk.shows("#banner", /An earlier goal.*ull request #1/);
  await desk.shows("#receipt", "Goal achieved");
  await desk.shows("#changes .added", "+right");
  await desk.picture("earlier");
  await desk.tab("Turns");
  await desk.shows("#turns", /Turn 2.*Turn 1/);

  model.always("agent", { hang: true });
  const startIn = async (chat: string, label: string, repository = "") => {
    await desk.press("header", "New goal");
    await desk.page.getByLabel("Objective").fill(`Work in ${chat}`);
    await desk.page.getByLabel("Chat", { exact: true }).fill(chat);
    await desk.page.getByLabel("Where it works").selectOption({ label });
    if (repository) await desk.page.locator("#goal-repository").fill(repository);
    await desk.press("#goal-dialog", "Start");
  };
  await startIn("cloned", "A repository to clone…", "ada/nothing");
  await desk.shows("#goal-error", /./);
  expect((await api.json("/cloned/goal")).status).toBe(404);
  await desk.page.locator("#goal-repository").fill("ada/shop");
  await desk.press("#goal-dialog", "Start");
  await desk.shows("#banner h1", "Work in cloned");
  await api.post("cloned", "/goal next Then this");
  await api.post("cloned", "/task On the side");
  await desk.tab("Details");
  await desk.shows("#details", /Work in cloned.*builtin.*fake-model.*shop.*ada\/shop.*Then this.*On the side/);
  await desk.shows('#messages a[href^="#chat=web:task-"]', "web:task-");
  await desk.picture("details");
  await startIn("moved", "Folder: other");
  await until(async () => (await api.json("/moved/goal")).status === 200);
  expect((await api.json("/moved")).body.folder).toBe("other");
  expect([...problems, ...desk.problems]).toEqual([]);
});

test.skipIf(!CHROMIUM)("a doubt is accepted below its lines, and stays with its goal", { timeout }, async () => {
  const { user, model, bot } = await shop.shopScene("telegram", { env: HTTP_ENV });
  const api = await clientOf(bot);
  model.script("agent", write("test/total.test.js", shop.TESTS.replace("3]), 5)", "3]), 2)")));
  await user.asks(`${shop.GOAL}\nturns: 1`, "⛔");
  const { body } = await api.json(`/${user.chat.id}/goal`);
  expect(body).toMatchObject({
    status: "blocked",
    grade: "doubtful",
    warnings: [expect.stringContaining("prices add up")],
  });

  const address = `${api.url}/#token=${TOKEN}&chat=${user.chat.id}`;
  const { page, problems, shows, press, tab, go, overflow, picture } = await visit(address, PHONE, "light");
  const gradeIsInView = () =>
    page.locator("#grade h2").evaluate((node) => scrollY + node.getBoundingClientRect().bottom < innerHeight);
  await shows("#grade", /Doubtful.*was then changed.*- test\("prices add up".*5\).*\+ test\("prices add up".*2\)/s);
  await shows("#gates .test", /prices add up.*Before fails.*After no failure/);
  expect(await gradeIsInView()).toBe(true);
  await picture("doubt");
  await press("#doubt-buttons", "Accept");
  await shows("#grade", /Doubtful.*Accepted by/);

  await user.asks("/undo", "total.test.js");
  await shows("#grade", /when it was checked.*\/undo has changed the folder.*differs: test\/total/);
  expect(await page.locator("#review").getByText("This receipt").count()).toBe(1);
  await picture("undone");
  await user.asks("/undo", "total.test.js");
  await page.locator("#banner .badge", { hasText: "undone" }).waitFor({ state: "detached" });
  await user.asks("/undo", "total.test.js");

  model.script("agent", shop.FIX);
  await user.asks(shop.GOAL, "✓ Goal achieved");
  await shows("#gates", /1 of 2 fail.*2 tests.*prices add up.*Before fails.*After passes/s);
  expect([await gradeIsInView(), await overflow()]).toEqual([true, 0]);
  await picture("proven");
  const kept = /doubtful.*undone since.*\d warning/;
  await tab("Earlier");
  await shows("#earlier-goals a", kept);
  await go("");
  await shows("#goals a", kept);
  await picture("earlier-in-list");
  await page.locator("#goals a", { hasText: "Earlier goal" }).click();
  await shows("#banner.is-paused", kept);
  await shows("#grade", /Doubtful.*Accepted by.*was then changed/);
  expect(problems).toEqual([]);
});

test.skipIf(!CHROMIUM)("a pull request shows as it is, from its refusal to its merge", { timeout }, async () => {
  const made = await goalScene({ env: { ...HTTP_ENV, ...POLLING.env } });
  const { user, model, bot, github, bob, branches } = made;
  const api = await clientOf(bot);
  github.protect({ checks: ["test"] });
  model.script("agent", planOf(2)).always("agent", doingSteps());
  await user.asks("/plan Move all parts", "proposes 2 steps");
  await user.asks("/approve", "✓ Goal achieved");
  model.always("agent", "Done.");
  const address = `${api.url}/#token=${TOKEN}&chat=${user.chat.id}`;
  const [phone, desk] = [await visit(address, PHONE, "light"), await visit(address, DESKTOP, "dark")];
  const showsEverywhere = async (name: string, heading: string, state: string, details: string | RegExp) => {
    await desk.shows("#goals", new RegExp(`^${heading}.*${state}`));
    await desk.shows("#filters", `Needs you ${heading === "Needs you" ? 1 : 0}`);
    await phone.shows("#banner .badge", state);
    await phone.shows("#request", details);
    await desk.shows("#request", details);
    await Promise.all([phone.picture(name), desk.picture(name)]);
    expect(await user.asks("/goals")).toMatch(new RegExp(`^${heading}\\n.*${state}`));
  };
  await phone.shows("#steps", /Move part 1.*proven.*Move part 2.*proven/);
  await desk.shows("#goals", /^Ready for a pull request.*Open PR/);

  github.intercept = (route) => (route === "POST /pulls" ? [403, { message: "Requests are frozen" }] : undefined);
  await desk.press("#goals", "Open PR");
  await showsEverywhere("refused", "Needs you", "pull request not opened", "Requests are frozen");
  github.intercept = undefined;
  await phone.press("#request", "Try again");
  await showsEverywhere("open", "Under way", "pull request open", "It waits");

  // The chat moves on, so the agent cannot mend what follows.
  const goalId = (await api.json(`/${user.chat.id}/goal`)).body.id;
  await user.asks("/goal clear", "Goal cleared");
  for (const { go } of [phone, desk]) await go(`chat=${user.chat.id}&goal=${goalId}`);
  const check = (conclusion: string) => github.ci.run(github.headOf(github.pulls[0]), { name: "test", conclusion });
  check("failure");
  await showsEverywhere("red", "Needs you", "pull request stuck", /Checks: test failed.*send \/task/s);
  bob.push({ "bobs.txt": "" }, branches()[0]);
  await phone.shows("#request", "Somebody has pushed to it since its receipt");
  check("success");
  await showsEverywhere("ready", "Ready to merge", "ready to merge", /takes their commits too.*Checks: 1 passed/s);
  await phone.shows("#banner.is-paused", "1 warning");
  expect(await phone.button("#banner", "Merge").count()).toBe(0);
  await phone.press("#request", "Merge");
  await showsEverywhere("merged", "Over", "merged", /Merged \w/);
  expect(github.rules.merges).toHaveLength(1);
  await until(
    async () => (await desk.page.locator("#app button:enabled", { hasText: /Open PR|Merge|Try again/ }).count()) === 0,
  );
  expect([await phone.overflow(), ...phone.problems, ...desk.problems]).toEqual([0]);
});

test("a failed update needs the user until its request is closed", async () => {
  const { user, model, bot, github } = await shipped({ env: HTTP_ENV, before: needingTest });
  const api = await clientOf(bot);
  const listed = async (filter: string) => (await (await api.raw(`/api/chats?filter=${filter}`)).json()).chats;
  model.script("agent", write("deploy", privateKey()));
  await user.asks("/revise Add the key", "Nothing was pushed");
  expect((await listed("needs"))[0].standing).toMatchObject({
    shipping: "pull request not updated",
    failure: expect.stringContaining("deploy"),
    request: { isBehind: true },
    buttons: [{ label: "Leave it out" }, { label: "Push anyway" }],
  });
  github.pulls[0].state = "closed";
  await user.hears("The pull request is closed");
  expect(await listed("needs")).toEqual([]);
  expect((await listed("all"))[0].standing).toMatchObject({
    shipping: "pull request closed",
    buttons: [{ label: "Open PR" }],
  });
});

test("a chat with only tasks, or only a question, is listed, also after a restart", async () => {
  const { model, bot } = await repoScene("telegram", { env: HTTP_ENV });
  let api = await clientOf(bot);
  await api.post("parent", "/repo ada/shop");
  await api.post("parent", "/task Look around");
  await until(async () => (await api.json("/parent")).body.tasks[0]?.goal?.status === "complete");
  model.script("agent", call("ask_user", { question: "Which one?" }));
  await api.post("asks", "Fix it");
  await until(async () => (await api.json("/asks")).body.need);
  await until(async () => (await api.metric("goalpost_workers_busy")) === 0);
  await bot.stop();
  bot.start();
  api = await until(async () => {
    const next = await clientOf(bot);
    return next.url !== api.url && next;
  });
  const listed = async () => (await (await api.raw("/api/chats?by=entry")).json()).chats;
  expect(await listed()).toMatchObject([
    { id: "web:asks", heading: "Needs you", need: { reason: "Which one?" } },
    { heading: "Over", goal: { objective: "Look around" } },
    { id: "web:parent", heading: "Other chats", tasks: 1 },
  ]);
  await api.post("asks", "The first");
  await until(async () => (await listed()).length === 2);
});
