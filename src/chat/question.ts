import { z } from "zod";
import type { Need } from "../adapters/web/view.ts";
import type { Claim } from "../goal/goal.ts";
import { literal } from "../util/markdown.ts";
import { head } from "../util/text.ts";
import { offered } from "./buttons.ts";
import type { Edit, Listener } from "./edit.ts";
import { type ChatRecord, hasWaitingMessage } from "./record.ts";
import { defineSlice, type Slice } from "./slice.ts";

const LONGEST_QUESTION = 4000;
/** No work waits for the answer, and nothing but an answer would end the question. */
const OPEN_MS = 3 * 86_400_000;

const stateSchema = z.object({
  /** Any turn after the one that asked, which `traceCount` includes, ends it. */
  asked: z.object({ text: z.string(), at: z.number(), traceCount: z.number() }).optional(),
});

const slice = defineSlice("question", stateSchema);

/** The agent's question in a chat without a goal. With a goal, a question blocks that goal instead. */
export const question: Listener & { slice: Slice<z.infer<typeof stateSchema>> } = {
  slice,
  on({ type }, edit) {
    if (type === "goal_replaced") slice.in(edit).asked = undefined;
  },
};

/** Call once the turn that made the claim has ended. */
export function noteQuestion(edit: Edit, claim: Claim | undefined): void {
  const { goal, traceCount } = edit.record;
  if (goal || claim?.kind !== "question") return;
  // A question about an approval quotes a command, which Markdown could alter.
  const text = claim.isApproval ? literal(claim.question) : claim.question;
  slice.in(edit).asked = { text: head(text, LONGEST_QUESTION), at: edit.now, traceCount };
}

export function openQuestion(record: ChatRecord, now: number): Need | undefined {
  const { asked } = slice.of(record);
  const isAnswered = asked?.traceCount !== record.traceCount || record.turn || hasWaitingMessage(record);
  if (!asked || isAnswered || now > asked.at + OPEN_MS) return undefined;
  const buttons = record.offers.filter(({ isCommand }) => !isCommand).map((option) => offered(record, option));
  return { kind: "blocked", reason: asked.text, isMarkdown: true, since: asked.at, buttons };
}
