import type { NewGoal, Quote } from "../goal/goal.ts";
import { Refusal } from "../util/errors.ts";
import { maskStrings } from "../util/secrets.ts";
import { bothEnds, count, oneLine } from "../util/text.ts";
import { parseRemote } from "./address.ts";
import { feedbackOnChecks } from "./follow/checks.ts";
import { feedbackIn, hasOwnMark, standingOf, writersOn } from "./follow/threads.ts";
import type { RepoContext } from "./git/site.ts";
import { requireForge } from "./host.ts";
import { type Forge, ForgeError, type Issue } from "./hosts/forge.ts";
import { quoteOf } from "./quote.ts";
import type { Repository } from "./state.ts";
import { continuing } from "./target.ts";

const ISSUE_LENGTH = 12_000;
const COMMENTS = { most: 30, length: 2000, together: 12_000 };
/** Of a pull request's open threads, the last few are quoted. */
const QUOTED_FEEDBACK = 10;
/** Matches `#123`, or the address of the same issue or pull request. */
const REFERENCE = /(?<![\w&/])#(\d{1,9})\b|(https?:\/\/[^\s<>()]+)\/(?:issues|pulls?)\/(\d{1,9})\b[^\s<>()]*/;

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
  const quotes = [...(goal.quotes ?? []), quoteOf(source, [title, body].map(chat.secrets.maskOwn), ISSUE_LENGTH)];
  const stated = (text: string): NewGoal["contract"] => ({ ...goal.contract, objective: isWhole ? text : objective });
  // An objective such as "Do for invoices what #12 does for baskets" only refers to the request.
  if (!isPull || !objective.replace(/^</, "").startsWith(written) || (!isOpen && !isWhole))
    return {
      repository,
      goal: {
        ...goal,
        contract: stated(`Resolve issue #${number}`),
        quotes: [...quotes, ...(await commentsOn(context, issue))],
        issue: isWhole ? number : undefined,
      },
    };

  const { forge, pull, threads, repository: continued } = await continuing(context, number);
  const { feedback } = await feedbackIn(threads, pull, [], writersOn(forge));
  const failed = (await forge.checks(pull.head.commit)).checks.filter(({ state }) => state === "failed");
  const all = [
    ...feedback.slice(-QUOTED_FEEDBACK),
    ...(await feedbackOnChecks(context, forge, pull.head.commit, failed)),
  ];
  quotes.push(...all.map(({ quote }) => ({ ...maskStrings(quote, chat.secrets.maskOwn), isFeedback: true })));
  return { repository: continued, goal: { ...goal, contract: stated(`Finish pull request #${number}`), quotes } };
}

async function readIssue(
  context: RepoContext,
  number: number,
  address: string | undefined,
): Promise<Issue & { forge: Forge }> {
  const { git } = context.chat.settings;
  if (address && parseRemote(address, git).identity !== parseRemote(context.repository.address, git).identity)
    throw new Refusal("That issue belongs to another repository. Send /repo with that one first.");
  const forge = await requireForge(context, "Write the task out instead.");
  return { ...(await forge.issue(number)), forge };
}

/** A comment can change what an issue asks for. Where there are too many, strangers' give way first, and then old ones. */
async function commentsOn(
  { chat }: RepoContext,
  { forge, author, remarks }: Issue & { forge: Forge },
): Promise<Quote[]> {
  const mayWrite = writersOn(forge);
  const said = remarks.filter((remark) => remark.body.trim() && !hasOwnMark(remark));
  const comments = [];
  for (const remark of said.slice(-2 * COMMENTS.most)) {
    const [isAuthor, isWriter] = [remark.author === author, await mayWrite(remark)];
    const standing = `${isAuthor ? ", who wrote the issue" : ""}${standingOf(remark, isWriter)}`;
    const text = `${remark.author}${standing}: ${bothEnds(chat.secrets.maskOwn(remark.body), COMMENTS.length)}`;
    comments.push({ text, hasSay: isAuthor || isWriter });
  }
  const kept = new Set<(typeof comments)[number]>();
  let room = COMMENTS.together;
  for (const each of comments.toReversed().toSorted((a, b) => Number(b.hasSay) - Number(a.hasSay))) {
    if (each.text.length > room || kept.size >= COMMENTS.most) continue;
    kept.add(each);
    room -= each.text.length;
  }
  const leftOut = said.length > kept.size ? `(${count(said.length - kept.size, "more comment")} found no room.)` : "";
  const texts = comments.filter((each) => kept.has(each)).map(({ text }) => text);
  const source =
    "Its comments, oldest first. Those of its author, or of someone who may write, can change what it asks for";
  return texts.length > 0 ? [quoteOf(source, [...texts, leftOut], Infinity)] : [];
}
