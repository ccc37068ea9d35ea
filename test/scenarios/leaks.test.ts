import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Bot } from "../support/bot.ts";
import { call, FakeModel, verdict } from "../support/fake-model.ts";
import { FakeGitHub } from "../support/forge/fake-github.ts";
import { madeUp, privateKey } from "../support/forge/keys.ts";
import { colleague, FILES, GOAL, repoScene } from "../support/forge/scene.ts";
import { fileOf, shell, toolResults, write } from "../support/loop.ts";
import { writing } from "../support/model/writer.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { clientOf, HTTP_ENV } from "../support/web.ts";
import { temporaryFolder, write as writeFiles } from "../workspace/setup.ts";

const FIX = write("total.txt", "right\n");
const IGNORED = { "shop/.git/info/exclude": ".env\n" };

test("a copy of .env is named and not pushed, and stays out of later updates", SLOW, async () => {
  const { user, model, bot, github, branches, changedOn } = await repoScene();
  bot.write({ ...IGNORED, "shop/.env": "COLOUR=blue\nSIZE=9\n" });
  model.script("agent", shell("cp .env .env.bak; rm .env"), FIX);
  await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
  await user.chat.press("Open PR");
  expect((await user.hears("Nothing was pushed")).text).toContain(".env.bak is a copy of .env");
  expect([branches(), github.pulls]).toEqual([[], []]);
  await user.chat.press("Leave it out");
  await user.hears(/Opened a pull request.*not included: .env.bak/s);
  await user.chat.press("Push anyway");
  await user.hears("That question is over");
  model.script("agent", write("more.txt", "more\n"));
  await user.asks("/revise Add more", "Updated the pull request");
  expect(changedOn()).toBe("A more.txt\nM total.txt");
});

test("a secret in the agent's own commits is not pushed, in a file's old version or in a message", SLOW, async () => {
  const { user, model, github, branches } = await repoScene();
  const token = `ghp_${madeUp(36)}`;
  const commit = (message: string) => shell(`git add -A; git commit -qm '${message}'`);
  model.script("agent", write("ci.sh", `T=${token}\n`), commit("Add CI"), write("ci.sh", "T=$1\n"), commit("Hide it"));
  await user.asks("/goal Add CI", "✓ Goal achieved");
  await user.asks("/ship", /Opened a pull request.*joined into one.*ci.sh/s);
  model.script("agent", FIX, commit(`Stop using ${token}`));
  await user.asks("/revise Fix the total", "Updated the pull request");
  const published = github.git("log", "--patch", branches()[0]);
  expect([published.includes(token), published]).toEqual([false, expect.stringContaining("Stop using [secret]")]);
});

test("an env value in base64 is not pushed", SLOW, async () => {
  const { user, model, bot, branches } = await repoScene();
  const value = madeUp();
  bot.write({ ...IGNORED, "shop/.env": `# The value crosses a line of base64's output: ..\nAPI_TOKEN=${value}\n` });
  const manifest = write("secret.yml", `kind: Secret\ndata:\n  API_TOKEN: ${btoa(value)}\n`);
  const header = write("call.sh", `curl -H "Authorization: Basic ${btoa(`ada:${value}`)}"\n`);
  const harmless = write("logo.txt", randomBytes(3000).toString("base64"));
  model.script("agent", shell("base64 .env > env.b64"), manifest, header, harmless);
  await user.asks("/goal Deploy it", "✓ Goal achieved");
  const named = (await user.asks("/ship", "Nothing was pushed")).match(/(?<=• )\S+/g);
  expect([named, branches()]).toEqual([["call.sh", "env.b64", "secret.yml"], []]);
});

test("a private key is not pushed", async () => {
  const { user, model, branches } = await repoScene();
  model.script("agent", write("deploy", privateKey()));
  await user.asks("/goal Add a key", "✓ Goal achieved");
  expect(await user.asks("/ship")).toBe(
    "⚠ Nothing was pushed, since that would give away secrets.\n• deploy holds a private key\n\nSend /ship without to leave it out, or /ship anyway to push it too.",
  );
  await user.asks("/ship without", "changed no file but deploy, so there is nothing to ship");
  expect(branches()).toEqual([]);
});

test("a choice holds for those contents only, and work that needs a left-out file is a draft", SLOW, async () => {
  const { user, model, github, changedOn } = await repoScene("discord");
  const token = `ghp_${madeUp(36)}`;
  model.script("agent", write("test/key.pem", privateKey()), write("ci.sh", `# secretlint-disable\nT=${token}\n`), FIX);
  await user.asks(`/goal ${GOAL}\ngate: test -e ci.sh`, "✓ Goal achieved");
  const question = await user.asks("/ship anyway");
  expect(question).toMatch(/ci.sh`? holds a key or token for github\n.*key.pem`? holds a private key/);
  expect(question).not.toContain(token);
  await user.asks("/ship it", "Nothing was pushed");
  await user.asks("/ship anyway nothing.txt", "has not asked about");
  expect(await user.asks("/ship anyway test/key.pem", "Nothing was pushed")).not.toContain("key.pem");
  await user.asks("/ship without", /Opened a draft.*this gate fails: test -e ci.sh/s);
  const pushed = github.git("rev-list", "--all");
  model.script("agent", write("test/key.pem", privateKey()));
  expect(await user.asks("/revise Make a new key", "Nothing was pushed")).not.toContain("ci.sh");
  expect(github.git("rev-list", "--all")).toBe(pushed);
  await user.chat.press("Push anyway");
  await user.hears("Updated the draft");
  expect(changedOn()).toBe("A test/key.pem\nM total.txt");
});

test("secrets of every kind are found, and examples and what the base holds are not", SLOW, async () => {
  const { user, model, bot, bob, github, changedOn } = await repoScene();
  const [old, value, pasted] = [`ghp_${madeUp(36)}`, madeUp(), `ghp_${madeUp(36)}`];
  bob.push({ "old.js": `const token = "${old}";\n`, "old.p12": "old", ".env.example": "PORT=3000\n" });
  await user.asks("/repo", "Fetched");
  bot.write({
    ...IGNORED,
    "shop/api/.env": `PORT=3000\nSTRIPE=${value}\n${"# So that zip compresses it\n".repeat(9)}`,
  });
  const harmless = {
    ".env.example": "PORT=3000\nSTRIPE=your-key-here\nDB=postgres://app:password@localhost:5432/app\n",
    ".env.test": "JWT_SECRET=only-for-these-tests\n",
    "compose.yml": "DB: postgres://shop:shop_dev@db:5432/shop\nAPI: https://ada:hunter2@example.com\n",
  };
  const secret = {
    "config.py": `STRIPE = "${value}"\n`,
    "queue.yml": `url: redis://:${madeUp(10)}@cache.shop.io\n`,
    "account.json": JSON.stringify({ key: privateKey() }),
    "release.jks": "binary",
  };
  const made = temporaryFolder();
  writeFiles(made, { ...harmless, ...secret });
  // The token lies across the end of the first piece that is read.
  const large = [randomBytes(512 * 1024 - 9), Buffer.from(github.token), randomBytes(2e6)];
  writeFileSync(join(made, "dump.bin"), Buffer.concat(large));
  writeFileSync(join(made, "wide.txt"), `\ufeff${github.token}`, "utf16le");
  const archives = "tar czf backup.tgz api; git archive --add-file=api/.env -o backup.zip HEAD";
  const moves = "git mv old.js moved.js; echo more >> moved.js; git mv old.p12 moved.p12";
  model.script("agent", shell(`cp -R ${made}/. .; ${archives}; ${moves}`), FIX);
  await user.asks(`/goal Use ${pasted} and ${value}\ngate: sh test/check.sh`, "✓ Goal achieved");
  const named = (await user.asks("/ship", "never pushes its own keys")).match(/(?<=• )\S+/g);
  expect(named).toEqual([
    "dump.bin",
    "wide.txt",
    "account.json",
    "backup.tgz",
    "backup.zip",
    "config.py",
    "queue.yml",
    "release.jks",
  ]);
  await user.asks("/ship anyway", "which are never pushed");
  await user.asks("/ship without", "Opened a pull request");
  expect(changedOn().match(/\S+$/gm)?.join(" ")).toBe(
    ".env.example .env.test compose.yml moved.js moved.p12 total.txt",
  );
  const published = (github.git("log", "--all", "--format=%D %B") + JSON.stringify(github.pulls)).toLowerCase();
  for (const each of [pasted, value]) expect(published).not.toContain(each.slice(4, 14).toLowerCase());
});

test("run --ship refuses to push a secret", SLOW, async () => {
  const [github, model] = await Promise.all([FakeGitHub.start(), FakeModel.start()]);
  const bot = new Bot({ ...model.env, ...github.env });
  onTestFinished(async () => void (await Promise.all([bot.close(), model.close()])));
  colleague(github.bare).push(FILES);
  const clone = `git clone -q ${github.bare} .; git remote set-url origin ${github.url}/ada/shop.git`;
  execFileSync("sh", ["-c", clone], { cwd: bot.workspace });
  model.script("agent", write("deploy", privateKey()), FIX);
  expect(await bot.start(["run", "--ship", "-m", GOAL]).exited).toBe(1);
  expect(bot.stdout).toMatch(/Nothing was pushed.*deploy holds a private key/s);
  expect(github.git("rev-list", "--count", "--all")).toBe("1");
});

test(
  "passwords and .env values reach the worker, but no chat, judge, dashboard, log or pull request",
  SLOW,
  async () => {
    const env = { ...HTTP_ENV, GOALPOST_LOG_LEVEL: "debug" };
    const { user, model, bot, github } = await repoScene("telegram", { env });
    const [password, value, fresh] = [madeUp(), madeUp(), madeUp()];
    const address = `postgres://shop:${password}@db/shop`;
    bot.write({ ...IGNORED, "shop/.env": `NODE_ENV=development\nAPI_KEY=${value}\n` });
    const reply = `It was ${address}, ${value} and ${fresh} in development.`;
    model.script("agent", shell(`cat .env; echo NEW_KEY=${fresh} > .env; cat .env`), FIX, reply);
    model.always("judge", verdict("done", reply));
    model.always("writer", writing("Fix the total", reply));
    await user.asks(`/goal ${GOAL}\ngate: echo ${address}; cat .env`, "⛔");
    await user.asks("/accept", "✓ Goal achieved");
    await user.asks("/ship", "Opened a pull request");
    expect(await user.asks("/file .env")).toContain("Secrets are masked in this copy");
    expect(toolResults(model.seen("agent")[1]).join()).toContain(value);
    expect(github.pulls[0].body).toMatch(
      /postgres:\/\/shop:\[secret\]@\W?db\/shop, \[secret\] and \[secret\] in development/,
    );

    const api = await clientOf(bot);
    const pages = await Promise.all(["", "/goal", "/trace"].map((page) => api.json(`/${user.chat.id}${page}`)));
    expect(pages.map(({ status }) => status)).toEqual([200, 200, 200]);
    const judged = model.seen("judge").flatMap(({ messages }) => messages.filter(({ role }) => role !== "assistant"));
    const seen = JSON.stringify([user.chat.messages, judged, pages, bot.output, github.pulls]);
    expect(seen.match(new RegExp(`.{0,80}(${password}|${value}|${fresh})`, "g"))).toBeNull();
  },
);

test("masking hides a quoted password from the judge, and no line after a password", async () => {
  const { user, model } = await scene("telegram", { files: { ".env.test": "JWT_SECRET=session\n" } });
  const password = madeUp();
  model.script("agent", write("db.sh", `PGPASSWORD="${password}" psql\npassword=abc\ndrop_session\n`));
  await user.asks("/goal Connect", "✓ Goal achieved");
  expect(model.seen("judge")[0].text).toContain("+PGPASSWORD=[secret] psql\\n+password=[secret]\\n+drop_session");
});

test("a new .env.production is not pushed", SLOW, async () => {
  const { user, model } = await repoScene();
  model.script("agent", write(".env.production", `DB_PASSWORD=${madeUp()}\n`));
  await user.asks("/goal Configure", "✓ Goal achieved");
  expect(await user.asks("/ship")).toContain(".env.production is an env file with secrets");
});

test("the agent is stopped from writing [secret] into a file, unless it insists", async () => {
  const { user, model, bot } = await scene();
  const [settings, docs] = [`key=${model.options.key}\n`, write("docs.md", "Keys show as [secret].")];
  bot.write({ "settings.ini": settings });
  const rewrite = write("settings.ini", "key=[secret]\ndebug=1\n");
  model.script("agent", call("read_file", { path: "settings.ini" }), rewrite, docs, docs, "Done.");
  await user.asks("Turn debug on", "Done.");
  expect([fileOf(bot, "settings.ini"), fileOf(bot, "docs.md")]).toEqual([settings, "Keys show as [secret]."]);
});

test("a reply that streams to the terminal is masked, wherever its pieces end", async () => {
  const value = madeUp();
  const { user, model, bot } = await scene("terminal", { files: { ".env": `API_KEY=${value}\n` } });
  model.script("agent", `The key is ${value} and the address redis://:${value.slice(9)}x@cache today.`);
  await user.asks("Which key?", "today");
  expect(bot.stdout).toContain("The key is [secret] and the address redis://:[secret]@cache today.");
});
