import { bothEnds, fingerprint } from "../../util/text.ts";
import { OWN_COMMENT } from "../host.ts";
import type { Forge, Pull, Remark, Thread } from "../hosts/forge.ts";
import { quoteOf } from "../quote.ts";
import { isCourtesy, mentionsIn } from "./courtesy.ts";
import type { Feedback } from "./feedback.ts";

const REMARK_LENGTH = 2000;
const THREAD_LENGTH = 6000;
const HUNK_LINES = 4;
/** How many remarks of the conversation go with a new one, since it may refer to them. */
const EARLIER_REMARKS = 3;

export type MayWrite = (remark: Pick<Remark, "author" | "isBot">) => Promise<boolean>;

/** Asks the host once for each login. */
export function writersOn(forge: Forge): MayWrite {
  const answers = new Map<string, boolean>();
  return async ({ author, isBot }) => {
    if (isBot || !author) return false;
    if (!answers.has(author)) answers.set(author, await forge.mayWrite(author));
    return answers.get(author) === true;
  };
}

export function hasOwnMark({ body }: Remark): boolean {
  return body.startsWith(OWN_COMMENT);
}

/** Anyone can copy the mark, and a token cannot always tell whose it is. Its owner has opened the request, or may write. */
export async function isOwn(remark: Remark, { author }: Pull, mayWrite: MayWrite): Promise<boolean> {
  return hasOwnMark(remark) && (remark.isBot || remark.author === author || (await mayWrite(remark)));
}

function names({ body }: Remark, { author }: Remark): boolean {
  return mentionsIn(body).includes(`@${author.replace("[bot]", "").toLowerCase()}`);
}

/** A writer's "LGTM" may be edited into a request, so it is passed over only while it reads the same. */
function keyOfWords({ key, body }: Remark): string {
  return `${key} ${fingerprint(body).slice(0, 8)}`;
}

/**
 * The open threads in which somebody who may write to the repository has asked for something new. `passed` are the keys
 * of the new remarks in all other open threads.
 */
export async function feedbackIn(
  threads: readonly Thread[],
  pull: Pull,
  known: readonly string[],
  mayWrite: MayWrite,
): Promise<{ feedback: Feedback[]; passed: string[] }> {
  const [feedback, passed]: [Feedback[], string[]] = [[], []];
  for (const thread of threads.filter(({ isResolved }) => !isResolved)) {
    const { place, remarks } = thread;
    const fresh = remarks.filter((remark) => !known.includes(remark.key) && !known.includes(keyOfWords(remark)));
    const [requests, others]: [Remark[], string[]] = [[], []];
    for (const remark of fresh) {
      const before = remarks.slice(0, remarks.indexOf(remark));
      const isAnswer = before.some((earlier) => place || (earlier.isBot && names(remark, earlier)));
      if (hasOwnMark(remark) || !(await mayWrite(remark))) others.push(remark.key);
      else if (isCourtesy(remark.body, { isAnswer, author: pull.author })) others.push(keyOfWords(remark));
      else requests.push(remark);
    }
    const keys = [...others, ...requests.map(({ key }) => key)];
    if (requests.length === 0) passed.push(...keys);
    else feedback.push({ kind: "thread", keys, ...(await quoteThread(thread, pull, requests, mayWrite)) });
  }
  return { feedback, passed };
}

async function quoteThread(
  { id, place, remarks }: Thread,
  pull: Pull,
  requests: Remark[],
  mayWrite: MayWrite,
): Promise<Pick<Feedback, "quote" | "asked">> {
  const first = remarks.findIndex((remark) => requests.includes(remark));
  const last = remarks.findLastIndex((remark) => requests.includes(remark));
  const lines: string[] = [];
  for (const remark of remarks.slice(place ? 0 : Math.max(0, first - EARLIER_REMARKS), last + 1)) {
    if (!remark.body.trim()) continue;
    const isTrusted = await mayWrite(remark);
    // Anyone can comment on a public repository. To answer in a line's thread is to take up what was said there.
    const isTakenUp = place || requests.some((request) => names(request, remark));
    const age = requests.includes(remark) ? "new" : "earlier";
    if (await isOwn(remark, pull, mayWrite))
      lines.push(`Goalpost (earlier): ${bothEnds(remark.body.replace(/^.*\n/, ""), REMARK_LENGTH)}`);
    else if (isTrusted || remark.isBot || isTakenUp)
      lines.push(`${remark.author} (${age}${standingOf(remark, isTrusted)}): ${bothEnds(remark.body, REMARK_LENGTH)}`);
    else lines.push(`(A comment by ${remark.author}, who may not write to the repository, is left out.)`);
  }
  const authors = [...new Set(requests.map(({ author }) => author))].join(" and ");
  const where = place ? ` on ${place.path}${place.line ? `:${place.line}` : ""}` : "";
  const hunk = place?.hunk.split("\n").slice(-HUNK_LINES).join("\n");
  const quote = quoteOf(`${authors} commented${where}`, [hunk, ...lines], THREAD_LENGTH);
  const isQuestion = requests.some(({ body }) => /[?？؟](\s|$)/.test(body));
  return { quote, asked: { thread: id, key: remarks[last]?.key ?? "", source: quote.source, isQuestion } };
}

export function standingOf({ isBot }: Remark, mayWrite: boolean): string {
  return isBot ? ", a bot" : mayWrite ? "" : ", who may not write to the repository";
}
