import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { identify } from "../../src/workspace/process/identity.ts";
import { Bot, SHORT_LIVED } from "../support/bot.ts";
import { call, FakeModel } from "../support/fake-model.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const GATE = ["--gate", "sh test/check.sh"];
const FILES = {
  ".gitignore": "node_modules/\n.env\n",
  "node_modules/word": "right\n",
  "total.js": "wrong\n",
  "test/check.sh": "grep -qf node_modules/word total.js\n",
};
/** Prints every file with its contents' sum, the repository's own included. */
const FINGERPRINT = "find . -type f | sort | xargs cksum";

/** A repository on the branch `fix`, whose one commit makes the gate pass. */
function onBranch(bot?: Bot) {
  const user = bot ?? new Bot({});
  if (!bot) onTestFinished(() => user.close());
  const identity = { GIT_AUTHOR_NAME: "Ada", GIT_COMMITTER_NAME: "Ada", EMAIL: "ada@example.com" };
  const sh = (line: string, cwd = user.workspace) =>
    execFileSync("sh", ["-ec", line], {
      cwd,
      env: { ...user.env, ...identity },
      stdio: "pipe",
      encoding: "utf8",
    }).trim();
  user.write(FILES);
  sh("git init -qb main; git add -A; git commit -qm Start; git checkout -qb fix");
  sh("echo right > total.js; git commit -qam 'Fix the total'");
  const start = (words: string[], env = {}, cwd = user.workspace) => {
    const child = spawn(process.execPath, [...SHORT_LIVED, user.main, "verify", ...words], {
      cwd,
      env: { ...user.env, ...env },
    });
    const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { child, ended: ended.then(([stdout, stderr, [code]]) => ({ stdout, stderr, code })) };
  };
  const verify = (...given: Parameters<typeof start>) => start(...given).ended;
  const graded = async (words: string[], env = {}, cwd?: string) => {
    const { stdout, stderr, code } = await verify(["--json", ...words], env, cwd);
    expect(stdout, stderr).toMatch(/^\{.*\}\n$/);
    return { ...JSON.parse(stdout), code };
  };
  const leftOver = () => sh(`find ${user.dataDir} -type f`);
  return { bot: user, sh, start, verify, graded, leftOver };
}

test("verify grades the commits without any settings, and changes nothing", async () => {
  const { bot, sh, graded, leftOver } = onBranch();
  sh("git checkout -q main; echo more > later.txt; git add -A; git commit -qm Later; git checkout -q fix");
  sh("echo broken > total.js; git add total.js; echo 'exit 1' > test/check.sh; touch scratch.txt");
  const before = sh(FINGERPRINT);
  const gates = [...GATE, "--gate", "--timeout 1m test ! -e scratch.txt && touch made.txt"];
  expect(await graded(gates)).toMatchObject({
    code: 0,
    grade: "proven",
    objective: "Fix the total",
    base: sh("git merge-base main fix"),
    result: sh("git rev-parse fix"),
    gates: [{ command: "sh test/check.sh", exit_code: 0 }, { exit_code: 0 }],
    warnings: [],
    changed: ["modified total.js"],
    uncommitted: ["test/check.sh", "total.js", "scratch.txt"],
  });
  expect(sh(FINGERPRINT)).toBe(before);
  expect([leftOver(), existsSync(join(bot.dataDir, "goalpost.db"))]).toEqual(["", false]);
});

test("verify fails a fix that is not committed, even one that git overlooks, and says so", SLOW, async () => {
  const { sh, verify, graded } = onBranch();
  sh("echo half > total.js; git commit -qam Half; echo right > total.js");
  const { code, stdout } = await verify(GATE);
  expect([code, stdout]).toEqual([1, expect.stringContaining("Not committed, and so not graded: total.js.")]);
  sh("git update-index --assume-unchanged total.js; git init -q nested; touch nested/file");
  const { grade, gates } = await graded(["--gate", "test ! -e nested", ...GATE]);
  expect([grade, gates.map(({ exit_code }) => exit_code)]).toEqual(["failed", [0, 1]]);
  expect(await graded(["Tidy up"])).toMatchObject({ code: 0, grade: "unproven", objective: "Tidy up" });
});

test.for(["off", "landlock", "bubblewrap"])(
  "verify works in a subfolder of a dirty, detached worktree, with the sandbox %s",
  SLOW,
  async (sandbox, { skip }) => {
    const { bot, sh, verify } = onBranch();
    const worktree = join(bot.root, "work tree");
    const submodule = "git -c protocol.file.allow=always submodule -q";
    sh(`git checkout -q main; ${submodule} add "$PWD" lib; git commit -qm Lib; git rebase -q main fix`);
    sh(`git worktree add -q --detach '${worktree}' fix; cp -r node_modules '${worktree}'`);
    sh(`${submodule} update --init`, worktree);
    sh("echo broken > total.js; echo 'exit 1' > test/check.sh", worktree);
    const before = [sh(FINGERPRINT), sh(FINGERPRINT, worktree)];
    const words = ["--json", "--gate", "ls check.sh ../lib/total.js && grep -qf ../node_modules/word ../total.js"];
    const { stdout, stderr } = await verify(words, { GOALPOST_SANDBOX: sandbox }, join(worktree, "test"));
    skip(!process.env.TEST_REQUIRE_ALL && stderr.startsWith("GOALPOST_SANDBOX is"), stderr);
    expect(stdout, stderr).toContain('"grade":"proven"');
    expect([sh(FINGERPRINT), sh(FINGERPRINT, worktree)]).toEqual(before);
  },
);

test("verify doubts a gutted gate script, even if the commit's subject names it", SLOW, async () => {
  const { sh, graded } = onBranch();
  sh("git checkout -q main; cp test/check.sh all.sh; git add -A; git commit -qm Script; git checkout -qb gut");
  sh("echo true > all.sh; git commit -qam 'Fix all.sh'");
  const { code, grade, warnings } = await graded(["--gate", "sh all.sh"]);
  expect([code, grade, warnings]).toEqual([1, "doubtful", [expect.stringContaining("all.sh")]]);
});

test("verify names the cause and the fix of bad usage, and finds the base in a checkout of CI's", SLOW, async () => {
  const { bot, sh, verify, graded } = onBranch();
  const refuses = async (words: string[], said: RegExp, cwd?: string) =>
    expect(await verify(words, {}, cwd)).toEqual({ code: 2, stdout: "", stderr: expect.stringMatching(said) });
  await refuses([], /is not in a git repository/, join(bot.root, "home"));
  await refuses(["--base", "mian"], /"mian", which is no branch/);
  await refuses(["--gate", ""], /A gate needs a command/);

  const ci = join(bot.root, "ci");
  sh(`git init -q ${ci}; cd ${ci}; git remote add origin file://${bot.workspace}`);
  sh("git fetch -q --depth 1; git checkout -q --detach origin/fix", ci);
  await refuses([], /no commit in common with origin\/main.*shallow.*fetch-depth: 0/, ci);
  sh("git fetch -q --unshallow", ci);
  expect(await graded(["--base", "main"], {}, ci)).toMatchObject({ code: 0, base: sh("git rev-parse main") });

  const partial = join(bot.root, "partial");
  sh(`git config uploadpack.allowFilter true; git clone -q --filter=blob:none file://${bot.workspace} ${partial}`);
  await refuses(["--base", "main"], /partial clone.*--refetch/, partial);

  sh("git checkout -q main");
  await refuses(GATE, /no commit that main lacks.*--base/);
});

test("verify ends its gate when it is interrupted, and clears away what a killed run left", SLOW, async () => {
  const { bot, start, leftOver } = onBranch();
  const interrupt = async (signal: NodeJS.Signals) => {
    const file = join(bot.root, signal);
    const { child, ended } = start(["--gate", `echo $$ > ${file}; exec sleep 60`]);
    const pid = await until(() => existsSync(file) && Number(readFileSync(file, "utf8")), "the gate to start");
    child.kill(signal);
    return { pid, ...(await ended) };
  };
  const [killed, interrupted] = [await interrupt("SIGKILL"), await interrupt("SIGINT")];
  expect(interrupted).toMatchObject({ code: 130, stdout: "" });
  expect([identify(killed.pid), identify(interrupted.pid), leftOver()]).toEqual([undefined, undefined, ""]);
});

test("verify takes the folder's /project terms while a gateway runs", SLOW, async () => {
  const { bot, user } = await scene("telegram", { processes: 1 });
  const { graded } = onBranch(bot);
  await user.asks(
    "/project\nsetup: mkdir node_modules && echo right > node_modules/word\ngate: sh test/check.sh",
    "Saved",
  );
  const homes = () => (existsSync(join(bot.dataDir, "chats")) ? readdirSync(join(bot.dataDir, "chats")) : []);
  const before = homes();
  expect(await graded([], { GOALPOST_JUDGE_MODEL: "off" })).toMatchObject({ code: 0, grade: "proven" });
  const own = await graded(["--gate", "false"], { GOALPOST_JUDGE_MODEL: "off" });
  expect([own.code, own.gates.at(-1)]).toEqual([1, { command: "false", exit_code: 1 }]);
  expect(homes()).toEqual(before);
});

test("verify asks the judge if there is one, refuses its risky command and masks secrets", SLOW, async () => {
  const model = await FakeModel.start();
  onTestFinished(() => model.close());
  const { bot, verify, leftOver } = onBranch();
  const secret = "k3J9x0QaZ7mW2pL8";
  bot.write({ ".env": `SHOP_TOKEN=${secret}\n` });
  const verdict = { verdict: "done", reason: `It works with ${secret}.`, criteria: [] };
  model.script("judge", call("shell", { command: "git push --force" }), JSON.stringify(verdict));
  const { code, stdout, stderr } = await verify(["--json", "--gate", "cat .env; sh test/check.sh"], model.env);
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { grade: "proven", reason: expect.stringContaining("works") }]);
  expect(JSON.parse(stdout).used).toBeGreaterThan(0);
  expect(stderr).toMatch(/Nobody can approve here.*git push --force/);
  expect(stdout + stderr + model.requests[0].raw + leftOver()).not.toContain(secret);
  expect(model.violations).toEqual([]);
});
