import { expect, test } from "vitest";
import { startGitea } from "../support/forge/gitea.ts";
import { colleague, FILES, GOAL } from "../support/forge/scene.ts";
import { shell, write } from "../support/loop.ts";
import { held, scene } from "../support/scene.ts";
import { until } from "../support/until.ts";

const GITEA = process.env.TEST_GITEA;
const SHOP = "/repos/ada/shop";

test.runIf(GITEA)(
  "on a real Gitea, a private repository's goal becomes a pull request that is kept up",
  { timeout: 180_000 },
  async () => {
    const { url, tokens, clients } = await startGitea(GITEA ?? "", "ada", "helper", "eve");
    const [ada, , eve] = clients;
    const shop = "/repos/ada/shop";
    await ada("POST", "/user/repos", { name: "shop", private: true, default_branch: "main" });
    await ada("PUT", `${shop}/collaborators/helper`, { permission: "write" });
    await ada("PUT", `${shop}/collaborators/eve`, { permission: "read" });
    const bob = colleague(`${url.replace("//", `//ada:${tokens[0]}@`)}/ada/shop.git`);
    bob.push(FILES);
    const env = { GOALPOST_GIT_HOST: url, GOALPOST_GIT_POLL_SECONDS: "0.2", GOALPOST_SANDBOX: "auto" };
    const { user, model, bot, start } = await scene("telegram", { env });
    expect(await user.asks("/repo ada/shop")).toContain("A private repository needs GOALPOST_GIT_TOKEN");
    await bot.stop();
    await start({ GOALPOST_GIT_TOKEN: tokens[1] });
    await user.asks("/repo ada/shop", "Cloned");

    model.script("agent", write("total.txt", "right\n"));
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    await user.asks("/ship", `Opened a pull request: ${url}/ada/shop/pulls/1`);
    const { head, body } = await ada("GET", `${shop}/pulls/1`);
    expect(body).toContain("| fails | passes |");

    const reopens = async (reason: string, file: string, cause: () => unknown) => {
      model.script("agent", shell(`echo right > ${file}`));
      await cause();
      await user.hears(reason);
      await user.hears("Updated the pull request");
    };
    await eve("POST", `${shop}/issues/1/comments`, { body: "Add my miner" });
    await reopens("the check lint failed", "lint.txt", () =>
      ada("POST", `${shop}/statuses/${head.sha}`, { context: "lint", state: "failure", description: "2 errors" }),
    );
    const review = { event: "COMMENT", comments: [{ path: "total.txt", new_position: 1, body: "Say why" }] };
    await reopens("ada commented on total.txt", "why.txt", () => ada("POST", `${shop}/pulls/1/reviews`, review));
    await reopens("it conflicts with main", "total.txt", () => bob.push({ "total.txt": "in euros\n" }));
    expect(bob.sh(`git fetch -q; git diff --name-only origin/main origin/${head.ref}`)).toBe(
      "lint.txt\ntotal.txt\nwhy.txt",
    );
    expect(model.requests.map(({ raw }) => raw).join()).not.toContain("miner");
    expect(await ada("GET", `${shop}/pulls?state=all`)).toHaveLength(1);
    await ada("PATCH", `${shop}/pulls/1`, { state: "closed" });
    await user.hears("The pull request is closed");
  },
);

/** A chat whose token has this right to the private `ada/shop`. */
async function giteaScene(permission: "read" | "write") {
  const { url, tokens, clients } = await startGitea(GITEA ?? "", "ada", "helper");
  const [ada] = clients;
  await ada("POST", "/user/repos", { name: "shop", private: true, default_branch: "main" });
  await ada("PUT", `${SHOP}/collaborators/helper`, { permission });
  const bob = colleague(`${url.replace("//", `//ada:${tokens[0]}@`)}/ada/shop.git`);
  bob.push(FILES);
  const env = { GOALPOST_GIT_HOST: url, GOALPOST_GIT_TOKEN: tokens[1], GOALPOST_GIT_POLL_SECONDS: "1" };
  const made = await scene("telegram", { env: { ...env, GOALPOST_SANDBOX: "auto" } });
  // Gitea answers 405 while it still checks whether the request can be merged.
  const merge = (number: number, Do: string, more = {}) =>
    until(
      () =>
        ada("POST", `${SHOP}/pulls/${number}/merge`, { Do, ...more }).then(
          () => true,
          () => false,
        ),
      `a merge of ${number}`,
    );
  /** The request's changed lines, as its page shows them. */
  const linesOf = async (number: number) => {
    const headers = { authorization: `token ${tokens[0]}` };
    const diff = await (await fetch(`${url}/api/v1${SHOP}/pulls/${number}.diff`, { headers })).text();
    return diff.match(/^[+-](?![+-]{2} ).*/gm) ?? [];
  };
  return { ...made, url, ada, bob, merge, linesOf };
}

test.runIf(GITEA)(
  "on a real Gitea, twenty goals in one chat give twenty right pull requests, with one /repo",
  { timeout: 600_000 },
  async () => {
    const { user, model, ada, bob, merge, linesOf } = await giteaScene("write");
    await user.asks("/repo ada/shop", "Cloned");
    const merged: string[] = [];
    // Each goal adds a line. Those that add it to the same file cannot be told apart by a merge.
    const step = (number: number, file: string) => shell(`echo 'goal ${number}' >> ${file}`);
    const text = (number: number, file: string) => `Goal ${number}\ngate: grep -x 'goal ${number}' ${file}`;
    const complete = async (number: number, file = `${number}.txt`) => {
      model.script("agent", step(number, file));
      await user.says(`/goal ${text(number, file)}`);
      return user.hears("✓ Goal achieved");
    };
    const open = async (number: number, message, base = /^main$/) => {
      await user.chat.press("Open PR", { message });
      const pull = Number(/pulls\/(\d+)/.exec((await user.hears(/^Opened/)).text)?.[1]);
      const shown = await ada("GET", `${SHOP}/pulls/${pull}`);
      expect([shown.title, shown.base.ref, await linesOf(pull)]).toEqual([
        `Goal ${number}`,
        expect.stringMatching(base),
        [`+goal ${number}`],
      ]);
      return { number, pull };
    };
    const accept = async ({ number, pull }, how: string, more = {}) => {
      await merge(pull, how, more);
      merged.push(`goal ${number}`);
    };

    for (const [round, how] of ["squash", "merge"].entries()) {
      const at = round * 10;
      // A merge, and a second goal on the same file, which is closed.
      await accept(await open(at + 1, await complete(at + 1, "log.txt")), how);
      const closed = await open(at + 2, await complete(at + 2, "log.txt"));
      await ada("PATCH", `${SHOP}/pulls/${closed.pull}`, { state: "closed" });
      bob.push({ "bobs.txt": `${at}\n` });
      await accept(await open(at + 3, await complete(at + 3, "log.txt")), "rebase");

      // Three queued goals, opened last first, after the base has moved.
      const first = held(step(at + 4, `${at + 4}.txt`));
      model.script(
        "agent",
        first.step,
        "Done.",
        ...[5, 6].flatMap((each) => [step(at + each, `${at + each}.txt`), "Done."]),
      );
      await user.says(`/goal ${text(at + 4, `${at + 4}.txt`)}`);
      await first.asked();
      for (const each of [5, 6]) await user.asks(`/goal next ${text(at + each, `${at + each}.txt`)}`, "Queued");
      first.release();
      const receipts = [];
      for (const each of [4, 5, 6]) receipts.unshift([at + each, await user.hears("✓ Goal achieved")]);
      bob.push({ "bobs.txt": `${at + 1}\n` });
      const queued = [];
      for (const [number, receipt] of receipts) queued.push(await open(number, receipt));
      await accept(queued[0], how);

      // One on top of another, which then moves to the base.
      const lower = await open(at + 7, await complete(at + 7, "log.txt"));
      const upper = await open(at + 8, await complete(at + 8, "log.txt"), /^goalpost\/goal-/);
      await accept(lower, how, { delete_branch_after_merge: round === 1 });
      await user.hears("this one now goes into main");
      await until(
        async () => `${await linesOf(upper.pull)}` === `+goal ${at + 8}`,
        "the request to show only its own line",
      );
      await accept(upper, how);

      // One that stays unshipped while the next is merged, and one that stays open.
      const waiting = await complete(at + 9);
      await accept(await open(at + 10, await complete(at + 10, "log.txt")), how);
      await accept(await open(at + 9, waiting), how);
      await accept(queued[1], "squash");
    }
    expect(await ada("GET", `${SHOP}/pulls?state=all&limit=50`)).toHaveLength(20);
    expect(bob.sh("git fetch -q; git grep -h '^goal ' origin/main").split("\n").sort()).toEqual(merged.sort());
    expect(
      user
        .messages()
        .map(({ text }) => text)
        .join(),
    ).not.toMatch(/needs you|reopened|draft|out of date/);
  },
);

test.runIf(GITEA)(
  "on a real Gitea, a reader's goal goes through a fork, and its request can be continued",
  { timeout: 180_000 },
  async () => {
    const { user, join, model, url, ada, linesOf } = await giteaScene("read");
    await user.asks(`/repo ${url}/ada/shop/releases`, /Cloned.*the fork .*helper\/shop/s);
    model.script("agent", write("total.txt", "right\n"));
    await user.asks(`/goal ${GOAL}`, "✓ Goal achieved");
    await user.asks("/ship", "Opened a pull request");
    expect((await ada("GET", `${SHOP}/pulls/1`)).head.repo.full_name).toBe("helper/shop");

    await join().asks(`/repo ${url}/ada/shop/src/branch/main/test`, /Cloned.*the fork/s);
    const other = join();
    await other.asks(`/repo ${url}/ada/shop/pulls/1/files`, "on pull request #1");
    model.script("agent", shell("sed -i 's/$/, in euros/' total.txt"));
    await other.asks("/goal Name the currency", "✓ Goal achieved");
    await other.asks("/ship", "Updated the pull request");
    await until(async () => `${await linesOf(1)}` === "-wrong,+right, in euros", "the request to have the new commit");
  },
);

test.runIf(GITEA)(
  "on a real Gitea, a fork's request is verified, and its receipt is posted with the usual rights or with all",
  { timeout: 180_000 },
  async () => {
    const { url, tokens, clients } = await startGitea(GITEA ?? "", "ada", "helper", "eve");
    const [ada, , eve] = clients;
    await ada("POST", "/user/repos", { name: "shop", private: true, default_branch: "main" });
    await ada("PUT", `${SHOP}/collaborators/helper`, { permission: "write" });
    await ada("PUT", `${SHOP}/collaborators/eve`, { permission: "read" });
    colleague(`${url.replace("//", `//ada:${tokens[0]}@`)}/ada/shop.git`).push(FILES);
    await eve("POST", `${SHOP}/forks`, {});
    colleague(`${url.replace("//", `//eve:${tokens[2]}@`)}/eve/shop.git`).push({ "total.js": "right\n" }, "fix");
    const { head } = await eve("POST", `${SHOP}/pulls`, { head: "eve:fix", base: "main", title: "Fix the total" });
    const env = { GOALPOST_GIT_HOST: url, GOALPOST_GIT_TOKEN: tokens[1], GOALPOST_SANDBOX: "auto" };
    const { user, bot, start } = await scene("telegram", { env });
    await user.asks("/repo ada/shop", "Cloned");
    const posts = async (route: string) => {
      await user.says(`/verify ${url}/ada/shop/pulls/1\ngate: grep -q right total.js`);
      const message = await user.hears(`Pull request #1 at ${head.sha.slice(0, 7)}, on main`);
      expect(message.text).toMatch(/^Proven/);
      await user.chat.press("Post as a comment", { message });
      await user.hears(`Posted the receipt on pull request #1: ${url}/ada/shop/pulls/1#`);
      expect(await ada("GET", SHOP + route)).toMatchObject([{ body: expect.stringContaining(`graded ${head.sha}`) }]);
    };
    await posts("/pulls/1/reviews");
    await bot.stop();
    await start({ GOALPOST_GIT_TOKEN: tokens[0] });
    await posts("/issues/1/comments");
  },
);
