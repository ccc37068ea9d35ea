import type { Goal, NewGoal } from "../goal/goal.ts";
import { firstFew } from "../goal/views/phrases.ts";
import { head, oneLine } from "../util/text.ts";
import { baseNameOf, type Conflict, type Repository, type Work } from "./state.ts";

/** For the commit that holds what a goal began with beyond its origin. It is never pushed. */
export const BASE_MESSAGE = "Changes that are not the goal's";
const NAMED_CONFLICTS = 10;
const NAMED_GOALS = 5;
const TITLE_LENGTH = 72;
const MAX_RECEIPT_LENGTH = 40_000;
const BRANCH_WORDS_LENGTH = 40;
/** Matches what makes a host notify or link: the `@` of `@bob`, the `#` of `#7`, `GH-` of `GH-7`, and `&` of `&commat;`. */
const REFERENCE = /(?<!\w)@(?=\w)|#(?=\d)|\bGH-(?=\d)|&(?=#x|commat;|num;)/gi;
/** Matches the keyword of `fixes https://host/ada/shop/issues/7`, and Gitea's `closes !7`, up to its last letter. */
const CLOSING = /\b(?:clos|fi|resolv|reope)(?=[a-z]{1,3}\W{1,4}(?:https?:\S+\/(?:issues|pulls?)\/|!)\d)/gi;

/** The goal's name in the chat. It is the user's own words, so it never goes to the host. */
export function titleOf({ contract }: NewGoal): string {
  return oneLine(contract.objective.trim().split("\n")[0] ?? "", TITLE_LENGTH);
}

/** The title that Goalpost gives the goal's pull request. Undefined while nothing has been written or chosen. */
export function pullTitleOf(goal: Pick<Goal, "writeUp"> | undefined, work: Work | undefined): string | undefined {
  return work?.chosenTitle?.text ?? goal?.writeUp?.title ?? work?.givenTitle;
}

/** Such as `goalpost/count-quantities-1a2b3c`, or without a title `goalpost/1a2b3c`. */
export function branchOf(goalId: string, title = ""): string {
  const words =
    title
      .normalize("NFKD")
      .toLowerCase()
      .replace(/\p{M}/gu, "")
      .match(/[a-z\d]+/g) ?? [];
  const name = words.join("-").slice(0, BRANCH_WORDS_LENGTH).replace(/-$/, "");
  return `goalpost/${[name, goalId.slice(0, 6)].filter(Boolean).join("-")}`;
}

/** Such as `total.txt, logo.png (binary), old.js (modify/delete)`. */
export function namesOf(conflicts: readonly Conflict[], limit = NAMED_CONFLICTS): string {
  const names = conflicts.map(
    ({ kind, paths }) => head(paths.join(" and "), 300) + (kind === "contents" ? "" : ` (${kind})`),
  );
  return firstFew(names, limit);
}

/** What the user is told of a clone's move to the newest base, in plain sentences. */
export function describeMove(
  moved: { carried: string[]; saved?: string; remarks: string[] },
  repository: Repository,
): string[] {
  const { carried, saved, remarks } = moved;
  const titles = firstFew(
    carried.map((title) => `"${title}"`),
    NAMED_GOALS,
  );
  return [
    ...(carried.length > 0
      ? [`On top of the newest ${baseNameOf(repository)}, the checkout has the unmerged work of ${titles}.`]
      : []),
    ...(saved ? [`What the checkout held before is saved on its branch ${saved}.`] : []),
    ...remarks,
  ];
}

/** A host would join a receipt's lines into one paragraph. */
export function withLineBreaks(markdown: string): string {
  return markdown.replace(/(?<!\n)\n(?!\n)/g, "  \n");
}

/** A model's words must not notify anyone, or close an issue. They are also cut to a length that a host takes. */
export function inert(markdown: string): string {
  return head(markdown.replace(REFERENCE, "$&\u2060").replace(CLOSING, "$&\u2060"), MAX_RECEIPT_LENGTH);
}
