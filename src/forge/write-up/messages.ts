import type { Grade } from "../../goal/findings.ts";
import type { Goal } from "../../goal/goal.ts";
import type { WriteUp } from "../../goal/write-up.ts";
import type { Mask } from "../../util/secrets.ts";
import { head } from "../../util/text.ts";
import type { People } from "../git/graph.ts";
import { inert } from "../wording.ts";

const MESSAGE_LENGTH = 4000;
const GRADE_IN_COMMIT: Record<Grade, string> = {
  proven: "Proven by Goalpost.",
  unproven: "Unproven, as the checks cannot show that this change is right.",
  doubtful: "Doubtful, and accepted by the person who set the goal.",
  failed: "Not proven.",
};
/** Matches `Refs: #12` and `BREAKING CHANGE: the total is in cents`. */
const TRAILER = /^([\w-]+|BREAKING CHANGE): \S/;
/** Matches a line that vouches in a person's name, such as `Reviewed-by: Bob <bob@shop.io>`. */
const VOUCHING = /^\s*[\w-]+-by:/i;
/** Matches `fixes ada/shop#7` as `inert` leaves it, and captures the keyword, the repository and the number. */
const REFERENCE = /(\b(?:clos|fix|resolv|reopen)\w{0,3}\W{0,4}?([\w.-]+\/[\w.-]+)?)?#\u2060(\d+)/gi;
/** Matches the start of `@types/node` as `inert` leaves it. */
const PACKAGE_SCOPE = /@\u2060(?=[\w.-]+\/\w)/g;
const SIGN_OFF = /^signed-off-by:.*\n?/gim;
const GRADE_LINE = /(?<=\n)\W*proven by goalpost\b.*/gi;
/** Matches `[skip ci]` and `skip-checks: true`, with which a host runs no checks. */
const SKIPS_CHECKS = / ?\[(skip (ci|actions)|(ci|actions) skip|no ci)\]|^skip-checks: ?true$/gim;

/** A model's message, less what only Goalpost or a person may say, and with an empty line after its subject. */
export function tidyMessage(message: string): string {
  const [subject = "", ...body] = message
    .replace(/(?![\n\t])\p{Cc}/gu, "")
    .replace(SKIPS_CHECKS, "")
    .replace(GRADE_LINE, "")
    .trim()
    .split("\n")
    .filter((line, index) => index === 0 || !VOUCHING.test(line));
  return head(`${subject}\n\n${body.join("\n").trim()}`.trim(), MESSAGE_LENGTH);
}

export function withSubject(message: string, subject: string): string {
  return [subject, ...message.split("\n").slice(1)].join("\n");
}

interface Authoring {
  graph: { author: string };
  goal: Pick<Goal, "issue">;
  writeUp: Pick<WriteUp, "style">;
}

/** For the commit that Goalpost makes. Without a grade, the goal is unfinished, or the pushed files are not the graded ones. */
export function ownMessage({ graph, goal, writeUp }: Authoring, text: string, grade: Grade | undefined): string {
  return signedOff(graded(inertFor(goal, text), grade), graph.author, writeUp.style);
}

/**
 * For one of the agent's commits. A message that needs no change comes back as it is, so the commit keeps its id. Only the
 * committer signs off, and the author of a picked commit keeps the sign-off that they gave.
 */
export function agentsMessage({ goal, writeUp }: Authoring, text: string, people: People, mask: Mask): string {
  const { author, committer } = people;
  const shown = inertFor(goal, mask(withoutSignOff(text).replace(SKIPS_CHECKS, "").replace(GRADE_LINE, "")));
  const signers = [
    ...(author !== committer && text.includes(`Signed-off-by: ${author}`) ? [author] : []),
    ...(writeUp.style.signsOff ? [committer] : []),
  ];
  return signers.reduce(withSignOff, `${shown.trimEnd()}\n`);
}

/** For a commit that brings a base into a branch. Linters of commits pass over git's own wording. */
export function mergeMessage(base: string, branch: string): string {
  return `Merge branch '${base}' into ${branch}\n`;
}

export function withoutSignOff(message: string): string {
  return message.replace(SIGN_OFF, "");
}

/** For a title or a commit's message. It may name any issue, and close only the goal's own. */
export function inertFor({ issue }: Pick<Goal, "issue">, text: string): string {
  return inert(text)
    .replace(PACKAGE_SCOPE, "@")
    .replace(REFERENCE, (whole, closes = "", project, number) =>
      !closes || (!project && Number(number) === issue) ? whole.replace("#\u2060", "#") : whole,
    );
}

/** Trailers stay last. */
function graded(message: string, grade: Grade | undefined): string {
  const paragraphs = message.trim().split(/\n{2,}/);
  const trailers = endsInTrailers(paragraphs) ? paragraphs.splice(-1) : [];
  return `${[...paragraphs, GRADE_IN_COMMIT[grade ?? "failed"], ...trailers].join("\n\n")}\n`;
}

/** Adds the sign-off of `author`, given as `Name <address>`, if the repository asks for one. */
export function signedOff(message: string, author: string, style: WriteUp["style"] | undefined): string {
  return style?.signsOff ? withSignOff(message, author) : message;
}

function withSignOff(message: string, author: string): string {
  const text = message.trimEnd();
  return `${text}${endsInTrailers(text.split(/\n{2,}/)) ? "\n" : "\n\n"}Signed-off-by: ${author}\n`;
}

function endsInTrailers(paragraphs: readonly string[]): boolean {
  return paragraphs.length > 1 && TRAILER.test(paragraphs.at(-1) ?? "");
}
