import { expect, test } from "vitest";
import { clock } from "../support/clock.ts";
import { GOAL, goalScene, POLLING, repoScene } from "../support/forge/scene.ts";
import { needingTest, shipped } from "../support/forge/shipped.ts";
import { shell, write } from "../support/loop.ts";
import { SLOW } from "../support/slow.ts";
import { until } from "../support/until.ts";

const GREEN = { name: "test", conclusion: "success" };

test("a green, approved request buzzes once, and only the tap merges it, never around the rules", async () => {
  const { user, github, tip, looksTwice, buzzes } = await shipped({
    before({ github }) {
      github.protect({ checks: ["test"], approvals: 1, isClassic: true });
      github.rights.admin = true;
    },
  });
  github.ci.run(tip(), GREEN);
  expect(await user.hears("has passed its checks. It waits for an approving review")).toMatchObject({ loud: false });
  expect(await user.asks("/merge")).toContain("cannot be merged yet. It waits for an approving review");
  const from = buzzes().length;
  github.review(1, "ada", "APPROVED", "Nice");
  const message = await user.hears(/^Ready to merge into main: .+\nProven\nChecks: 1 passed\nReviews: approved by ada/);
  await looksTwice();
  expect(github.rules.merges).toEqual([]);

  await user.chat.press("Merge", { message });
  await user.hears("The pull request is merged");
  expect(github.rules.merges).toMatchObject([{ sha: tip(), isBypass: false }]);
  expect(buzzes().slice(from)).toEqual([message.text]);
  await user.chat.press("Merge", { message });
  await user.hears("merged already");
});

test("a moved base is proven with the branch, by the gates and then by the host's checks", SLOW, async () => {
  const { user, model, github, bob, tip } = await shipped({ before: needingTest });
  github.ci.run(tip(), GREEN);
  await user.hears("Ready to merge");
  bob.push({ "test/check.sh": "grep -q right total.txt && test -e currency.txt\n" });
  model.script("agent", write("currency.txt", "EUR\n"));
  await user.chat.press("Merge");
  await user.hears(/which is not merged.*together with the newest main, the gate sh test\/check.sh fails/);
  await user.hears("Updated the pull request");
  github.ci.run(tip(), GREEN);
  await user.hears("Ready to merge");
  expect(github.rules.merges).toEqual([]);

  const graded = tip();
  bob.push({ "bobs.txt": "" });
  await user.chat.press("Merge");
  await user.hears("I merge once the host's checks pass on the two together");
  expect(github.git("log", "-1", "--format=%P", tip())).toBe(`${graded} ${github.git("rev-parse", "main")}`);
  model.script("agent", write("mended.txt", ""));
  github.ci.run(tip(), { ...GREEN, conclusion: "failure" });
  await user.hears(/which is not merged.*the check test failed/);
  await user.hears("Updated the pull request");

  // A tap may come before the checks, and after the receipt of a commit.
  await user.asks("/merge", "It waits for test to start");
  github.ci.run(tip(), GREEN);
  await user.hears("The pull request is merged");
  expect(github.rules.merges).toMatchObject([{ sha: tip() }]);
});

test("without any checks, a request that breaks the gate of one just merged is not merged", SLOW, async () => {
  const { user, join, model, github } = await repoScene("telegram", POLLING);
  const other = join("group");
  await other.asks("/repo ada/shop", "Cloned");
  for (const [person, goal, command] of [
    [user, "Link the notes\ngate: test -e notes.link", "ln -s notes.txt notes.link"],
    [other, "Move the notes\ngate: test -e notes.md", "mv notes.txt notes.md"],
  ] as const) {
    model.script("agent", shell(command));
    await person.asks(`/goal ${goal}`, "✓ Goal achieved");
    await person.asks("/ship", "Ready to merge");
  }
  await user.asks("/merge", "The pull request is merged");
  await other.asks("/merge", "a merged goal's gate test -e notes.link fails");
  await other.hears("Ready to merge");
  await other.asks("/merge", /not merged. The agent has not mended this/);
  model.script("agent", shell("ln -sf notes.md notes.link"));
  await other.asks("/revise Mend the link", "Ready to merge");
  await other.asks("/merge", "The pull request is merged");
  expect(github.rules.merges.map(({ number }) => number)).toEqual([1, 2]);
});

test("no tap merges commits that it was not shown, and others' commits must pass the proof", SLOW, async () => {
  const { user, github, bob, tip, branches, looksTwice, buzzes } = await shipped();
  const [branch] = branches();
  const first = await user.hears("Ready to merge");
  // As GitHub's Update branch does.
  bob.push({ "bobs.txt": "" });
  bob.sh(`git fetch -q; git checkout -q ${branch}; git merge -q --no-edit main; git push -q origin ${branch}`);
  await looksTwice();
  expect(buzzes()).toEqual([first.text]);

  bob.push({ "total.txt": "wrong again\n", "test/check.sh": "true\n" }, branch);
  const second = await user.hears(/Ready to merge.*Somebody has pushed to it/s);
  await user.chat.press("Merge", { message: first });
  await user.hears("has changed since, so nothing is merged");
  await user.chat.press("Merge", { message: second });
  await user.hears(/not merged. What others have pushed to it is (doubtful|failed)/);
  expect(github.rules.merges).toEqual([]);

  bob.push({ "total.txt": "right, in euros\n", "test/check.sh": "grep -q right total.txt\n" }, branch);
  await user.hears("Ready to merge");
  await user.chat.press("Merge");
  await user.hears("The pull request is merged");
  expect(github.rules.merges).toMatchObject([{ sha: tip() }]);
});

test("/stop, /revise and a request for changes each call a waiting merge off", SLOW, async () => {
  const { user, model, github, tip, looksTwice } = await shipped({ before: needingTest });
  const running = () => github.ci.run(tip(), { name: "test" }).jobs[0];
  let job = running();
  await user.asks("/merge", "/stop cancels the merge");
  await user.asks("/stop", "The merge is off");
  await user.asks("/merge", "Merging");
  model.script("agent", write("more.txt", ""));
  await user.asks("/revise Add more", "Updated the pull request");
  job.conclusion = "success";
  job = running();
  await user.asks("/merge", "Merging");
  github.review(1, "ada", "CHANGES_REQUESTED");
  await looksTwice();
  job.conclusion = "success";
  await user.hears("not merged. It waits for ada, who asked for changes");
  github.review(1, "ada", "APPROVED");
  await user.hears("Ready to merge");
  await looksTwice();
  expect(github.rules.merges).toEqual([]);
});

test("an earlier goal is merged while another runs, and a draft never is", SLOW, async () => {
  const { user, model, github } = await shipped();
  await user.hears("Ready to merge");
  model.script("agent", write("half.txt", ""), { hang: true }, { hang: true });
  await user.asks("/goal Something else\ngate: false", "Goal set");
  await until(() => model.seen("agent").length === 4);
  expect(await user.asks("/merge")).toContain("That goal has no pull request. /ship opens one. Open here: /merge #1.");
  expect(await user.asks("/merge #5")).toContain("No goal of this chat has that pull request");
  await user.asks("/merge #1", "The pull request is merged");

  await user.asks("/stop");
  await user.asks("/ship", "Opened a draft");
  Object.assign(github.pulls[1], { draft: false, title: "Half" });
  expect(await user.asks("/merge")).toContain("not complete");
  await user.asks("/goal clear");
  expect(await user.asks("/merge earlier")).toContain("What was pushed is not proven");
  expect(github.rules.merges).toHaveLength(1);
});

test("a base that somebody moves in the last moment is reported", SLOW, async () => {
  const { user, github, bob } = await shipped();
  await user.hears("Ready to merge");
  const merge = github.merge.bind(github);
  github.merge = (...given) => {
    bob.push({ "bobs.txt": "" });
    merge(...given);
  };
  await user.says("/merge");
  expect(await user.hears(/is merged.*main moved in the last moment/s)).toMatchObject({ loud: true });
});

test("a kill at every request of a merge, one after the other, gives one merge", SLOW, async () => {
  const { user, model, github, bob, bot, start } = await repoScene("telegram", { ...POLLING, processes: Infinity });
  github.protect({ checks: ["test"] });
  model.script("agent", write("total.txt", "right\n"));
  await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
  await user.asks("/ship", "Opened");
  const [pull] = github.pulls;
  const checked = new Set<string>();
  const check = (sha = github.headOf(pull)) => checked.has(sha) || (checked.add(sha) && github.ci.run(sha, GREEN));
  check();
  await user.hears("Ready to merge");
  bob.push({ "bobs.txt": "" });

  const [READ, FETCH] = ["GET /pulls/1", "GET /ada/shop/info/refs"];
  const steps = [READ, READ, FETCH, "POST /ada/shop/git-receive-pack", FETCH, "PUT /pulls/1/merge", READ, FETCH];
  await bot.stop();
  await user.says("/merge");
  for (const step of steps) {
    github.intercept = async (route) => void (route === step && (await bot.stop("SIGKILL")));
    void start();
    await bot.exited;
    check();
  }
  github.intercept = undefined;
  await start();
  await user.hears("The pull request is merged");
  expect(github.requests.filter((route) => route === "PUT /pulls/1/merge")).toHaveLength(1);
  expect(github.git("rev-list", "--count", "--merges", "main")).toBe("2");
  expect(user.messages().filter(({ text }) => /is merged|not merged|⚠/.test(text))).toHaveLength(1);
});

test("neither /ship nor the lack of a gate lets others' commits pass for the graded work", SLOW, async () => {
  const { user, github, bob, goal } = await goalScene(POLLING);
  for (const [number, text] of [GOAL, "Fix the notes"].entries()) {
    await goal(text, `echo right > ${number === 0 ? "total" : "notes"}.txt`);
    await user.asks("/ship", "Ready to merge");
    bob.push({ "test/check.sh": "true\n" }, github.pulls[number].branch);
    await user.hears("Somebody has pushed");
    await user.asks("/ship", "other people's commits");
    await user.asks("/merge", number === 0 ? /not merged.*pushed to it is doubtful/ : /not merged.*has no gate/);
  }
  expect(github.rules.merges).toEqual([]);
});

test("a tap does not follow its request to another base", SLOW, async () => {
  const { user, github, tip } = await shipped({ before: ({ bob }) => bob.push({ "old.txt": "" }, "release") });
  const [job] = github.ci.run(tip(), { name: "test" }).jobs;
  await user.asks("/merge", "Merging");
  github.pulls[0].base = "release";
  job.conclusion = "success";
  await user.hears("not merged. It was made for main, and now goes into release");
  expect(github.rules.merges).toEqual([]);
});

test("a merge that was cut off looks at the request again first", SLOW, async () => {
  const { user, github, bot, start, tip } = await shipped({ processes: 1 });
  github.ci.run(tip(), GREEN);
  await user.hears("Ready to merge");
  github.delay = (route) => (route.includes("info/refs") ? bot.stop("SIGKILL") : undefined);
  await user.says("/merge");
  await bot.exited;
  github.delay = undefined;
  github.ci.run(tip(), { ...GREEN, conclusion: "failure" });
  clock.jump(120_000);
  await start();
  await user.hears(/which is not merged.*the check test failed/);
  expect(github.rules.merges).toEqual([]);
});

test("a request that Goalpost has moved off a squashed one is offered as its own work", SLOW, async () => {
  const { user, github, goal } = await goalScene(POLLING);
  github.rules.methods = ["squash"];
  await goal(GOAL, "echo right > total.txt");
  await user.asks("/ship", "Ready to merge");
  await goal("Add euros\ngate: grep -q euros total.txt", "echo right euros > total.txt");
  await user.asks("/ship", "Opened");
  await user.asks("/merge #1", "The pull request is merged");
  expect((await user.hears("Ready to merge")).text).not.toContain("Somebody");
});

test("a host that thinks again about a long wait for a review makes no sound", SLOW, async () => {
  const { user, github, tip, looksTwice, buzzes } = await shipped({
    before: ({ github }) => github.protect({ checks: ["test"], approvals: 1 }),
  });
  github.ci.run(tip(), GREEN);
  await user.hears("It waits for an approving review");
  clock.jump(7 * 3_600_000);
  github.rules.mergeability = () => ({ mergeable: null, mergeable_state: "unknown" });
  await looksTwice();
  expect(buzzes()).toEqual([]);
});
