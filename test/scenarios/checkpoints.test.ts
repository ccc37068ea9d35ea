import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { verdict } from "../support/fake-model.ts";
import { storeOf } from "../support/faults.ts";
import { fileOf, shell, write } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { until } from "../support/until.ts";

test("/diff and /undo reach finished and stopped turns, and leave the user's repository alone", async () => {
  const { user, model, bot } = await scene("telegram", { files: { a: "zero\n", ".gitignore": "ignored\n" } });
  const run = (command: string) => execFileSync("sh", ["-c", command], { cwd: bot.workspace, env: bot.env }).toString();
  run("git init -q && git add a && git -c user.name=Test -c user.email=test@example.com commit -qm start");
  const repository = () => run("find .git -type f -exec cksum {} + | sort");
  const untouched = repository();
  const files = () => ["a", "b", "ignored"].map((name) => fileOf(bot, name)?.trim());

  model.always("judge", verdict("continue", "more"));
  model.script("agent", write("a", "one\n"), "One.", shell("echo two | tee a b ignored"), "Two.");
  model.script("agent", write("a", "three\n"), { hang: true });
  await user.asks("/goal Count");
  await until(() => model.seen("agent").length === 6);
  expect(await user.asks("/diff", "changed")).toMatch(/2 files changed \(\+2 −1\)[\s\S]*-zero\n\+three/);
  await user.asks("/undo", "/stop first");
  await user.asks("/stop", "⏹");

  await user.asks("/undo", "before turn 3");
  expect(files()).toEqual(["two", "two", "two"]);
  await user.asks("/undo", "before the last /undo");
  expect(files()).toEqual(["three", "two", "two"]);
  await user.asks("/undo 2", "before turn 2");
  expect(files()).toEqual(["one", undefined, "two"]);
  await user.asks("/undo 1", "before turn 1");
  await user.asks("/diff", "No files changed");

  // A bare /undo passes over a stopped turn that changed nothing, and reaches a user's own turn.
  model.script("agent", write("a", "aside\n"), "Changed.", { hang: true });
  await user.asks("Change it", "Changed.");
  expect(model.seen("agent")[6].last).toContain("/undo");
  await user.asks("/goal resume");
  await until(() => model.seen("agent").length === 9);
  await user.asks("/stop", "⏹");
  await user.asks("/undo", "before your last message");
  expect(files()).toEqual(["zero", undefined, "two"]);
  expect(repository()).toBe(untouched);
});

test("a protect: pattern that matches nothing, or only ignored files, is reported", async () => {
  const files = { "tests/a.js": "", "local.cfg": "", ".gitignore": "*.cfg\n" };
  const { user, model } = await scene("telegram", { files });
  model.script("judge", verdict("blocked", "hold on"));
  await user.asks("/goal Work\nprotect: tests\nprotect: tset/**\nprotect: local.cfg");
  expect(await user.hears("⚠ No file is protected by tset/**, local.cfg:")).toMatchObject({ loud: true });
  await user.hears("⛔");
  await user.asks("/goal edit protect: test/**", "⚠ No file is protected by test/**:");
  await user.asks("/goal edit protect: tests/**\nprotect: !tests/a.js", "Goal edited");
  await user.asks("/goal status", "Status:");
  expect(user.messages().filter(({ text }) => text.startsWith("⚠"))).toHaveLength(2);
});

test("without git, protect: is refused and a goal says that checkpoints are off", async () => {
  const { user, model } = await scene("telegram", { files: { a: "" }, env: { PATH: "/nonexistent" } });
  expect(await user.asks("/goal Work\nprotect: a")).toMatch(/protect: needs checkpoints.*git/);
  await user.asks("/goal status", "There is no goal");
  model.script("agent", write("b", "b"), "Wrote it.");
  await user.asks("/goal Work", "Checkpoints are off");
  expect((await user.hears("✓ Goal achieved")).text).toContain("Files changed: unknown");
  for (const command of ["/diff", "/undo"]) await user.asks(command, "Checkpoints are off");
});

test("an /undo that is run again after a crash does not take itself back", async () => {
  const { user, model, bot, start } = await scene("telegram", { files: { a: "zero" } });
  const store = storeOf(bot);
  model.script("agent", write("a", "one"), "One.");
  await user.asks("/goal Count", "✓ Goal achieved");
  await store.fail("NEW.key LIKE 'chat:%' AND NEW.value LIKE '%The files are back%'");
  await user.says("/undo");
  await until(() => bot.stderr.includes("result was not stored"));
  await bot.stop("SIGKILL");
  await store.mend();
  await start();
  expect((await user.hears("The files are")).text).toMatch(/back as they were before turn 1.*modified a/s);
  expect(fileOf(bot, "a")).toBe("zero");
  await user.asks("/undo", "before the last /undo");
  expect(fileOf(bot, "a")).toBe("one");
});

test("an /undo that was refused means the same when it is sent again", async () => {
  const { user, model, bot } = await scene("telegram", { files: { a: "zero", ".gitignore": "*.log\n" } });
  model.script("agent", shell("rm a; mkdir a; touch a/kept.log"), "Done.");
  await user.asks("/goal Work", "✓ Goal achieved");
  await user.asks("/undo", "Move it away first");
  execFileSync("rm", ["-r", "a"], { cwd: bot.workspace });
  expect(await user.asks("/undo")).toContain("before turn 1");
  expect(fileOf(bot, "a")).toBe("zero");
});

test("an interrupted turn is logged once, and /undo reaches one that a crash and a /stop ended", async () => {
  const { user, model, bot, start, restart } = await scene("telegram", { files: { a: "zero" } });
  model.script("agent", write("a", "one"), { hang: true }, "One.", write("a", "two"), { hang: true });
  model.script("judge", verdict("continue", "more"));
  await user.says("/goal Count");
  await until(() => model.seen("agent").length === 2);
  await restart("SIGTERM");
  await until(() => model.seen("agent").length === 5);
  await bot.stop("SIGKILL");
  await user.says("/stop");
  await start();
  await user.hears("⏹");
  const log = await user.asks("/goal log", "Turn 1");
  expect(log.match(/Turn \d · \w+/g)).toEqual(["Turn 1 · continue", "Turn 2 · stopped"]);
  await user.asks("/undo", "before turn 2");
  expect(fileOf(bot, "a")).toBe("one");
});

test("a new goal prunes the last one's checkpoints, and has /diff and /undo of its own", async () => {
  const { user, model, bot } = await scene("telegram", { files: { a: "zero\n" } });
  const oldContent = execFileSync("git", ["hash-object", "a"], { cwd: bot.workspace }).toString().trim();
  const isKept = () => execFileSync("find", [bot.dataDir, "-name", oldContent.slice(2)]).length > 0;
  model.script("agent", write("a", "one\n"), "One.", write("a", "two\n"), "Two.");
  await user.asks("/goal First", "✓ Goal achieved");
  expect(isKept()).toBe(true);
  await user.asks("/goal Second", "✓ Goal achieved");
  expect(isKept()).toBe(false);
  expect(await user.asks("/diff", "changed")).toContain("-one\n+two");
  await user.asks("/undo", "before turn 1");
  expect(fileOf(bot, "a")).toBe("one\n");
});
