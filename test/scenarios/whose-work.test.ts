import { describe, expect, test } from "vitest";
import { FILES, GOAL, goalScene, ownCheckoutScene, POLLING } from "../support/forge/scene.ts";
import { fileOf, shell, write } from "../support/loop.ts";
import { SLOW } from "../support/slow.ts";

const FIX = "echo right > total.txt";
const LOCAL_COMMIT = "echo private > local; git add local; git commit -qm Private --date 2020-01-01T00:00";

async function inOwnCheckout(env = {}) {
  const made = await ownCheckoutScene(env);
  await made.user.asks("/repo ada/shop", "The checkout is yours");
  return made;
}

describe("the user's changes stay out", SLOW, () => {
  test.each([
    ["the user rebases", "git rebase -q --autostash origin/main", "true"],
    ["the agent amends their commit", "true", "git commit -qa --amend -m Reworded"],
    ["the agent amends it on a new branch", "true", "git commit -q --amend -m Reworded; git checkout -qb fix"],
  ])("when they are committed, and %s", async (_, users, agents) => {
    const { user, model, sh, bob, github } = await inOwnCheckout();
    sh(LOCAL_COMMIT);
    bob.push({ "bobs.txt": "" });
    await user.asks("/repo", "Fetched");
    model.script("agent", shell(FIX), () => {
      sh(users);
      return shell(agents);
    });
    await user.asks(`/goal ${GOAL}`, /✓ Goal achieved.*1 file changed/s);
    await user.asks("/ship", "Opened a pull request");
    expect(github.git("log", "--name-only", "--format=%s", `main..${github.pulls[0].branch}`)).toBe(
      "Fix the total\n\ntotal.txt",
    );
  });

  test("when the agent moves a file that they added", async () => {
    const { user, model, sh, changesOf } = await goalScene();
    model.script("agent", shell(FIX), () => {
      sh("echo private > plan.md");
      return shell("mkdir docs; mv plan.md docs/");
    });
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    await user.asks("/ship", "Opened a pull request");
    expect(changesOf(1)).toBe("M total.txt");
  });

  test("when the agent stashes them to check out another branch", async () => {
    const { user, goal, bot, bob, changesOf } = await goalScene();
    bob.push({ "notes.txt": "other\n" }, "develop");
    bot.write({ "shop/notes.md": "private\n", "shop/notes.txt": "mine\n" });
    await goal(GOAL, `git stash -q; git checkout -q develop; ${FIX}`);
    await user.asks("/ship", "Opened a pull request into develop");
    expect(changesOf(1)).toBe("M total.txt");
  });

  test("when the agent stashes them in one turn, and pops them in the next", async () => {
    const { user, model, bot, changesOf } = await goalScene();
    const mine = { "shop/notes.md": "private\n", "shop/notes.txt": FILES["notes.txt"].replace("1", "private") };
    model.script(
      "agent",
      write("a", ""),
      () => {
        bot.write(mine);
        return shell("git stash -u");
      },
      "Stashed.",
      shell(`git stash pop; ${FIX}`),
    );
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    await user.asks("/ship", "Opened a pull request");
    expect(changesOf(1)).toBe("A a\nM total.txt");
  });

  test("through rounds that bring in a reviewer's commits, even if a formatter runs over them", async () => {
    const { user, goal, revise, bob, bot, github, changesOf } = await goalScene();
    await goal(GOAL, FIX);
    await user.asks("/ship", "Opened");
    bot.write({ "shop/notes.md": "private\n", "shop/notes.txt": FILES["notes.txt"].replace("1", "private") });
    for (const round of "ab") {
      bob.push({ "bobs.txt": round }, github.pulls[0].branch);
      await revise(`touch ${round}; echo >> notes.md; echo ${round} >> notes.txt`);
    }
    expect(changesOf(1)).toBe("A a\nA b\nA bobs.txt\nM notes.txt\nM total.txt");
    expect(github.git("log", "--all", "--patch")).not.toContain("private");
    expect([fileOf(bot, "shop/notes.md"), fileOf(bot, "shop/notes.txt")]).toEqual([
      "private\n\n\n",
      expect.stringMatching(/^private.*a\nb\n$/s),
    ]);
  });
});

describe("a pull request keeps what it has", SLOW, () => {
  test.each([false, true])(
    "when the user tidies their folder before a review (with a new commit: %s)",
    async (hasCommit) => {
      const { user, model, goal, sh, bob, github, comment, changesOf } = await inOwnCheckout(POLLING.env);
      await goal("Fix the total", `${FIX}; echo new > new.txt`);
      await user.asks("/ship", "Opened");
      sh("git stash -u");
      if (hasCommit) bob.push({ "bobs.txt": "" }, github.pulls[0].branch);
      model.script("agent", write("doc.txt", ""));
      comment("Add a doc");
      await user.hears("Updated the pull request");
      expect(changesOf(1)).toBe(`${hasCommit ? "A bobs.txt\n" : ""}A doc.txt\nA new.txt\nM total.txt`);
    },
  );

  test("when a round is abandoned", async () => {
    const { user, goal, revise, bob, github, changesOf } = await goalScene();
    await goal(GOAL, FIX);
    await user.asks("/ship", "Opened");
    bob.push({ "bobs.txt": "" }, github.pulls[0].branch);
    await revise("echo oops > total.txt", "⏸");
    await user.asks("/goal clear");
    await user.asks("/ship earlier", "pull request");
    expect([changesOf(1), github.git("show", `${github.pulls[0].branch}:total.txt`)]).toEqual([
      "A bobs.txt\nM total.txt",
      "right",
    ]);
  });

  test("when the agent's old commit is still in the user's checkout", async () => {
    const { user, goal, revise, bob, github, sh } = await inOwnCheckout();
    sh(LOCAL_COMMIT);
    await goal(GOAL, `${FIX}; git commit -qam Fix`);
    await user.asks("/ship", "Opened");
    bob.push({ "total.txt": "right, in euros\n" }, github.pulls[0].branch);
    await revise("touch a");
    expect(github.git("log", "--format=%s", `main..${github.pulls[0].branch}`)).toBe("Rework a\nChange\nFix");
  });

  test("and its base, when the agent checks out another branch in a later round", async () => {
    const { user, model, goal, bob, changesOf } = await goalScene();
    bob.push({ "feature.txt": "" }, "develop");
    await goal(GOAL, FIX);
    await user.asks("/ship", "Opened");
    model.script("agent", shell("git checkout -q develop; touch a"), "Done.", shell("git checkout -q main"));
    await user.asks("/revise Go on", "The checkout is on other commits, which change feature.txt");
    await user.hears("Updated the pull request");
    expect(changesOf(1)).toBe("A a\nM total.txt");
  });

  test("and the base that the agent picked, through later rounds", async () => {
    const { user, goal, revise, bob, github, changesOf } = await goalScene();
    bob.push({ "feature.txt": "" }, "develop");
    await goal(GOAL, `git checkout -q develop; ${FIX}`);
    await user.asks("/ship", "Opened");
    await revise("touch a", /✓ Goal achieved.*2 files changed.*on develop/s);
    await user.hears("Updated the pull request");
    bob.push({ "bobs.txt": "" }, github.pulls[0].branch);
    await revise("touch b");
    expect([github.pulls[0].base, changesOf(1)]).toEqual(["develop", "A a\nA b\nA bobs.txt\nM total.txt"]);
  });

  test("through two conflicts and an Update branch, after which nothing needs saving", async () => {
    const { user, model, goal, revise, bob, github, changesOf, sh } = await goalScene(POLLING);
    await goal("Add z", "touch z");
    await goal(GOAL, FIX);
    await user.asks("/ship", "Opened");
    const { branch } = github.pulls[0];
    for (const round of "12") {
      model.script("agent", shell(`echo right ${round} > total.txt`));
      bob.push({ "total.txt": `wrong ${round}\n`, [`m${round}`]: "" });
      await user.hears("Updated the pull request");
    }
    bob.push({ m3: "" });
    bob.sh(
      `git fetch -q; git checkout -qB x origin/${branch}; git merge -q --no-edit origin/main; git push -q origin x:${branch}`,
    );
    await revise("touch b");
    await goal("Look", "true");
    expect([changesOf(1), sh("git branch --list '*saved*'"), sh("ls b m3 z")]).toEqual([
      "A b\nM total.txt",
      "",
      "b\nm3\nz",
    ]);
  });
});

describe("a later round", SLOW, () => {
  test("on a continued request keeps the earlier goal that it builds on", async () => {
    const { user, goal, revise, bob, github } = await goalScene();
    bob.push({ "tax.txt": "19\n" }, "tax");
    github.open("tax");
    await user.asks("/repo ada/shop#1", "pull request #1");
    await goal("Raise it", "echo 20 > tax.txt");
    await goal("Round it", "echo 20.0 > tax.txt");
    bob.push({ "bobs.txt": "" }, "tax");
    await revise("cp bobs.txt a", /✓ Goal achieved.*2 files changed/s);
    await user.asks("/ship", /^Updated the pull request/);
    expect([github.git("diff", "--name-only", "main", "tax"), github.git("show", "tax:tax.txt")]).toEqual([
      "a\nbobs.txt\ntax.txt",
      "20.0",
    ]);
  });

  test("that comes to need an earlier goal moves on top of it", async () => {
    const { user, goal, revise, github, changesOf } = await goalScene();
    await goal("Add b", "echo b > b.txt");
    await goal("Add c", "echo c > c.txt");
    await user.asks("/ship", "Opened");
    await revise("echo more >> b.txt", /Updated the pull request.*It needs "Add b"/s);
    expect([github.pulls[0].base, changesOf(1)]).toEqual([github.pulls[1].branch, "M b.txt\nA c.txt"]);
  });

  test("after the merge has only what came since, however often it is pushed", async () => {
    const { user, goal, revise, github, changesOf, sh } = await goalScene();
    await goal(GOAL, `${FIX}; echo x > debug.txt; git add -A; git commit -qm Fix`);
    await user.asks("/ship", "Opened");
    github.merge(1, "squash");
    await revise("rm debug.txt; echo right, in euros > total.txt", "pull/2");
    await user.asks("/ship", "Nothing new");
    await revise("touch b");
    expect(changesOf(2)).toBe("A b\nD debug.txt\nM total.txt");
    github.merge(2, "squash");
    await goal("Look", "true");
    expect(sh("git status --short --branch")).toBe("## main...origin/main");
  });
});

describe("the next goal", SLOW, () => {
  test("takes over the attempts that it goes on with, and no other", async () => {
    const { user, model, goal, bot, changesOf } = await goalScene();
    await goal(`${GOAL}\nturns: 1`, "echo half > total.txt; touch helper");
    await user.asks("/goal clear");
    bot.write({ "shop/notes.md": "private\n" });
    await goal("Add a", "touch a");
    await user.asks("/ship", "Opened");
    model.script("agent", write("total.txt", "nearly\n"), "Changed.");
    await user.asks("Try again", "Changed.");
    expect((await goal(GOAL, FIX)).text).toContain("added helper, modified total.txt");
    await user.asks("/ship", "Opened a pull request");
    expect([changesOf(1), changesOf(2)]).toEqual(["A a", "A helper\nM total.txt"]);
  });

  test.each(["/undo", "git reset -q --hard origin/main"])(
    "lacks committed work that the user took back with %s",
    async (way) => {
      const { user, goal, bot, sh } = await goalScene();
      await goal(GOAL, `${FIX}; git commit -qam Fix`);
      await (way === "/undo" ? user.asks(way, "back as") : sh(way));
      await goal("Look", "true");
      expect([fileOf(bot, "shop/total.txt"), sh("git status --short --branch")]).toEqual([
        "wrong\n",
        "## main...origin/main",
      ]);
    },
  );

  test("keeps an open request's work when only its last round was undone", async () => {
    const { user, goal, revise, bob, bot, github } = await goalScene();
    await goal(GOAL, FIX);
    await user.asks("/ship", "Opened");
    bob.push({ "bobs.txt": "" }, github.pulls[0].branch);
    await revise("touch a");
    await user.asks("/undo", "back as");
    await goal("Look", "true");
    expect([fileOf(bot, "shop/total.txt"), fileOf(bot, "shop/a")]).toEqual(["right\n", undefined]);
  });

  test("leaves earlier requests watched, so that a stacked one still moves to the base", async () => {
    const { user, goal, github, comment } = await goalScene(POLLING);
    await goal(GOAL, FIX);
    await goal("Add the tax", "echo right, with tax > total.txt");
    await user.asks("/ship", "pull/2");
    await goal("Look", "true");
    comment("A nit");
    await user.hears(/needs you.*pull\/1\nFix the total/s);
    github.merge(1, "squash");
    await user.hears(/now goes into main.*pull\/2\nAdd the tax/s);
    await user.asks("/goal log", /Add the tax.*\(earlier 1\)\. Pull request: \S+\/2\n/);
  });
});

test.each(["auto", "off"])(
  "with the sandbox %s, a second proof meets no file or index entry that is not pushed",
  SLOW,
  async (sandbox) => {
    const { user, goal, github } = await goalScene({ env: { GOALPOST_SANDBOX: sandbox } });
    // Like an editable install, the environment's program names the project by its absolute path.
    const environment = `mkdir -p .venv/bin; touch .venv/pyvenv.cfg; echo "cat $PWD/lib.txt" > .venv/bin/use`;
    await goal("Add lib", `echo lib > lib.txt; ${environment}`);
    await user.asks("/ship", "Opened");
    await goal("List\ngate: git ls-files -z | xargs -0 ls", "touch a");
    expect(await user.asks("/ship")).toMatch(/^Opened a pull request: \S+$/);
    await goal("Use it\ngate: sh .venv/bin/use", "touch b");
    await user.asks("/ship", 'It needs "Add lib"');
    expect(github.pulls[2].base).toBe(github.pulls[0].branch);
  },
);
