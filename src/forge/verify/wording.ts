import type { Quote } from "../../goal/goal.ts";
import { describeReview, type Review } from "../../proof/review.ts";
import { code } from "../../util/markdown.ts";
import { type Mask, maskStrings } from "../../util/secrets.ts";
import { OWN_COMMENT } from "../host.ts";
import type { Pull } from "../hosts/forge.ts";
import { quoteOf } from "../quote.ts";
import { secretsMask } from "../secrets/publish.ts";
import { inert, withLineBreaks } from "../wording.ts";
import type { Fetched } from "./fetch.ts";

const DESCRIPTION_LENGTH = 6000;

/** Anyone can write a request, so its words are only quoted to the judge. */
export function purposeOf({ number, title, body }: Pull): { objective: string; quotes: Quote[] } {
  return {
    objective: `Do what pull request #${number} says that it does`,
    quotes: [quoteOf(`The title and description of pull request #${number}`, [title, body], DESCRIPTION_LENGTH)],
  };
}

export function describeResult({ pull, into, base, result }: Fetched, review: Review): string {
  return `${describeReview(review)}\nPull request #${pull.number} at ${result.slice(0, 7)}, on ${code(into)} (${base.slice(0, 7)})`;
}

/** The first line of a comment. It shows whether the host has that comment already. */
export function markOf(id: string): string {
  return `${OWN_COMMENT}receipt ${id} -->`;
}

export async function commentOf(id: string, fetched: Fetched, review: Review, ownMask: Mask): Promise<string> {
  const { into, base, result } = fetched;
  const mask = await secretsMask(review, ownMask);
  const graded = `Goalpost graded ${result}, against its merge base with ${code(into)}, ${base}.`;
  return `${markOf(id)}\n${inert(mask(`${graded}\n\n${withLineBreaks(describeReview(maskStrings(review, mask)))}`))}`;
}
