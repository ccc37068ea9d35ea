import { z } from "zod";
import type { NewGoal } from "../goal/goal.ts";
import { Refusal } from "../util/errors.ts";
import { maskStrings } from "../util/secrets.ts";
import { oneLine } from "../util/text.ts";
import { parseRemote } from "./address.ts";
import { ForgeError } from "./api.ts";
import { failedChecks, newComments, quoteOf } from "./follow/feedback.ts";
import type { RepoContext } from "./git/site.ts";
import { Pulls } from "./pulls.ts";
import type { Repository } from "./state.ts";
import { continuing } from "./target.ts";

const ISSUE_LENGTH = 12_000;
/** Of a pull request's failed checks and comments, the last few are quoted. */
const QUOTED_FEEDBACK = 10;
/** Matches `#123`, or the address of the same issue or pull request. */
const REFERENCE = /(?<![\w&/])#(\d{1,9})\b|(https?:\/\/[^\s<>()]+)\/(?:issues|pulls?)\/(\d{1,9})\b[^\s<>()]*/;

const issueSchema = z.object({
  title: z.string(),
  body: z.string().nullish(),
  state: z.string().optional(),
  pull_request: z.unknown().optional(),
});

interface Task {
  goal: NewGoal;
  repository: Repository;
}

/**
 * Quotes the issue that the goal's first line names. Anyone can write an issue, so it is never read as a contract. If the
 * objective starts with an open pull request, the goal continues that on its own branch.
 */
export async function withIssue(goal: NewGoal, context: RepoContext): Promise<Task> {
  const { chat, repository } = context;
  const { objective } = goal.contract;
  const [written, short, address, long] = REFERENCE.exec(objective.split("\n")[0] ?? "") ?? [];
  if (!written) return { goal, repository };
  const isWhole = objective.replace(/^<|>$/g, "").trim() === written;
  const number = Number(short ?? long);
  const issue = await readIssue(context, number, address).catch((error) => {
    // Within a longer objective, `#123` may be a colour or a rank.
    const isNoIssue = error instanceof ForgeError ? error.status === 404 && !address : error instanceof Refusal;
    if (!isNoIssue || isWhole) throw error;
  });
  if (!issue) return { goal, repository };
  const { title, body, isPull, isOpen } = issue;
  const source = `${isPull ? "Pull request" : "Issue"} #${number}, ${oneLine(title, 150)}`;
  const quotes = [quoteOf(source, [title, body ?? ""].map(chat.secrets.maskOwn), ISSUE_LENGTH)];
  const stated = (text: string): NewGoal["contract"] => ({ ...goal.contract, objective: isWhole ? text : objective });
  // An objective such as "Do for invoices what #12 does for baskets" only refers to the request.
  if (!isPull || !objective.replace(/^</, "").startsWith(written) || (!isOpen && !isWhole))
    return {
      repository,
      goal: { ...goal, contract: stated(`Resolve issue #${number}`), quotes, issue: isWhole ? number : undefined },
    };

  const { pulls, pull, repository: continued } = await continuing(context, number);
  const feedback = [...(await newComments(pulls, pull, [])), ...(await failedChecks(pulls, pull))];
  quotes.push(
    ...maskStrings(feedback.flatMap(({ quote }) => quote ?? []).slice(-QUOTED_FEEDBACK), chat.secrets.maskOwn),
  );
  return { repository: continued, goal: { ...goal, contract: stated(`Finish pull request #${number}`), quotes } };
}

async function readIssue(
  context: RepoContext,
  number: number,
  address: string | undefined,
): Promise<{ title: string; body?: string | null; isPull: boolean; isOpen: boolean }> {
  const { git } = context.chat.settings;
  if (address && parseRemote(address, git).identity !== parseRemote(context.repository.address, git).identity)
    throw new Refusal("That issue belongs to another repository. Send /repo with that one first.");
  const pulls = await Pulls.of(context);
  if (!pulls)
    throw new Refusal(
      "Issues can be read only from a GitHub or Gitea at GOALPOST_GIT_HOST. Write the task out instead.",
    );
  const issue = await pulls.api.read(`${pulls.route}/issues/${number}`, issueSchema);
  return { ...issue, isPull: Boolean(issue.pull_request), isOpen: issue.state !== "closed" };
}
