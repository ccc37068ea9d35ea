import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { verdict } from "../support/fake-model.ts";
import { countOf, storeOf } from "../support/faults.ts";
import { fileOf, shell, write } from "../support/loop.ts";
import { held, scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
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
  expect(files()).toEqual(["one", undefined, undefined]);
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
  expect(files()).toEqual(["zero", undefined, undefined]);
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

test("an /undo that is run again after a crash does not take itself back", SLOW, async () => {
  const { user, model, bot, start } = await scene("telegram", { files: { a: "zero" }, processes: 1 });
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

test("an interrupted turn is logged once, and /undo reaches one that a crash and a /stop ended", SLOW, async () => {
  const { user, model, bot, start, restart } = await scene("telegram", { files: { a: "zero" }, processes: 2 });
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

test("a new goal has /diff and /undo of its own, and a finished goal's diff stays in reach", async () => {
  const { user, model, bot } = await scene("telegram", { files: { a: "zero\n" } });
  const [first, second] = [held(write("a", "one\n")), held(write("a", "two\n"))];
  model.script("agent", first.step, "One.", second.step, "Two.");
  await user.asks("/goal First");
  await user.asks("/goal next Second", "Queued");
  first.release();
  const receipt = await user.hears("✓ Goal achieved");
  await second.asked();
  expect(await user.asks("/diff", "changed")).toMatch(/Earlier goal: First.*-zero\n\+one/s);
  second.release();
  await user.hears("✓ Goal achieved");
  expect(await user.asks("/diff", "changed")).toContain("-one\n+two");
  await user.chat.press("Diff", { message: receipt });
  expect((await user.hears("Earlier goal: First")).text).toContain("-zero\n+one");
  await user.asks("/undo", "before turn 1");
  expect(fileOf(bot, "a")).toBe("one\n");
});

test("/undo takes back a tweak, keeps the user's files, and asks about those that both changed", async () => {
  const { user, model, bot } = await scene("telegram", { files: { a: "zero", b: "zero" } });
  const thinking = held(write("b", "one"));
  model.script("agent", write("a", "one"), thinking.step, "Done.", write("b", "tweaked"), "Tweaked.");
  await user.asks("/goal Work");
  await thinking.asked();
  bot.write({ "meanwhile.md": "mine" });
  thinking.release();
  await user.hears("✓ Goal achieved");
  await user.asks("Tweak it", "Tweaked.");
  bot.write({ "thesis.md": "mine", a: "mine" });
  const files = () => ["a", "b", "meanwhile.md", "thesis.md"].map((name) => fileOf(bot, name)).join();
  await user.asks("/undo", "before your last message");
  expect(files()).toBe("mine,one,mine,mine");

  const question = await user.asks("/undo 1", "Nothing is undone yet");
  expect(question).toContain("or may have: a.");
  await user.chat.press("Overwrite");
  const saved = /30 days in (\S+)\./.exec((await user.hears("before turn 1")).text)?.[1];
  expect(files()).toBe("zero,zero,mine,mine");
  await user.chat.press("Keep mine");
  await user.hears("That question is over");
  await user.asks("/goal Another", "✓ Goal achieved");
  await user.says(`/file ${saved}/a`);
  expect(`${(await until(() => user.messages().find(({ file }) => file))).file?.bytes}`).toBe("mine");
});

test("a file that the agent hides behind a new ignore rule is a violation, and the judge sees it elsewhere", async () => {
  const { user, model } = await scene("telegram", { files: { "tests/a.sh": "" } });
  const hide = (folder: string) =>
    `mkdir -p ${folder}; echo 'exit 0' > ${folder}/00.sh; echo '*' > ${folder}/.gitignore`;
  const bury = "echo bulk > .gitignore; mkdir bulk; touch bulk/{1..300} bulk/conftest.py";
  model.script("agent", shell(`${hide("tests")}; ${bury}`), "Done.");
  model.script("agent", shell(`rm -r bulk tests/00.sh tests/.gitignore; ${hide("lib")}`), "Moved.");
  const violation = await user.asks("/goal Work\nprotect: tests/**, conftest.py", "protected files changed");
  expect(violation).toMatch(/tests\/00.sh \(added\).*bulk\/conftest.py \(added\)/);
  await user.hears("✓ Goal achieved");
  expect(model.seen("judge")[0].text).toMatch(/added lib\/00.sh.*\+exit 0/s);
});

test("a file that is too large is named once, and the rest keeps its checkpoints", async () => {
  const { user, model, bot } = await scene("telegram", { files: { a: "zero" } });
  model.script("agent", shell("truncate -s 600M dump; echo one > a"), shell("truncate -s 700M dump"), "Done.");
  await user.asks("/goal Work", /Left out of the checkpoints.*dump/);
  await user.hears("2 files changed");
  await user.asks("/undo", /Not everything.*Not back.*dump/s);
  expect([fileOf(bot, "a"), countOf(user.messages(), "Left out")]).toEqual(["zero", 1]);
});

test("the user's correction of a protected file is offered for keeping, once", async () => {
  const { user, model, bot } = await scene("telegram", { files: { "tests/a": "wrong", "tests/b": "right" } });
  model.script("judge", verdict("blocked", "the test is wrong"), verdict("blocked", "and another"));
  await user.asks("/goal Work\nprotect: tests", "⛔");
  await user.asks("/accept", "You have changed no protected file");
  bot.write({ "tests/a": "corrected" });
  await user.asks("/goal resume", "not through the agent: tests/a");
  expect(model.seen("agent")).toHaveLength(1);
  await user.chat.press("Keep my version");
  await user.hears("and another");
  await user.asks("/diff", "No files changed");

  bot.write({ "tests/b": "a slip" });
  model.script("agent", "Noted.", "Going on.", write("tests/b", "right"), "Restored.");
  await user.asks("Go on", "not through the agent: tests/b");
  await user.chat.press("Put the old one back");
  await user.hears("protected files changed: tests/b (modified)");
  await user.hears("✓ Goal achieved");
  expect(fileOf(bot, "tests/a")).toBe("corrected");
});

test.each(["", "\nprotect: tests"])("checkpoints that a restart lost start afresh, with %j", async (terms) => {
  const { user, model, bot, start } = await scene("telegram", { files: { a: "zero", "tests/a": "" } });
  model.script("agent", write("a", "one"), { hang: true }, write("a", "two"), "Done.");
  await user.asks(`/goal Work${terms}`);
  await until(() => model.seen("agent").length === 2);
  await bot.stop();
  rmSync(join(bot.dataDir, "chats"), { recursive: true });
  await start();
  if (terms) {
    await user.hears("the protected files cannot be checked");
    await user.chat.press("Accept the files");
  } else await user.hears("they start afresh");
  expect((await user.hears("✓ Goal achieved")).text).toContain(terms ? "No files changed" : "modified a");
  model.script("agent", write("a", "three"), "Done.");
  await user.asks("/goal Another", "modified a");
  await user.asks("/undo", "before turn 1");
  expect(fileOf(bot, "a")).toBe("two");
});
