import { describe, expect, test } from "vitest";
import type { Check } from "../../src/forge/hosts/forge.ts";
import { connectTo, gitHubHost, openPull } from "../support/forge/contract-hosts.ts";
import { FakeGitHub } from "../support/forge/fake-github.ts";

const SHA = "c".repeat(40);

/** Checks need no commits. */
async function withChecks() {
  const github = await FakeGitHub.start();
  const forge = await connectTo(github.url, github.token);
  const checks = async () => (await forge.checks(SHA)).checks;
  const states = async () => (await checks()).map(({ name, state }) => `${name} ${state}`).sort();
  return { github, ci: github.ci, forge, checks, states };
}

describe("checks", () => {
  test.each([false, true])(
    "only the newest run of a workflow and event counts (fine-grained: %s)",
    async (isFineGrained) => {
      const { github, ci, forge, states } = await withChecks();
      github.isFineGrained = isFineGrained;
      ci.run(SHA, [
        { name: "test", conclusion: "failure" },
        { name: "dropped", conclusion: "cancelled" },
      ]);
      ci.run(SHA, [
        { name: "test", conclusion: "success" },
        { name: "deploy", conclusion: "skipped" },
      ]);
      ci.run(SHA, { name: "build", conclusion: "failure" }, { event: "push" });
      ci.run(SHA, { name: "build", conclusion: "success" });
      ci.run(SHA, { name: "slow", conclusion: "cancelled" });
      ci.run(SHA, { name: "running" });
      github.checkRuns[SHA] = ["failure", "neutral"].map((conclusion) => ({ name: "zap", conclusion }));
      expect(await states()).toEqual([
        "build failed",
        "build passed",
        "deploy passed",
        "running pending",
        "slow failed",
        "test passed",
        ...(isFineGrained ? [] : ["zap passed"]),
      ]);
      expect((await forge.checks(SHA)).unread).toEqual(
        isFineGrained ? [expect.stringContaining("other than GitHub Actions")] : [],
      );
    },
  );

  test("a run says what its jobs do not, and cancelled siblings give way to the failure", async () => {
    const { ci, checks } = await withChecks();
    ci.run(SHA, [], { workflow: "broken", conclusion: "startup_failure" });
    ci.run(SHA, [], { workflow: "fork", conclusion: "action_required" });
    ci.run(SHA, { name: "first", conclusion: "success" }, { workflow: "stages", conclusion: null });
    ci.run(
      SHA,
      ["cancelled", "failure", "cancelled"].map((conclusion, index) => ({ name: `node ${index}`, conclusion })),
    );
    expect(await checks()).toMatchObject([
      { name: "broken", state: "failed", summary: expect.stringContaining("broken.yml may be invalid") },
      { name: "fork", state: "pending", summary: expect.stringContaining("waits for a person") },
      { name: "first", state: "passed" },
      { name: "stages", state: "pending" },
      { name: "node 1", state: "failed", summary: expect.stringContaining('The step "Run node 1"') },
    ]);
  });

  test("each kind that may not be read is named, and jobs are still seen as check runs", async () => {
    const { github, ci, forge } = await withChecks();
    ci.run(SHA, { name: "test", conclusion: "failure" });
    Object.assign(github.rights, { actions: "none", statuses: false });
    expect(await forge.checks(SHA)).toMatchObject({
      checks: [{ name: "test", state: "failed" }],
      unread: [expect.stringContaining("Actions: read"), expect.stringContaining("Commit statuses: read")],
    });
  });

  test("a log is whole lines up to the first error, from a host that gets no token", async () => {
    const { github, ci, forge, checks } = await withChecks();
    const noise = Array.from({ length: 20_000 }, (_, index) => `ok ${index} - größe`);
    const log = [...noise, `key: ${"k".repeat(300_000)}`, "##[error]a.ts(1,1): TS2322", "##[error]b.ts(1,1): TS2304"];
    ci.run(SHA, { name: "test", conclusion: "failure", log: log.join("\n") });
    const [check] = await checks();
    const text = (await forge.log(check)) ?? "";
    expect(text).toMatch(
      /^(ok \d+ - größe\n)+key: …\n.*TS2322\n.*TS2304\n##\[error\]Process completed with exit code 1\.$/,
    );
    expect(text.length).toBeGreaterThan(5900);
    expect(text.length).toBeLessThanOrEqual(6000);

    ci.storageUrl += "/expired";
    expect(await forge.log(check)).toBeUndefined();
    github.intercept = () => [410, { message: "Gone" }];
    expect(await forge.log(check)).toBeUndefined();
    github.intercept = undefined;
    github.limit({ kind: "secondary" });
    await expect(forge.log(check)).rejects.toMatchObject({ isTemporary: true });
  });

  test("two jobs of a run are run again once, where the token may and the run has ended", async () => {
    const { github, ci, forge, checks, states } = await withChecks();
    const run = ci.run(SHA, [
      { name: "a", conclusion: "failure" },
      { name: "b", conclusion: "failure" },
      { name: "c" },
    ]);
    const [a, b]: Check[] = await checks();
    await expect(forge.rerun(a)).rejects.toMatchObject({ isTemporary: true });
    run.jobs[2].conclusion = "success";
    github.rights.actions = "read";
    expect(await forge.rerun(a)).toBe(false);

    github.rights.actions = "write";
    ci.onRerun = ({ name }) => (name === "a" ? { conclusion: "success" } : undefined);
    expect([await forge.rerun(a), await forge.rerun(b), ci.reruns]).toEqual([true, true, ["a", "b"]]);
    expect(await states()).toEqual(["a passed", "b failed", "c passed"]);
    expect((await checks())[1].id).not.toBe(b.id);
  });
});

test("a draft has the flag and the prefix, or only the prefix where the plan has no drafts", async () => {
  const host = await gitHubHost();
  const { github, forge } = host;
  const pull = await openPull(host, "fix-rate-limit", true);
  const [stored] = github.pulls;
  expect(stored).toMatchObject({ draft: true, title: "WIP: Fix the total" });
  await forge.update(pull, { isDraft: false });
  expect(stored).toMatchObject({ draft: false, title: "Fix the total" });

  github.graphqlError = { type: "FORBIDDEN", message: "Resource not accessible by personal access token" };
  await expect(forge.update(pull, { isDraft: true })).rejects.toThrow(/not accessible.*GOALPOST_GIT_TOKEN/);
  github.graphqlError = { message: "Something went wrong while executing your query." };
  await expect(forge.update(pull, { isDraft: true })).rejects.toMatchObject({ isTemporary: true });
  expect(stored).toMatchObject({ draft: false, title: "Fix the total" });

  Object.assign(github, { graphqlError: undefined, hasDrafts: false });
  expect(await forge.update(pull, { isDraft: true })).toMatchObject({ isDraft: true, title: "Fix the total" });
  stored.state = "closed";
  await forge.open({ ...pull, branch: pull.head.branch });
  expect(github.pulls).toMatchObject(Array(2).fill({ draft: false, title: "WIP: Fix the total" }));
  expect(await forge.attach(pull, "page.png", new Uint8Array(1))).toBeUndefined();
});

test("threads have their bots, outdated lines and resolution, past the first page", async () => {
  const { github, forge } = await withChecks();
  github.open("fix");
  const first = github.say(1, "Copilot", "This may be null", { path: "a.ts", line: 7, isOutdated: true });
  github.say(1, "ada", "Right, please fix that", { replyTo: first });
  github.say(1, "ada", "Unsent", { path: "a.ts", review: github.review(1, "ada", "PENDING") });
  const more = Array.from({ length: 101 }, (_, line) => github.say(1, "ada", "Typo", { path: "b.ts", line }));
  github.resolve(more[100]);
  const [conversation, thread, ...others] = await forge.threads(1);
  expect(conversation.remarks).toEqual([]);
  expect(thread).toMatchObject({
    place: { path: "a.ts", line: 7 },
    remarks: [
      { key: "line 1", author: "Copilot", isBot: true },
      { key: "line 2", author: "ada", isBot: false },
    ],
  });
  expect(others.map(({ isResolved }) => isResolved)).toEqual([...Array(100).fill(false), true]);
});

test("a fork is waited for, and so is a branch that GitHub does not know yet", async () => {
  const { github, forge } = await gitHubHost();
  github.unfinishedForkLooks = 1;
  await forge.fork();
  expect(github.requests.filter((route) => route.endsWith("/branches/main"))).toHaveLength(2);
  github.intercept = () => void github.git("-C", github.fork("helper"), "branch", "-f", "late", "main");
  const pull = await forge.open({
    branch: "late",
    owner: "helper",
    base: "main",
    title: "Late",
    body: "",
    isDraft: false,
  });
  expect([pull.number, github.requests.filter((route) => route === "POST /pulls").length]).toEqual([1, 2]);
});

describe("an admin's token", () => {
  async function asAdmin() {
    const host = await gitHubHost();
    host.github.rights.admin = true;
    return { ...host, pull: await openPull(host) };
  }

  test("is held to each rule that GitHub would let it pass", async () => {
    const { github, forge, pull } = await asAdmin();
    github.say(1, "ada", "Why?", { path: "total.txt" });
    for (const [protection, refusal] of [
      [{ isClassic: true, approvals: 1 }, "an approving review"],
      [{ approvals: 2 }, "2 approving reviews"],
      [{ isClassic: true, checks: ["test"] }, "the required check test"],
      [{ needsResolvedThreads: true }, "its threads to be resolved"],
      [{ isClassic: true, needsResolvedThreads: true }, "a rule of main"],
      [{ isClassic: true, hasQueue: true }, "merge queue"],
      [{ isLinear: true, methods: ["merge"] }, "no way of merging"],
    ] as const) {
      github.protect(structuredClone(protection) as object);
      await expect(forge.merge(pull)).rejects.toThrow(refusal);
    }
    github.protect({});
    github.rules.unknownLooks = 1;
    await expect(forge.merge(pull)).rejects.toMatchObject({ isTemporary: true });
    expect(github.rules.merges).toEqual([]);

    // A check that the token cannot read is left to GitHub's word.
    github.isFineGrained = true;
    github.protect({ checks: ["scan"] });
    github.checkRuns[pull.head.commit] = ["success", "failure"].map((conclusion, index) => ({
      name: index ? "cover" : "scan",
      conclusion,
    }));
    expect(await forge.rules(pull)).toMatchObject({ waitsFor: undefined, isUnsettled: false, hasUnpassedCheck: true });
  });

  test.each([
    [{}, "merge"],
    [{ isLinear: true }, "squash"],
    [{ isLinear: true, isClassic: true }, "squash"],
  ])("merges under %j by %s", async (protection, method) => {
    const { github, forge, pull } = await asAdmin();
    github.protect(protection);
    await forge.merge(pull);
    expect(github.rules.merges).toEqual([{ number: 1, sha: pull.head.commit, method, isBypass: false }]);
  });
});
