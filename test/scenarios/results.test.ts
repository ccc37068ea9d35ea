import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { fakeAgent } from "../support/acp/settings.ts";
import { call } from "../support/fake-model.ts";
import { colleague, FILES, GOAL, repoScene } from "../support/forge/scene.ts";
import { fileOf, shell, write } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { clientOf, HTTP_ENV } from "../support/web.ts";

const FIX = write("total.txt", "right\n");
const SANDBOXED = { env: { GOALPOST_SANDBOX: "auto" } };

/** A step of the model's during which the user writes files. */
const meanwhile = (bot, files: Record<string, string>, step) => () => {
  bot.write(files);
  return step;
};

test("what the user writes during or after a goal is in no receipt, diff, page or pull request", async () => {
  const { user, model, bot, github, branches, changedOn } = await repoScene("telegram", { env: HTTP_ENV });
  const mine = { "shop/notes.md": "private\n", "shop/notes.txt": FILES["notes.txt"].replace("1", "private") };
  const commitAll = shell("echo agents >> notes.txt; echo >> notes.md; git add -A; git commit -qm 'Add a note'");
  model.script("agent", FIX, meanwhile(bot, mine, commitAll));
  const receipt = await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
  expect(receipt).toMatch(
    /2 files changed \(\+2 −1\).*\nResult \w{7}, on main.*\n.*no part of the result: notes.md, notes.txt/,
  );
  bot.write({ "shop/total.txt": "private\n" });
  const api = await clientOf(bot);
  const goal = `/${user.chat.id}/goals/${(await api.json(`/${user.chat.id}/goal`)).body.id}`;
  const { before, after } = (await api.json(`${goal}/changes`)).body;
  const { diff } = (await api.json(`${goal}/diff?before=${before}&after=${after}`)).body;
  expect(await user.asks("/diff")).toContain(diff.trimEnd());
  await user.chat.press("Open PR");
  await user.hears("Opened a pull request");
  expect([changedOn(), github.git("diff", "main", branches()[0])]).toEqual([
    "M notes.txt\nM total.txt",
    diff.trimEnd(),
  ]);
  expect(github.git("log", "--patch", "--all") + JSON.stringify(github.pulls)).not.toMatch(/private|notes.md/);
  expect(model.seen("judge")[0].text).not.toContain("+private");
});

describe("a gate that passes only in the folder does not complete a goal", SLOW, () => {
  test.each([
    [
      "an edit that git is told to overlook",
      "git update-index --assume-unchanged total.txt; echo right > total.txt",
      "sh test/check.sh",
      "total.txt",
    ],
    ["a file under an old ignore rule", "mkdir lib; echo 'exit 0' > lib/a.sh; touch b", "sh lib/a.sh", "lib/a.sh"],
    ["a file under a new ignore rule", "echo 'exit 0' > a.sh; echo a.sh >> .gitignore", "sh a.sh", "a.sh"],
    [
      "a file that git no longer tracks",
      "git rm -q --cached notes.txt; echo notes.txt >> .gitignore",
      "test -e notes.txt",
      "",
    ],
    ["a mode that git is told to overlook", "git config core.fileMode false; echo 'exit 0' > a; chmod +x a", "./a", ""],
    ["an empty folder", "mkdir uploads; touch b", "test -d uploads", ""],
  ])("%s", async (_, command, gate, named) => {
    const { user, model, bob } = await repoScene("telegram", SANDBOXED);
    bob.push({ ".gitignore": "lib/\n" });
    model.script("agent", shell(command));
    const reason = await user.asks(`/goal Fix it\ngate: ${gate}\nturns: 1`, /↻|⏸|✓/);
    expect(reason).toContain(`gate failed on the result${named && `, which leaves out ${named}`}`);
  });

  test("the user's file, until /accept makes it part of the base", async () => {
    const { user, model, bot } = await repoScene();
    model.script("agent", meanwhile(bot, { "shop/data.csv": "1\n" }, FIX));
    await user.asks(`/goal ${GOAL}\ngate: test -e data.csv`, /paused.*on the result, which leaves out data.csv/);
    await user.asks("/accept", "✓ Goal achieved");
    await user.asks("/ship", /Opened a draft.*this gate fails: test -e data.csv.*not included: data.csv/s);
  });
});

test("a plain message's changes have a diff and an undo, and one tap makes them a goal to ship", SLOW, async () => {
  const { user, model, bot, github, changedOn } = await repoScene();
  await user.asks("/project gate: sh test/check.sh", "Saved");
  model.script("agent", write("total.txt", "wronger\n"), "Changed.", FIX, "Fixed.");
  await user.asks("Change the total", "Changed.");
  await user.asks("/undo", "back as");
  await user.asks("/prove", "No message has changed a file");
  await user.asks("Fix the total", "Fixed.");
  bot.write({ "shop/notes.md": "mine" });
  expect(await user.asks("/diff")).toMatch(/^For your messages: 1 file changed.*\+right/s);
  await user.asks("/ship", "Only a goal's result is shipped");
  await user.chat.press("Make it a goal");
  await user.hears(/✓ Goal achieved.*failed at the start.*1 file changed/s);
  await user.asks("/ship", "Opened a pull request");
  expect(changedOn()).toBe("M total.txt");

  model.script("agent", write("doc.txt", "doc\n"), "Written.");
  await user.asks("Write the doc", "Written.");
  await user.asks("/diff", /Since the goal, for your messages.*\+doc/s);
  await user.hears(/The goal itself.*\+right/s);
  await user.asks("/project clear");
  await user.asks("/prove gate: test -s doc.txt", /✓ Goal achieved.*1 file changed.*added doc.txt/s);
  await user.asks("/undo 1", "back as");
  expect([fileOf(bot, "shop/doc.txt"), fileOf(bot, "shop/total.txt")]).toEqual([undefined, "right\n"]);
  await user.asks("/ship", "Opened a pull request");
  expect([github.pulls[1].title, changedOn(github.pulls[1].branch)]).toEqual(["Write the doc", "A doc.txt"]);
});

test("outside a repository, a message's changes become a goal too, and the user's edits are not its work", async () => {
  const { user, model, bot } = await scene("telegram", { files: { "total.txt": "wrong\n" } });
  model.script("agent", FIX, "Fixed.", meanwhile(bot, { "notes.md": "mine" }, "Checked."));
  await user.asks("Fix the total", "Fixed.");
  await user.asks(
    "/prove gate: grep right total.txt",
    /failed at the start\n1 file changed.*\n.*no part of the result: notes.md/,
  );
});

test("the agent's commits stay commits, with what it left uncommitted after them", SLOW, async () => {
  const { user, model, github, branches } = await repoScene("telegram", {
    env: { GOALPOST_GIT_AUTHOR: "Ada <ada@example.com>" },
  });
  const commit = (name: string) =>
    shell(`echo ${name} > ${name}.txt; git add ${name}.txt; git commit -qm 'Add ${name}'`);
  model.script("agent", shell("git checkout -qb fix"), commit("a"), commit("b"), FIX);
  const [, result] = /Result (\w+)/.exec(await user.asks(`/goal ${GOAL}`, "✓ Goal achieved"));
  await user.asks("/ship", "Opened a pull request");
  expect(github.git("rev-parse", "--short=7", branches()[0])).toBe(result);
  model.script("agent", commit("c"));
  await user.asks("/revise Add c", "Updated the pull request");
  const log = github.git("log", "--reverse", "--format=%ae %s", "--name-only", `main..${branches()[0]}`);
  expect(log.replace(/\s+/g, " ").replaceAll("ada@example.com ", "")).toBe(
    "Add a a.txt Add b b.txt Fix the total total.txt Add c c.txt",
  );
});

test.each([
  ["checks out another branch", "git checkout -q develop", "develop", "M total.txt"],
  ["branches off another branch", "git checkout -qb fix origin/develop", "develop", "M total.txt"],
  ["checks out a branch that is behind", "git checkout -q stable", "stable", "M total.txt"],
  ["takes the last commit back", "git reset -q --hard HEAD~", "main", "D last.txt\nM total.txt"],
])("an agent that %s gets the right base", SLOW, async (_, command, base, changes) => {
  const { user, model, bob, github } = await repoScene();
  bob.push({ "feature.txt": "" }, "develop");
  bob.sh("git push -q origin origin/main:refs/heads/stable");
  bob.push({ "last.txt": "" });
  model.script("agent", shell(command), FIX);
  await user.asks(`/goal ${GOAL}`, `, on ${base} (`);
  await user.asks("/ship", `Opened a pull request${base === "main" ? ":" : ` into ${base}`}`);
  const [{ base: into, branch }] = github.pulls;
  expect([into, github.git("diff", "--name-status", `${into}...${branch}`).replaceAll("\t", " ")]).toEqual([
    base,
    changes,
  ]);
});

test("a merge of another branch is a draft that says so", SLOW, async () => {
  const { user, model, bob } = await repoScene();
  bob.push({ "feature.txt": "" }, "develop");
  model.script("agent", shell("git merge -q --no-ff origin/develop"), FIX);
  await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
  await user.asks("/ship", /Opened a draft.*The agent has merged develop, which would go into main too/s);
});

test(
  "an un-ignored file and a folder that became a link are shipped, and installed packages are not",
  SLOW,
  async () => {
    const { user, model, bot, changedOn } = await repoScene("telegram", SANDBOXED);
    bot.write({ "shop/keep.log": "wanted\n" });
    const install = "mkdir -p node_modules/a; touch node_modules/a/index.js";
    model.script("agent", shell(`echo '!keep.log' >> .gitignore; mv test checks; ln -s checks test; ${install}`), FIX);
    await user.asks(`/goal ${GOAL}\ngate: test -e keep.log`, /⛔.*removed: test\/check.sh/s);
    await user.asks("/accept", /✓ Goal achieved.*added keep.log/s);
    await user.asks("/ship", "Opened a pull request");
    expect(changedOn()).toBe("M .gitignore\nR100 test/check.sh checks/check.sh\nA keep.log\nA test\nM total.txt");
  },
);

test("a filtered file goes out as git stores it, or not at all", SLOW, async () => {
  const { user, model, bot, bob, github, branches } = await repoScene("telegram", SANDBOXED);
  bob.push({ ".gitattributes": "vault/** filter=crypt\n*.psd filter=lfs\n", "old.psd": "pointer\n" });
  const steps = [
    shell("mkdir -p vault; echo plain > vault/a; git config filter.crypt.clean cat; git add -A; git commit -qm A"),
  ];
  model.script("agent", ...steps);
  await user.asks("/goal Add a", /✓ Goal achieved.*filter "crypt" is not set up.*vault\/a/s);
  await user.asks("/ship", "would go out unfiltered: vault/a");
  await user.asks("/repo reset", "clean");

  const rot13 = "tr a-z n-za-m";
  execFileSync("sh", ["-c", `git config filter.crypt.clean '${rot13}'; git config filter.crypt.smudge '${rot13}'`], {
    cwd: join(bot.workspace, "shop"),
  });
  model.script("agent", shell("mkdir -p vault; echo plain > vault/a; git mv old.psd new.psd"));
  await user.asks("/goal Add a\ngate: grep plain vault/a", "✓ Goal achieved");
  await user.asks("/ship", "Opened a pull request");
  expect(github.git("show", `${branches()[0]}:vault/a`)).toBe("cynva");

  model.script("agent", write("new.psd", "pixels"));
  await user.asks("/revise Paint it", /not updated.*does not upload to Git LFS: new.psd/);
  expect(github.git("log", "--all", "--patch")).not.toMatch(/plain|pixels/);
});

describe("submodules", SLOW, () => {
  async function withSubmodule() {
    const made = await repoScene("telegram", SANDBOXED);
    const { github, bob } = made;
    const path = join(github.root, "ada/lib");
    execFileSync("git", ["init", "-q", "--bare", "-b", "main", path]);
    const lib = colleague(path);
    lib.push({ "version.txt": "1\n" });
    const entry = `git update-index --add --cacheinfo 160000,${lib.sh("git rev-parse HEAD")},lib; mkdir lib`;
    bob.sh(entry);
    bob.push({ ".gitmodules": '[submodule "lib"]\n\tpath = lib\n\turl = ../lib\n' });
    lib.push({ "version.txt": "2\n" });
    return { ...made, lib };
  }

  test("are cloned, stay submodules, and can be bumped", async () => {
    const { user, model, bot, github, lib, changedOn, join: anotherChat } = await withSubmodule();
    await anotherChat().asks("/repo ada/shop", "Cloned");
    expect(fileOf(bot, "shop-2/lib/version.txt")).toBe("1\n");
    model.script("agent", shell("git submodule update --init"), FIX);
    await user.asks(`/goal ${GOAL}\ngate: grep 1 lib/version.txt`, /✓ Goal achieved.*1 file changed/s);
    await user.asks("/ship", "Opened a pull request");
    expect(changedOn()).toBe("M total.txt");

    model.script("agent", shell("git -C lib checkout -q origin/main"));
    await user.asks(
      "/goal Bump lib\ngate: grep 2 lib/version.txt",
      /✓ Goal achieved.*failed at the start.*modified lib\n/s,
    );
    await user.asks("/ship", "Opened a pull request");
    expect(github.git("rev-parse", `${github.pulls[1].branch}:lib`)).toBe(lib.sh("git rev-parse HEAD"));
    github.pulls[1].state = "closed";
    await user.asks("/goal Look\ngate: grep 1 lib/version.txt", "✓ Goal achieved");
  });

  test("changes inside one prove nothing, and a commit that nobody can fetch is not shipped", async () => {
    const { user, model, bot } = await withSubmodule();
    model.script("agent", write("lib/version.txt", "3\n"), "Done.", shell("git -C lib commit -qam Three"));
    await user.asks("/goal Make it 3\ngate: grep 3 lib/version.txt", "on the result, which leaves out lib/");
    await user.hears("✓ Goal achieved");
    await user.asks("/ship", "which its own repository lacks");
    expect(existsSync(join(bot.workspace, "shop/lib/.git"))).toBe(true);
  });

  test("a repository that the agent leaves inside the project is sent back", async () => {
    const { user, model, changedOn } = await repoScene();
    const nested = "git init -q app; cd app; touch a; git add a; git commit -qm A";
    model.script("agent", shell(nested), "Done.", shell("rm -rf app/.git"));
    await user.asks("/goal Add an app", "none of the files in app");
    await user.hears("✓ Goal achieved");
    await user.asks("/ship", "Opened a pull request");
    expect(changedOn()).toBe("A app/a");
  });
});

test("a goal in a subfolder, begun by the agent itself, ships that folder's changes", SLOW, async () => {
  const { user, model, bot, changedOn } = await repoScene("telegram", SANDBOXED);
  await user.asks("/cd test", "Working in");
  await user.asks("/project gate: sh check.sh", "Saved");
  const mine = { "shop/total.txt": "mine\n", "shop/test/notes.md": "mine\n" };
  model.script("agent", call("create_goal", { objective: "Add a total" }), meanwhile(bot, mine, FIX));
  await user.asks("Keep at it", /✓ Goal achieved.*1 file changed \(\+1 −0\): added total.txt/s);
  await user.asks("/ship", "Opened a pull request");
  expect(changedOn()).toBe("A test/total.txt");
});

test("a file that the user adds while an installed agent thinks is left out", SLOW, async () => {
  const { user, model, bot, changedOn } = await repoScene("telegram", { agent: fakeAgent() });
  // Only the time tells this file from the agent's, so it must lie well between two calls.
  const thinking = async () => {
    await sleep(1000);
    bot.write({ "shop/notes.md": "mine\n" });
    await sleep(1000);
    return shell("echo new > new.txt; git add -A; git commit -qm New");
  };
  model.script("agent", shell("echo right > total.txt"), thinking);
  await user.asks(`/goal ${GOAL}`, /✓ Goal achieved.*no part of the result: notes.md/s);
  await user.asks("/ship", "Opened a pull request");
  expect(changedOn()).toBe("A new.txt\nM total.txt");
});

test(
  "a file of the user's that the agent has committed is in no pushed commit, even once it is gone",
  SLOW,
  async () => {
    const { user, model, bot, github } = await repoScene();
    const remove = () => {
      rmSync(join(bot.workspace, "shop/notes.md"));
      return "Done.";
    };
    model.script(
      "agent",
      FIX,
      meanwhile(bot, { "shop/notes.md": "mine\n" }, shell("git add -A; git commit -qm Fix")),
      remove,
    );
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    await user.asks("/ship", "Opened a pull request");
    expect(github.git("log", "--all", "--", "notes.md")).toBe("");
  },
);
