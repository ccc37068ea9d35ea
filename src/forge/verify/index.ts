import { relative } from "node:path";
import { button } from "../../chat/buttons.ts";
import type { CommandContext, Outcome } from "../../commands/command.ts";
import { isLive } from "../../goal/goal.ts";
import { withFoundTerms } from "../../project/for-claim.ts";
import { review } from "../../proof/review.ts";
import { Refusal } from "../../util/errors.ts";
import { code } from "../../util/markdown.ts";
import { maskStrings } from "../../util/secrets.ts";
import { oneLine, randomId } from "../../util/text.ts";
import { findGitFolders } from "../../workspace/checkpoints/kept/git-folders.ts";
import { isInside, realPath } from "../../workspace/paths.ts";
import { pointersTo } from "../claim/access.ts";
import { claimOf } from "../claim/index.ts";
import { termsOf } from "../claim/terms.ts";
import { judgingBy, unattendedHost } from "../claim/unattended.ts";
import { forge, repositoryOf } from "../state.ts";
import { type Fetched, fetchPull } from "./fetch.ts";
import { readRequest } from "./request.ts";
import { commentOf, describeResult, purposeOf } from "./wording.ts";

const KEPT_COMMENTS = 5;

/** Grades a pull request on copies of the chat's checkout, and keeps the comment that a tap would post. */
export async function verifyPull(context: CommandContext): Promise<Outcome> {
  const { chat, argument, signal } = context;
  const { settings, judge } = chat;
  const repository = repositoryOf(chat);
  if (!repository) throw new Refusal("This chat has no repository. Send /repo with owner/name or an address.");
  const { number, ...given } = readRequest(argument, repository, settings.git);
  const git = findGitFolders(repository.path, [], []).find(({ top }) => top === repository.path);
  if (!git) throw new Refusal(`${repository.path} is no longer a git checkout. Get a new one with /repo.`);
  // An agent that is at work may change the checkout, and may need an answer that must not wait behind this command.
  const { goal, turn } = chat.record;
  const isInUse = isLive(goal) || turn !== undefined || (await chat.folder.runningProcesses()).length > 0;
  if (isInUse) context.runsLong();

  const fetched = await fetchPull({ chat, repository, signal }, number);
  const { site, pull, result } = fetched;
  site.workspace.requireCommands();
  await chat.secrets.learn(repository.path);
  const here = realPath(chat.folder.path);
  const path = isInside(here, repository.path) ? here : repository.path;
  const stored = await chat.defaultsOf({ path }).read();
  const { objective, quotes } = purposeOf(pull);
  const terms = termsOf(objective, given, stored, relative(repository.path, path));
  const options = { quotes, access: { variables: pointersTo(git) }, withheld: withheldFrom(fetched), isInUse };
  const asked = { ...(await claimOf(site, fetched, terms, options)), notes: await chat.notes.read() };
  await chat.tell(`Verifying pull request #${number} at ${result.slice(0, 7)}, on copies. /stop cancels it.`);

  const refused: string[] = [];
  const onRefused = (command: string): void => void refused.push(command);
  const host = unattendedHost(site, settings, { show: () => {}, mask: chat.mask, onRefused });
  const { claim, lines } = (await chat.checks.areOff())
    ? { claim: asked, lines: [] }
    : await withFoundTerms(asked, host, relative(repository.path, path));
  const reviewed = maskStrings(await review(claim, host, judge && judgingBy(judge, settings)), chat.mask);
  signal.throwIfAborted();
  const id = randomId();
  const comment = { id, address: repository.address, number, body: await commentOf(id, fetched, reviewed, chat.mask) };
  const notRun = [...new Set(refused)].map(
    (command) => `This command needs an approval, so it was not run: ${code(oneLine(chat.mask(command), 200))}`,
  );
  return (edit) => {
    const state = forge.in(edit);
    state.comments = [...(state.comments ?? []), comment].slice(-KEPT_COMMENTS);
    const buttons = settings.git.token ? [button("Post as a comment", `/verify post ${id}`)] : undefined;
    edit.post([describeResult(fetched, reviewed), ...lines, ...notRun, pull.url].join("\n"), { buttons });
  };
}

/** Anyone can open a request from a fork, so its code does not get the checkout's env files. */
function withheldFrom({ pull, site: { chat, repository } }: Fetched): string[] {
  if (!pull.isFromFork) return [];
  return chat.secrets.filesIn(repository.path).map(({ path }) => relative(repository.path, path));
}
