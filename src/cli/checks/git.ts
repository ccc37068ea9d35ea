import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { whyGitIsTooOld } from "../../forge/git/version.ts";
import type { Account } from "../../forge/hosts/account.ts";
import { ForgeError } from "../../forge/hosts/forge.ts";
import { DEFAULT_AUTHOR } from "../../settings/resolve.ts";
import type { GitSettings } from "../../settings/settings.ts";
import { Refusal } from "../../util/errors.ts";
import type { Check } from "./check.ts";

export const git: Check = {
  name: "Git",
  suspects: "that `git --version` works",
  async run(_settings, signal) {
    const version = await askGit(["--version"], signal);
    if (!version) return { level: "warning", detail: "Not on the PATH. Install git to get /diff, /undo and protect:." };
    const reason = await whyGitIsTooOld();
    return reason ? { level: "warning", detail: reason } : version;
  },
};

export const gitToken: Check = {
  name: "Git token",
  suspects: "the network and GOALPOST_GIT_HOST",
  async run({ git }, signal) {
    if (!git.token)
      return { level: "unset", detail: "Not set. Private repositories and pull requests need GOALPOST_GIT_TOKEN." };
    const { host } = new URL(git.host);
    const account = await findAccount(git, signal).catch((error) => {
      if (!(error instanceof ForgeError)) throw error;
      if (error.status !== 401) return error;
      throw new Refusal(
        `${host} does not accept the token. It may have expired. Set GOALPOST_GIT_TOKEN to a new one, or check GOALPOST_GIT_HOST.`,
      );
    });
    // A host that is down says nothing about the token, and goals run without it.
    if (account instanceof ForgeError)
      return { level: "warning", detail: `Not checked. ${account.message} If that lasts, check ${this.suspects}.` };
    if (!account) {
      const detail = `Not checked, since ${host} is no GitHub, Gitea or Forgejo. It gets branches, and you open the pull requests.`;
      return { level: "warning", detail };
    }
    const detail = `${host} accepts it${account.login ? `, as ${account.login}` : ""}.`;
    return { level: "ok", detail, author: account.author };
  },
};

export const author: Check = {
  name: "Author",
  suspects: "the network and GOALPOST_GIT_HOST",
  async run({ git }, signal) {
    if (git.author !== DEFAULT_AUTHOR) return `Commits are by ${git.author}.`;
    // The token's own check reports what is wrong with it.
    const account = git.token ? await findAccount(git, signal).catch(() => undefined) : undefined;
    const found = account?.author ?? (await authorInGitConfig(signal)) ?? "Your Name <you@example.com>";
    return {
      level: git.token ? "warning" : "unset",
      detail: `Not set, so commits are by ${DEFAULT_AUTHOR}, and tied to no account. Set GOALPOST_GIT_AUTHOR=${found}`,
    };
  },
};

export async function authorInGitConfig(signal?: AbortSignal): Promise<string | undefined> {
  const [name, email] = await Promise.all(["name", "email"].map((key) => askGit(["config", `user.${key}`], signal)));
  return name && email ? `${name} <${email}>` : undefined;
}

/** Empty if git fails. It runs outside any repository, whose settings an agent may have written. */
export function askGit(words: string[], signal?: AbortSignal): Promise<string> {
  return promisify(execFile)("git", words, { cwd: "/", signal }).then(
    ({ stdout }) => stdout.trim(),
    () => "",
  );
}

async function findAccount(git: GitSettings, signal: AbortSignal): Promise<Account | undefined> {
  return (await import("../../forge/hosts/account.ts")).accountOf(git, signal);
}
