import { log, text } from "@clack/prompts";
import { authorInGitConfig, gitToken } from "./checks/git.ts";
import {
  answer,
  askSecret,
  askText,
  askWhatNow,
  checkAloud,
  isMalformed,
  problemWith,
  type Texts,
} from "./questions.ts";

const RIGHTS = [
  "Private repositories and pull requests need a git token, with these rights:",
  "GitHub, fine-grained  write: Contents, Pull requests",
  "                      read: Actions, Commit statuses, Issues",
  "                      optional: Actions write, to rerun a failed job",
  "                      optional: Workflows, to change workflow files",
  "GitHub, classic       repo (optional: workflow)",
  "Gitea, Forgejo        write:repository, read:issue",
  "                      optional: write:issue, for screenshots",
  "                      optional: read:user, to find the author",
].join("\n");

/** Asks for the git token, its host and the commits' author. Each may be skipped. */
export async function askForGit(known: Texts): Promise<Texts> {
  log.info(RIGHTS);
  const { answers, author } = await askForToken(known);
  const offered = known.GOALPOST_GIT_AUTHOR || author || (await authorInGitConfig());
  if (!offered && !answers.GOALPOST_GIT_TOKEN) return answers;
  const message = `Author of the commits (Name <address>${offered ? "" : "; Enter skips"})`;
  const validate = (typed = ""): string | undefined =>
    problemWith("GOALPOST_GIT_AUTHOR", { ...known, GOALPOST_GIT_AUTHOR: typed });
  const typed = ((await answer(text({ message, initialValue: offered, validate }))) ?? "").trim();
  return typed || known.GOALPOST_GIT_AUTHOR ? { ...answers, GOALPOST_GIT_AUTHOR: typed } : answers;
}

/** `author` is that of the token's account. */
async function askForToken(known: Texts): Promise<{ answers: Texts; author?: string }> {
  const kept = known.GOALPOST_GIT_TOKEN;
  let host = known.GOALPOST_GIT_HOST || "github.com";
  for (;;) {
    const typed = await askSecret(`Git token (${kept ? "Enter keeps the current one" : "Enter skips"})`);
    const token = typed || kept;
    if (!token) return { answers: {} };
    const answers: Texts = { GOALPOST_GIT_TOKEN: token };
    if (isMalformed("GOALPOST_GIT_TOKEN", { ...known, ...answers })) continue;
    // A kept token stays with its host, and is never offered to another.
    if (typed) {
      host = await askText("Its host, the only one that gets it", host, (value) =>
        problemWith("GOALPOST_GIT_HOST", { ...known, GOALPOST_GIT_HOST: value }),
      );
      answers.GOALPOST_GIT_HOST = host;
    }
    const { level, author } = await checkAloud(gitToken, { ...known, ...answers });
    if (level === "ok" || !(await askWhatNow([{ label: "Enter the token and its host again", value: "again" }])))
      return { answers, author };
  }
}
