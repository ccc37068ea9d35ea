import { expect, test } from "vitest";
import { startGitea } from "../support/forge/gitea.ts";
import { colleague } from "../support/forge/scene.ts";
import { shell } from "../support/loop.ts";
import { personIn, scene } from "../support/scene.ts";

const GITEA = process.env.TEST_GITEA;
const SHOP = "/repos/ada/shop";
const FILES = {
  "price.sh": "price() { echo 10; }\n",
  "test/base.sh": ". ./price.sh\n",
  "check.sh": 'for each in test/*.sh; do sh -e "$each" || exit 1; done\n',
};
/** The linter runs only on the host. */
const CI = "sh check.sh && ! grep -l TODO *.sh";
/** Each look costs Gitea a few runs of git. */
const PACE = { interval: 1000, timeout: 60_000 };
const WORK = {
  rename: `sed -i s/price/cost/ price.sh; echo '. ./price.sh; cost' > test/cost.sh`,
  double: `echo '. ./price.sh; one=$(price); echo $((one * 2))' > double.sh; echo 'test $(sh -e double.sh) = 20' > test/double.sh`,
  banner: `echo 'echo Shop # TODO' > banner.sh; echo 'sh banner.sh' > test/banner.sh`,
  euros: `echo 'echo "$1 EUR"' > euros.sh; echo 'sh euros.sh 1' > test/euros.sh`,
  greet: `echo 'echo Hello' > greet.sh; echo 'sh greet.sh' > test/greet.sh`,
};

function agent({ messages }) {
  const { role, text } = messages.at(-1);
  if (role === "tool") return "Done.";
  if (text.includes("Why not the sign")) return '<reply thread="1">The till cannot print it.</reply>';
  if (text.includes("the check ci failed")) return shell("sed -i 's/ # TODO//' banner.sh");
  if (text.includes("together with the newest")) return shell("sed -i 's/$(price)/$(cost)/' double.sh");
  return shell(WORK[/Objective: Task (\w+)/.exec(text)?.[1] ?? ""]);
}

test.runIf(GITEA)(
  "on a real Gitea, five tasks reach the base with taps alone, and the base is never red",
  { timeout: 600_000 },
  async () => {
    const { url, tokens, clients } = await startGitea(GITEA ?? "", "ada", "helper");
    const [ada] = clients;
    await ada("POST", "/user/repos", { name: "shop", private: true, default_branch: "main" });
    await ada("PUT", `${SHOP}/collaborators/helper`, { permission: "write" });
    const runner = colleague(`${url.replace("//", `//ada:${tokens[0]}@`)}/ada/shop.git`);
    runner.push(FILES);
    const rule = { rule_name: "main", enable_status_check: true, status_check_contexts: ["ci"] };
    await ada("POST", `${SHOP}/branch_protections`, rule);
    const outcomeOn = (commit: string) =>
      runner.sh(`git checkout -q ${commit}; (${CI}) >/dev/null 2>&1 && echo success || echo failure`);
    const checked = new Set<string>();
    const runChecks = async () => {
      for (const { head } of await ada("GET", `${SHOP}/pulls`)) {
        if (checked.has(head.sha)) continue;
        checked.add(head.sha);
        runner.sh("git fetch -q");
        await ada("POST", `${SHOP}/statuses/${head.sha}`, { context: "ci", state: outcomeOn(head.sha) });
      }
    };

    const env = { GOALPOST_GIT_HOST: url, GOALPOST_GIT_TOKEN: tokens[1], GOALPOST_GIT_POLL_SECONDS: "2" };
    const { user, model, platform } = await scene("discord", {
      kind: "group",
      env: { ...env, GOALPOST_SANDBOX: "auto" },
    });
    model.always("agent", agent);
    await user.asks("/repo ada/shop", "Cloned");
    await user.asks("/project gate: sh check.sh\nship: auto", "Saved");
    for (const name of Object.keys(WORK)) await user.says(`/task Task ${name}`);
    const threads = () => [...platform.chats.values()].filter(({ parent }) => parent).map((chat) => personIn(chat));
    const saidIn = (thread, start: string) => thread.messages().filter(({ text }) => text.startsWith(start));
    const transcript = () =>
      threads()
        .flatMap((thread) => thread.messages().map(({ text }) => text))
        .join("\n---\n");
    const untilEach = async (start: string, meanwhile = async () => {}) => {
      const step = async () => {
        await runChecks();
        await meanwhile();
        return threads().filter((thread) => saidIn(thread, start).length > 0).length === 5 || transcript();
      };
      await expect.poll(step, { ...PACE, timeout: 300_000 }).toBe(true);
    };
    await untilEach("Ready to merge");

    const pulls = await ada("GET", `${SHOP}/pulls`);
    const asked = pulls.find(({ head }) => runner.sh(`git ls-tree ${head.sha} euros.sh`)).number;
    const comments = [{ path: "euros.sh", new_position: 1, body: "Why not the sign here?" }];
    await ada("POST", `${SHOP}/pulls/${asked}/reviews`, { event: "COMMENT", comments });
    const remarksOnLines = async () => {
      const reviews = await ada("GET", `${SHOP}/pulls/${asked}/reviews`);
      const lists = await Promise.all(
        reviews.map(({ id }) => ada("GET", `${SHOP}/pulls/${asked}/reviews/${id}/comments`)),
      );
      return lists.flat();
    };
    await expect.poll(remarksOnLines, PACE).toHaveLength(2);
    expect((await remarksOnLines())[1]).toMatchObject({
      path: "euros.sh",
      position: 1,
      body: expect.stringMatching(/The till cannot print it.*Goalpost/s),
    });

    const tapped = new Set<string>();
    await untilEach("The pull request is merged", async () => {
      for (const thread of threads())
        for (const message of saidIn(thread, "Ready to merge").filter(({ id }) => !tapped.has(id))) {
          tapped.add(message.id);
          await thread.chat.press("Merge", { message });
        }
    });
    const commits = runner.sh("git fetch -q; git rev-list --first-parent origin/main").split("\n");
    expect(commits.map(outcomeOn)).toEqual(Array(6).fill("success"));
    // The later of the two that break each other needs a second tap.
    expect(tapped.size).toBe(6);
    expect(transcript()).toContain("together with the newest main");
    expect(transcript()).not.toMatch(/needs you|⚠/);
  },
);
