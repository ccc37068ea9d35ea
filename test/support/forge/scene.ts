import { execFileSync } from "node:child_process";
import { temporaryFolder, write } from "../../workspace/setup.ts";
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
