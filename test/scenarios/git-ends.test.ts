import { spawn } from "node:child_process";
import { once } from "node:events";
import fs, { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Bot } from "../support/bot.ts";
import { FakeGitHub } from "../support/forge/fake-github.ts";
import { colleague, FILES, GOAL, repoScene } from "../support/forge/scene.ts";
import { isRunning, write } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";
import { temporaryFolder } from "../workspace/setup.ts";

const FIX = write("total.txt", "right\n");
const BEFORE_PUSH = "service=git-receive-pack";
const PUSH = "POST /ada/shop/git-receive-pack";
const forEver = () => new Promise<undefined>(() => {});

/** The processes that talk to this host. */
function clientsOf({ url }: FakeGitHub) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(`${url}/`);
    } catch {
      return false;
    }
  });
}

/** Holds back the requests that match, and resolves when one has come. */
function holdBack(github: FakeGitHub, wanted: string) {
  let hasCome = false;
  github.delay = (route) => {
    hasCome ||= route.includes(wanted);
    return route.includes(wanted) ? forEver() : undefined;
  };
  return until(() => hasCome, `a request for ${wanted}`);
}

function mirrorOf(bot: Bot) {
  const folder = join(bot.dataDir, "repositories");
  return join(folder, readdirSync(folder)[0]);
}

async function provenScene(options = {}) {
  const context = await repoScene("telegram", options);
  context.model.script("agent", FIX);
  await context.user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
  return context;
}

test("/stop ends a push with all its processes, and says how far it got", SLOW, async () => {
  const { user, github, branches } = await provenScene();
  for (const [step, said] of [
    [BEFORE_PUSH, "/ship was cancelled by /stop. Nothing was pushed."],
    [PUSH, "has not taken it so far"],
  ]) {
    await Promise.all([holdBack(github, step), user.says("/ship")]);
    expect(clientsOf(github)).not.toEqual([]);
    await user.asks("/stop", said);
    expect([clientsOf(github), branches()]).toEqual([[], []]);
    await user.hears("⏹ Stopped.");
  }
  github.delay = undefined;
  github.intercept = (route) => (route === PUSH ? forEver() : undefined);
  await user.says("/ship");
  await until(() => branches().length);
  await user.asks("/stop", "its push had already reached goalpost/fix-the-total");
  await user.hears("⏹ Stopped.");
  await user.asks("/stop", "Nothing is running.");
  await user.asks("/ship", "pull request: http");
  expect([github.pulls.length, github.git("rev-list", "--count", "--all")]).toEqual([1, "2"]);
});

test("/stop ends an automatic push, a fetch and a task's clone", SLOW, async () => {
  const { user, model, github } = await provenScene({ kind: "thread" });
  await user.asks("/ship", "Opened a pull request");
  model.script("agent", write("more.txt", ""));
  for (const [command, step, said] of [
    ["/revise Add more", BEFORE_PUSH, "The update of the pull request was cancelled by /stop. Nothing was pushed."],
    ["/repo", "git-upload-pack", "/repo was cancelled by /stop."],
    ["/task Fix more", "git-upload-pack", "Dropped 1 task"],
  ]) {
    await Promise.all([holdBack(github, step), user.says(command)]);
    await user.asks("/stop", said);
    expect(clientsOf(github)).toEqual([]);
  }
  expect(github.git("rev-list", "--count", "--all")).toBe("2");
});

test("/stop ends an ssh that ignores SIGTERM", async () => {
  const pidFile = join(temporaryFolder(), "pid");
  const ssh = `trap '' TERM; echo $$ > ${pidFile}; exec sleep 600 #`;
  const { user } = await scene("telegram", { env: { GIT_SSH_COMMAND: ssh } });
  await user.says("/repo git@example.invalid:ada/shop.git");
  const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, "utf8")));
  await user.asks("/stop", "/repo was cancelled by /stop.");
  expect(isRunning(pid)).toBe(false);
  await user.hears("⏹ Stopped.");
});

test.each(["SIGTERM", "SIGKILL"] as const)("git does not outlive Goalpost's %s", SLOW, async (signal) => {
  const { user, bot, github, start, branches } = await provenScene({ processes: 1 });
  await Promise.all([holdBack(github, BEFORE_PUSH), user.says("/ship")]);
  await bot.stop(signal);
  await until(() => clientsOf(github).length === 0);
  await user.says("/stop");
  await start();
  await user.hears("/ship was cancelled by /stop");
  await user.hears("⏹ Stopped.");
  expect(branches()).toEqual([]);
});

test("what a killed git left is removed, but not a live git's lock", SLOW, async () => {
  const { user, bot, bob } = await repoScene();
  const [mirror, checkout] = [mirrorOf(bot), join(bot.workspace, "shop")];
  const deadDraft = `.goalpost-${process.pid}-000000000000-0123456789`;
  const inMirror = ["config.lock", "HEAD.lock", "refs/heads/main.lock", "objects/pack/tmp_pack_a1", `${deadDraft}/a`];
  const left = [
    ...inMirror.map((path) => join(mirror, path)),
    ...["index.lock", "refs/remotes/origin/main.lock"].map((path) => join(checkout, ".git", path)),
    join(bot.workspace, deadDraft, "a"),
  ];
  for (const path of left) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "");
  }
  bob.push({ "yarn.lock": "" });
  await user.asks("/repo", "The checkout has the newest");
  expect(left.filter(existsSync)).toEqual([]);

  for (const [cwd, ref, lock] of [
    [mirror, "refs/heads/main", join(mirror, "refs/heads/main.lock")],
    [checkout, "refs/remotes/origin/main", join(checkout, ".git/refs/remotes/origin/main.lock")],
  ]) {
    const git = spawn("git", ["update-ref", "--stdin"], { cwd });
    onTestFinished(() => void git.kill());
    git.stdin.write(`start\nupdate ${ref} HEAD~\nprepare\n`);
    await until(() => existsSync(lock));
    bob.push({ "notes.txt": cwd });
    expect([await user.asks("/repo"), existsSync(lock)]).toEqual([expect.stringMatching(/another git/i), true]);
    git.kill("SIGKILL");
    await once(git, "exit");
    await user.asks("/repo", "The checkout has the newest");
  }
  expect(existsSync(join(checkout, "yarn.lock"))).toBe(true);
});

test("a fetch that fills the disk is ended, and leaves nothing", async () => {
  const github = await FakeGitHub.start();
  colleague(github.bare).push(FILES);
  const { user, bot } = await scene("telegram", { env: github.env });
  await Promise.all([holdBack(github, "POST"), user.says("/repo ada/shop")]);
  const full = vi.spyOn(fs, "statfsSync").mockReturnValue({ ...fs.statfsSync(bot.root), bavail: 0 });
  const makeRoom = () => {
    full.mockRestore();
    syncBuiltinESMExports();
  };
  onTestFinished(makeRoom);
  syncBuiltinESMExports();
  await user.hears("is nearly full");
  expect([clientsOf(github), readdirSync(join(bot.dataDir, "repositories"))]).toEqual([[], []]);
  makeRoom();
  github.delay = undefined;
  await user.asks("/repo ada/shop", "Cloned");
});
