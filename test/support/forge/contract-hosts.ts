import type { Forge } from "../../../src/forge/hosts/forge.ts";
import { forgeAt } from "../../../src/forge/hosts/index.ts";
import { FakeGitHub } from "./fake-github.ts";
import { colleague, FILES } from "./scene.ts";

/** A repository with `FILES` on `main`. Its admin is ada, and eve may only read it. Goalpost's token may write. */
export interface Host {
  name: string;
  forge: Forge;
  /** With the token of an admin, and of one who may only read. */
  as(role: "admin" | "reader"): Promise<Forge>;
  git: ReturnType<typeof colleague>;
  openIssue(title: string, body: string): Promise<number>;
  close(number: number): Promise<unknown>;
  say(number: number, login: string, body: string): Promise<unknown>;
  sayOnLine(number: number, login: string, body: string, path: string, line: number): Promise<number>;
  resolve(comment: number): Promise<unknown>;
  review(
    number: number,
    login: string,
    verdict: "approved" | "changes" | "unsubmitted",
    body?: string,
  ): Promise<number>;
  dismiss(number: number, review: number): Promise<unknown>;
  status(
    commit: string,
    name: string,
    state: "pending" | "success" | "failure",
    description?: string,
  ): Promise<unknown>;
  /** Makes a job of the host's own CI fail on the newest commit of the branch, and gives that commit. */
  failJob(branch: string, log: string): Promise<string>;
  protect(rules: { approvals?: number; checks?: string[]; isStrict?: boolean }): Promise<unknown>;
  allowOnlySquash(): Promise<unknown>;
}

export async function connectTo(host: string, token: string, name = "ada/shop", signal = new AbortController().signal) {
  const forge = await forgeAt(`${host}/${name}`, { host, token, author: "", pollMs: 0 }, signal);
  if (!forge) throw new Error(`${host} was not recognised`);
  return forge;
}

export async function gitHubHost() {
  const github = await FakeGitHub.start();
  const git = colleague(github.bare);
  git.push(FILES);
  const forge = await connectTo(github.url, github.token);
  const states = { approved: "APPROVED", changes: "CHANGES_REQUESTED", unsubmitted: "PENDING" } as const;
  const host: Host = {
    name: "ada/shop",
    forge,
    git,
    async as(role) {
      Object.assign(github.rights, { admin: role === "admin", push: role === "admin" });
      return forge;
    },
    async openIssue(title, body) {
      github.issues[70] = { title, body };
      return 70;
    },
    close: async (number) => Object.assign(github.pulls[number - 1], { state: "closed" }),
    say: async (number, login, body) => github.say(number, login, body),
    sayOnLine: async (number, login, body, path, line) => github.say(number, login, body, { path, line }).id,
    resolve: async (comment) => github.resolve(comment),
    review: async (number, login, verdict, body) => github.review(number, login, states[verdict], body).id,
    dismiss: async (_number, id) => Object.assign(github.lists.reviews[id - 1], { state: "DISMISSED" }),
    status: async (...given) => github.ci.status(...given),
    failJob: async (branch, log) =>
      github.ci.run(github.git("rev-parse", branch), { name: "test", conclusion: "failure", log }).sha,
    protect: async (rules) => github.protect(rules),
    allowOnlySquash: async () => Object.assign(github.rules, { methods: ["squash"] }),
  };
  return { ...host, github };
}

/** Pushes a branch that changes `total.txt`, and opens a request from it. */
export function openPull({ git, forge }: Host, branch = "fix/total", isDraft = false) {
  git.push({ "total.txt": "right\nin euros\n" }, branch);
  return forge.open({ branch, base: "main", title: "Fix the total", body: "Because.", isDraft });
}
