import { expect, test } from "vitest";
import { CONVERSATION, type Forge, type ForgeError, type Pull, type Rules } from "../../src/forge/hosts/forge.ts";
import { type Host, openPull } from "../support/forge/contract-hosts.ts";
import { until } from "../support/until.ts";

/** A host finds out in the background whether a request can be merged. */
function rulesOnce(forge: Forge, pull: Pull, isReached = (rules: Rules) => !rules.isUnsettled) {
  return until(async () => {
    const rules = await forge.rules(pull);
    return isReached(rules) ? rules : undefined;
  }, `the rules to meet ${isReached}`);
}

/** Resolves to "merged", or to the first refusal that is not temporary. */
export function mergeOnceChecked(forge: Forge, pull: Pull) {
  const unlessTemporary = (error: ForgeError) => (error.isTemporary ? undefined : error);
  return until(() => forge.merge(pull).then(() => "merged", unlessTemporary), "the host to check the request");
}

/** What every `Forge` does, whatever its host. */
export function testContract(start: () => Promise<Host>) {
  test("a request is opened once, found by its branch, and changed only where asked", async () => {
    const host = await start();
    const { forge, git, name } = host;
    const pull = await openPull(host, "fix/total", true);
    expect(pull).toMatchObject({
      title: "Fix the total",
      body: "Because.",
      state: "open",
      isDraft: true,
      isFromFork: false,
      base: "main",
      head: { branch: "fix/total", commit: git.sh("git rev-parse HEAD"), project: name },
      mergeCommit: undefined,
    });
    const again = { branch: "fix/total", base: "main", title: "Again", body: "", isDraft: false };
    expect(await forge.open(again)).toMatchObject({ number: pull.number, title: "Fix the total" });
    expect(await forge.find({ branch: "total" })).toBeUndefined();
    expect((await forge.rules(pull)).waitsFor).toContain("draft");

    expect(await forge.update(pull, { title: "Add up" })).toMatchObject({
      title: "Add up",
      isDraft: true,
      body: "Because.",
    });
    expect(await forge.update(pull, { isDraft: false })).toMatchObject({ title: "Add up", isDraft: false });
    expect(await forge.update(pull, { body: "Since." })).toMatchObject({
      title: "Add up",
      isDraft: false,
      body: "Since.",
    });
    git.push({ "next.txt": "" }, "next");
    expect(await forge.update(pull, { isDraft: true, base: "next" })).toMatchObject({
      isDraft: true,
      base: "next",
      body: "Since.",
    });

    await host.close(pull.number);
    expect(await forge.find(again)).toMatchObject({ number: pull.number, state: "closed" });
    const second = await forge.open(again);
    expect(await forge.find(again)).toMatchObject({ number: second.number, state: "open" });
  });

  test("a project, an issue with its comments, and who may write are read", async () => {
    const { forge, name, ...host } = await start();
    expect(await forge.project()).toEqual({ name, defaultBranch: "main", isArchived: false, mayPush: true });
    expect(await forge.project("ada/nothing")).toBeUndefined();
    const number = await host.openIssue("The total is wrong", "By a cent.");
    await host.say(number, "eve", "By two.");
    expect(await forge.issue(number)).toEqual({
      title: "The total is wrong",
      body: "By a cent.",
      author: "ada",
      isOpen: true,
      isPull: false,
      remarks: [
        {
          key: expect.stringMatching(/^comment \d+$/),
          author: "eve",
          isBot: false,
          body: "By two.",
          url: expect.any(String),
        },
      ],
    });
    await expect(forge.issue(99)).rejects.toMatchObject({ status: 404, isTemporary: false });
    expect(await Promise.all(["ada", "eve", "Copilot"].map((login) => forge.mayWrite(login)))).toEqual([
      true,
      false,
      false,
    ]);
  });

  test("the conversation is in order of time, and a reply stays in its thread", async () => {
    const host = await start();
    const { forge } = host;
    const { number } = await openPull(host);
    await host.say(number, "eve", "First");
    await host.dismiss(number, await host.review(number, "ada", "changes", "Second"));
    await host.say(number, "ada", "Third");
    const why = await host.sayOnLine(number, "ada", "Why?", "total.txt", 2);
    await host.sayOnLine(number, "eve", "Typo", "total.txt", 1);
    await host.review(number, "ada", "approved");
    await host.review(number, "eve", "unsubmitted", "Not yet");
    const [conversation, thread] = await forge.threads(number);
    expect(thread).toMatchObject({
      place: { path: "total.txt", line: 2, hunk: expect.stringContaining("+right") },
      isResolved: false,
      remarks: [{ key: `line ${why}`, author: "ada" }],
    });

    expect(await forge.reply(number, thread, "For the tax.")).toMatch(/^http.*#/);
    await forge.reply(number, CONVERSATION, "Fifth");
    await forge.reply(number, conversation, "Sixth");
    await host.resolve(why);
    await host.sayOnLine(number, "ada", "One more thing", "total.txt", 2);
    const threads = await forge.threads(number);
    expect(
      threads.map(({ isResolved, remarks }) => [isResolved, ...remarks.map(({ body, verdict }) => verdict ?? body)]),
    ).toEqual([
      [false, "First", "Second", "Third", "approved", "Fifth", "Sixth"],
      [true, "Why?", "For the tax."],
      [false, "Typo"],
      [false, "One more thing"],
    ]);
    expect(threads.slice(0, 2).map(({ id }) => id)).toEqual([CONVERSATION, thread.id]);
    expect(threads[0].remarks.slice(0, 2).map(({ key }) => key.split(" ")[0])).toEqual(["comment", "review"]);
  });

  test("each check counts by its newest run, and a failed job has a log", async () => {
    const host = await start();
    const { forge } = host;
    const { commit } = (await openPull(host)).head;
    expect(await forge.checks(commit)).toEqual({ checks: [], unread: [] });
    await host.status(commit, "lint", "failure", "2 errors");
    const [failed] = (await forge.checks(commit)).checks;
    expect(failed).toMatchObject({ name: "lint", state: "failed", summary: "2 errors" });
    expect([await forge.log(failed), await forge.rerun(failed)]).toEqual([undefined, false]);

    await host.status(commit, "lint", "success");
    const names = Array.from({ length: 51 }, (_, index) => `shard ${index}`);
    for (const name of names) await host.status(commit, name, "pending");
    const { checks } = await forge.checks(commit);
    expect(checks.map(({ name, state }) => `${name} ${state}`).sort()).toEqual(
      ["lint passed", ...names.map((name) => `${name} pending`)].sort(),
    );
    expect(checks.map(({ id }) => id)).not.toContain(failed.id);

    const tip = await host.failJob("fix/total", "\u001b[31mnot ok\u001b[0m 1 - adds up");
    const job = await until(async () =>
      (await forge.checks(tip)).checks.find(({ job, state }) => job && state === "failed"),
    );
    expect(job.url).toMatch(/^http.*\/actions\/runs\//);
    expect(await forge.log(job)).toMatch(/^not ok 1 - adds up$/m);
  });

  test("even an admin's token merges only once the rules are met, and only the commit that it names", async () => {
    const host = await start();
    const { git } = host;
    await host.protect({ approvals: 1, checks: ["CI / test (push)"] });
    await host.allowOnlySquash();
    const first = await openPull(host);
    const forge = await host.as("admin");
    await host.review(first.number, "eve", "approved");
    expect(await forge.rules(first)).toMatchObject({
      approvedBy: [],
      waitsFor: "an approving review",
      isUnsettled: true,
      barred: undefined,
    });
    expect(await mergeOnceChecked(forge, first)).toMatchObject({ status: 405 });

    git.push({ "more.txt": "" }, "fix/total");
    const pull = await until(async () => {
      const now = await forge.pull(first.number);
      return now.head.commit === first.head.commit ? undefined : now;
    });
    await host.status(pull.head.commit, "CI / test (push)", "failure");
    await host.review(pull.number, "ada", "changes", "No");
    expect(await forge.rules(pull)).toMatchObject({ changesAskedBy: ["ada"], hasUnpassedCheck: true });
    await host.review(pull.number, "ada", "approved");
    expect(await rulesOnce(forge, pull)).toMatchObject({
      approvedBy: ["ada"],
      changesAskedBy: [],
      waitsFor: "the required check CI / test (push)",
    });
    expect(await mergeOnceChecked(forge, pull)).toMatchObject({ status: 405 });

    await host.status(pull.head.commit, "CI / test (push)", "success");
    expect(await rulesOnce(forge, pull)).toEqual({
      approvedBy: ["ada"],
      changesAskedBy: [],
      isUnsettled: false,
      needsNewestBase: false,
      hasUnpassedCheck: false,
    });
    await expect(forge.merge(first)).rejects.toMatchObject({ status: 409 });
    expect(await mergeOnceChecked(forge, pull)).toBe("merged");
    await forge.merge(pull);
    expect(await forge.pull(pull.number)).toMatchObject({
      state: "merged",
      mergeCommit: git.sh("git fetch -q; git rev-parse origin/main"),
    });
    expect(git.sh("git rev-list --count origin/main")).toBe("2");
  });

  test("a branch that must have the newest base says so, and one that conflicts is not merged", async () => {
    const host = await start();
    const { forge, git } = host;
    const pull = await openPull(host);
    await host.status(pull.head.commit, "test", "success");
    git.push({ "other.txt": "" });
    expect((await rulesOnce(forge, pull)).needsNewestBase).toBe(false);
    await host.protect({ checks: ["test"], isStrict: true });
    expect((await rulesOnce(forge, pull)).needsNewestBase).toBe(true);
    expect(await mergeOnceChecked(await host.as("admin"), pull)).toMatchObject({ status: 405 });

    git.push({ "total.txt": "in pounds\n" });
    await until(async () => (await forge.pull(pull.number)).mayConflict);
    const { waitsFor, isUnsettled } = await forge.rules(pull);
    expect(Boolean(waitsFor) || isUnsettled).toBe(true);
  });

  test("a reader gets one fork, opens a request from it, and may not merge", async () => {
    const host = await start();
    const theirs = await openPull(host);
    const forge = await host.as("reader");
    expect((await forge.project())?.mayPush).toBe(false);
    const fork = await forge.fork();
    expect(await forge.fork()).toMatchObject({ name: fork.name, mayPush: true });
    const source = { branch: "fix/total", owner: fork.name.split("/")[0] };
    expect(await forge.find(source)).toBeUndefined();
    const pull = await forge.open({ ...source, base: "main", title: "Mine", body: "", isDraft: false });
    expect(pull).toMatchObject({ isFromFork: true, head: { project: fork.name } });
    expect([(await forge.find(source))?.number, (await forge.find({ branch: source.branch }))?.number]).toEqual([
      pull.number,
      theirs.number,
    ]);
    expect((await forge.rules(pull)).barred).toContain("may not merge into main");
    await expect(forge.merge(pull)).rejects.toMatchObject({ isTemporary: false });
  });
}
