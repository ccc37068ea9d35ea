import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CHROMIUM } from "../support/browser.ts";
import { DESKTOP, PHONE, timeout, visit } from "../support/dashboard.ts";
import { approving, call } from "../support/fake-model.ts";
import { GOAL, repoScene } from "../support/forge/scene.ts";
import { shell, write } from "../support/loop.ts";
import { PNG } from "../support/phone.ts";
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
  await shows("#receipt", /Proven: a check fails.*Goal achieved: the total is right/);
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
  await desk.picture("details");
  await startIn("moved", "Folder: other");
  await until(async () => (await api.json("/moved/goal")).status === 200);
  expect((await api.json("/moved")).body.folder).toBe("other");
  expect([...problems, ...desk.problems]).toEqual([]);
});

test.skipIf(!CHROMIUM)("a doubtful goal shows its lines, and a tap accepts it", { timeout }, async () => {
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

  const { problems, shows, press, picture } = await visit(
    `${api.url}/#token=${TOKEN}&chat=${user.chat.id}`,
    PHONE,
    "light",
  );
  await shows("#receipt", /Doubtful.*was then changed.*- test\("prices add up".*5\).*\+ test\("prices add up".*2\)/s);
  await picture("doubt");
  await press("main", "Accept");
  await shows("#receipt", /Doubtful, and accepted.*Goal achieved/s);
  expect(problems).toEqual([]);
});
