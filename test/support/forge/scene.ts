import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { temporaryFolder, write } from "../../workspace/setup.ts";
import { shell } from "../loop.ts";
import { type PlatformName, scene } from "../scene.ts";
import { FakeGitHub } from "./fake-github.ts";

export const FILES = {
  ".gitignore": "*.log\n",
  "total.txt": "wrong\n",
  "notes.txt": "1\n2\n3\n4\n5\n6\n7\n8\n",
  "test/check.sh": "grep -q right total.txt\n",
};
export const GOAL = "Fix the total\ngate: sh test/check.sh";

/** Someone else's clone of the repository, from which they push files. */
export function colleague(address: string) {
  const cwd = temporaryFolder();
  const env = {
    PATH: process.env.PATH,
    HOME: cwd,
    EMAIL: "bob@example.com",
    GIT_AUTHOR_NAME: "Bob",
    GIT_COMMITTER_NAME: "Bob",
  };
  const sh = (command: string) => execFileSync("sh", ["-c", command], { cwd, env, stdio: "pipe" }).toString().trim();
  sh(`git init -q -b main; git remote add origin ${address}`);
  const push = (files: Record<string, string>, branch = "main") => {
    sh(
      `git fetch -q; git checkout -q -B ${branch} origin/${branch} || git checkout -q -B ${branch} origin/main || true`,
    );
    write(cwd, files);
    sh(`git add -A; git commit -qm Change; git push -q origin ${branch}`);
  };
  return { push, sh };
}

/** A chat that has cloned `ada/shop` from the fake GitHub. */
export async function repoScene<Name extends PlatformName = "telegram">(
  name = "telegram" as Name,
  options: Parameters<typeof scene>[1] = {},
) {
  const github = await FakeGitHub.start();
  const bob = colleague(github.bare);
  bob.push(FILES);
  const context = await scene(name, { ...options, env: { ...github.env, ...options.env } });
  await context.user.asks("/repo ada/shop", "Cloned");
  const branches = () =>
    github.git("for-each-ref", "--format=%(refname:short)", "refs/heads/goalpost").split("\n").filter(Boolean);
  const changedOn = (branch = branches()[0]) =>
    github.git("diff", "--name-status", `main...${branch}`).replaceAll("\t", " ");
  return { ...context, github, bob, branches, changedOn };
}

export const POLLING = { env: { GOALPOST_GIT_POLL_SECONDS: "0.1" } };

/** Short ways to run a goal in a scene whose checkout is `folder`, and to look at what came of it. */
function withGoals<Made extends Awaited<ReturnType<typeof scene<"telegram">>> & { github: FakeGitHub }>(
  made: Made,
  folder: string,
) {
  const { user, model, github } = made;
  /** Resolves to the receipt, or to the message that the goal has paused. */
  const goal = async (text: string, command: string) => {
    model.script("agent", shell(command));
    await user.says(`/goal ${text}`);
    return user.hears(/✓ Goal achieved|⏸/);
  };
  const revise = (command: string, wanted: string | RegExp = "Updated the pull request") => {
    model.script("agent", shell(command));
    return user.asks("/revise Go on", wanted);
  };
  const changesOf = (number: number) => {
    const pull = github.pulls[number - 1];
    return github.git("diff", "--name-status", `${pull.base}...${github.headOf(pull)}`).replaceAll("\t", " ");
  };
  const sh = (line: string) => execFileSync("sh", ["-c", line], { cwd: folder, stdio: "pipe" }).toString().trim();
  const comment = (body: string) =>
    github.lists.comments.push({ id: github.lists.comments.length + 1, user: { login: "ada" }, body });
  return { ...made, goal, revise, changesOf, sh, comment };
}

export async function goalScene(options = {}) {
  const made = await repoScene("telegram", options);
  return withGoals(made, join(made.bot.workspace, "shop"));
}

/** A chat in the user's own checkout of `ada/shop`, on their branch `mine`. It has not sent /repo yet. */
export async function ownCheckoutScene(env = {}) {
  const github = await FakeGitHub.start();
  const bob = colleague(github.bare);
  bob.push(FILES);
  const context = await scene("telegram", { env: { ...github.env, ...env } });
  const made = withGoals({ ...context, github, bob }, context.bot.workspace);
  made.sh(`git clone -q ${github.bare} .; git remote set-url origin ${github.url}/ada/shop.git; git checkout -qb mine`);
  made.sh("git config user.name Ada; git config user.email ada@example.com");
  return made;
}
