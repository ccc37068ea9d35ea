import { execSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { storeOf } from "../support/faults.ts";
import { GOAL, goalScene } from "../support/forge/scene.ts";
import { shell } from "../support/loop.ts";
import { until } from "../support/until.ts";

const FIX = "echo right > total.txt";
const USERS_WORK = `echo mine >> notes.txt; touch mine; git add mine
  git -c user.name=Ada -c user.email=ada@example.com commit -qm Mine`;

/** A scene whose git can be held after the last step of a move, before the move is stored as done. */
async function withHeldGit() {
  const folder = mkdtempSync(join(tmpdir(), "held-git-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [armed, holding] = [join(folder, "armed"), join(folder, "holding")];
  const git = execSync("command -v git").toString().trim();
  const program = `#!/bin/sh
    [ -e ${armed} ] || exec ${git} "$@"
    ${git} "$@" || exit
    case "$*" in *"reset -q") mv ${armed} ${holding}; while [ -e ${holding} ]; do sleep 0.02; done;; esac`;
  writeFileSync(join(folder, "git"), program, { mode: 0o755 });
  const made = await goalScene({ processes: 1, env: { PATH: `${folder}:${process.env.PATH}` } });
  const holdAt = async (message: string) => {
    writeFileSync(armed, "");
    await made.user.says(message);
    await until(() => existsSync(holding), "git to be held");
  };
  return { ...made, holdAt, release: () => rmSync(holding) };
}

test("/stop lets a move end, so a resumed goal leaves the user's later work alone", async () => {
  const { user, model, bot, bob, sh, holdAt, release } = await withHeldGit();
  bob.push({ "notes.txt": "bob\n" });
  await holdAt(`/goal ${GOAL}`);
  const store = storeOf(bot);
  const received = async () => (await store.record(user.chat.id)).receivedIds.length;
  const before = await received();
  await user.says("/stop");
  await until(async () => (await received()) > before, "/stop to arrive");
  release();
  await user.hears("Goal stopped");
  sh(USERS_WORK);
  model.script("agent", shell(FIX));
  await user.asks("/goal resume", "✓ Goal achieved");
  expect([sh("cat notes.txt"), sh("git log --all --format=%s")]).toEqual([
    "bob\nmine",
    expect.stringContaining("Mine"),
  ]);
});

test("what the user does between a kill in a move and the restart is saved, and they are told where", async () => {
  const { user, model, bot, bob, sh, start, holdAt, release } = await withHeldGit();
  bob.push({ "notes.txt": "bob\n" });
  await holdAt(`/goal ${GOAL}`);
  await bot.stop("SIGKILL");
  release();
  sh(USERS_WORK);
  model.script("agent", shell(FIX));
  await start();
  const [saved] = /goalpost\/saved-\w+/.exec((await user.hears("is saved on its branch")).text);
  expect([sh(`git show ${saved}:notes.txt`), sh(`git log -1 --format=%s ${saved}^`)]).toEqual(["bob\nmine", "Mine"]);
  await user.hears("✓ Goal achieved");
});

test("a /repo reset that a kill has cut short still names the branch with what it saved", async () => {
  const { user, bot, sh, start, holdAt, release } = await withHeldGit();
  sh("echo loose > loose");
  await holdAt("/repo reset");
  await bot.stop("SIGKILL");
  release();
  await start();
  const [saved] = /goalpost\/saved-\w+/.exec((await user.hears("The checkout is clean")).text);
  expect(sh(`git show ${saved}:loose`)).toBe("loose");
});
