import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openPull } from "../support/forge/contract-hosts.ts";
import { launchGitea } from "../support/forge/gitea.ts";
import { giteaHost, submitForm, USERS } from "../support/forge/gitea-host.ts";
import { until } from "../support/until.ts";
import { mergeOnceChecked, testContract } from "./contract.ts";

const GITEA = process.env.TEST_GITEA;

describe.runIf(GITEA)("on a real Gitea", () => {
  let home: string;
  let server: Awaited<ReturnType<typeof launchGitea>>;
  let stop: (() => Promise<void>) | undefined;
  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), "goalpost-gitea-"));
    server = await launchGitea(GITEA ?? "", USERS, home, (end) => {
      stop = end;
    });
  });
  afterAll(async () => {
    await stop?.();
    rmSync(home, { recursive: true, force: true });
  });

  testContract(() => giteaHost(server));

  // This comes after the contract, whose repository has had the server's first run.
  test("the owner's token reads the log of a run whose number is not its id", async () => {
    const host = await giteaHost(server);
    const log = ["not ok 1", "  ❌  Failure - Main npm test", "⭐ Run Post actions/checkout", "Cleaned up"];
    const commit = await host.failJob("main", log.join("\n"));
    const admin = await host.as("admin");
    const check = await until(async () => (await admin.checks(commit)).checks.find(({ state }) => state === "failed"));
    expect(await admin.log(check)).toBe(log.slice(0, 2).join("\n"));
  });

  test("an image needs write:issue, replies reach a removed line, and a pattern names required checks", async () => {
    const host = await giteaHost(server);
    const { forge, ada, route, name } = host;
    const pull = await openPull(host);
    const image = new Uint8Array([0x89, 0x50, 0x4e, 0x47]);
    const admin = await host.as("admin");
    expect(await forge.attach(pull, "page.png", image)).toBeUndefined();
    expect(await admin.attach(pull, "page.exe", image)).toBeUndefined();
    const address = (await admin.attach(pull, "page.png", image)) ?? "";
    const shown = await fetch(address, { headers: { authorization: `token ${server.tokens[0]}` } });
    expect(new Uint8Array(await shown.arrayBuffer())).toEqual(image);

    const comments = [{ path: "total.txt", old_position: 1, body: "Why drop it?" }];
    const review = await ada("POST", `${route}/pulls/1/reviews`, { event: "COMMENT", comments });
    await forge.reply(1, (await forge.threads(1))[1], "It was wrong.");
    await submitForm(server.url, `/${name}/pulls/1/files/reviews/comments`, {
      origin: "timeline",
      side: "previous",
      line: "1",
      path: "total.txt",
      reply: `${review.id}`,
      single_review: "true",
      content: "I see.",
    });
    const [, ...threads] = await forge.threads(1);
    expect(threads.map(({ remarks }) => remarks.map(({ body }) => body))).toEqual([
      ["Why drop it?", "It was wrong.", "I see."],
    ]);

    await host.protect({ checks: ["CI*(push)"] });
    expect((await forge.rules(pull)).waitsFor).toBe("the required check CI*(push)");
    await host.status(pull.head.commit, "CI / test (push)", "success");
    expect((await forge.rules(pull)).waitsFor).toBeUndefined();

    await host.review(1, "ada", "unsubmitted", "Not for others yet");
    await expect(admin.reply(1, threads[0], "Done.")).rejects.toThrow("ada has an unsubmitted review");

    expect(await mergeOnceChecked(forge, pull)).toBe("merged");
    await ada("DELETE", `${route}/branches/fix/total`);
    expect(await forge.find({ branch: "fix/total" })).toMatchObject({ state: "merged", head: pull.head });
  });
});
