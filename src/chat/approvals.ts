import { z } from "zod";
import { isLive } from "../goal/goal.ts";
import { Refusal } from "../util/errors.ts";
import { code } from "../util/markdown.ts";
import { oneLine } from "../util/text.ts";
import type { Edit, Listener } from "./edit.ts";
import type { ChatRecord } from "./record.ts";
import { defineSlice, type Slice } from "./slice.ts";

const KEPT_ALLOWANCES = 50;

/** `action` may be shortened, so the fingerprint identifies the command. */
const askedSchema = z.object({ id: z.string(), action: z.string(), fingerprint: z.string() });

/**
 * A request to run a risky command. A restart drops an `open` or `answered` request, since no job waits for it any more.
 *
 *     open → answered, until the waiting job has read the answer
 *          → overdue, when nobody answers in time and the goal blocks on the request
 */
const requestSchema = z.discriminatedUnion("state", [
  askedSchema.extend({ state: z.literal("open"), risk: z.string().optional(), at: z.number(), until: z.number() }),
  askedSchema.extend({ state: z.literal("answered"), isAllowed: z.boolean() }),
  askedSchema.extend({ state: z.literal("overdue") }),
]);
export type ApprovalRequest = z.infer<typeof requestSchema>;

const stateSchema = z.object({
  request: requestSchema.optional(),
  /** The fingerprints of the commands that are allowed for this goal. */
  allowed: z.array(z.string()).default([]),
  /** The fingerprint of an overdue command that was allowed once, and has yet to be run again. */
  allowedOnce: z.string().optional(),
});

const slice = defineSlice("approvals", stateSchema);

export const approvals: Listener & { slice: Slice<z.infer<typeof stateSchema>> } = {
  slice,
  on({ type }, edit) {
    if (type === "goal_replaced") Object.assign(slice.in(edit), { allowed: [], allowedOnce: undefined });
  },
};

/** The request that /approve and /deny would answer now. */
export function waitingRequest(record: ChatRecord): ApprovalRequest | undefined {
  const { request } = slice.of(record);
  const blocksGoal = request?.state === "overdue" && record.goal?.cause === "approval";
  return request?.state === "open" || blocksGoal ? request : undefined;
}

/** A job is waiting for an answer at this moment. */
export function isRequestOpen(record: ChatRecord): boolean {
  return slice.of(record).request?.state === "open";
}

export function setRequest(edit: Edit, request: ApprovalRequest | undefined): void {
  const state = slice.in(edit);
  const open = [request, state.request].find((each) => each?.state === "open");
  if (open) edit.log("approval", { id: open.id, isWaiting: open === request });
  state.request = request;
}

/** A button names its request with `id`, so that an old button cannot approve a new command. */
export function requireRequest(record: ChatRecord, id: string | undefined): ApprovalRequest {
  const request = waitingRequest(record);
  if (!request) throw new Refusal("Nothing is waiting for approval.");
  if (id && id !== request.id) throw new Refusal("That request is over, so the button did nothing.");
  return request;
}

export function answerRequest(edit: Edit, id: string, answer: "once" | "goal" | "no"): void {
  const request = requireRequest(edit.record, id);
  const [isOpen, isAllowed] = [request.state === "open", answer !== "no"];
  const { action, fingerprint } = request;
  setRequest(edit, isOpen ? { state: "answered", id, action, fingerprint, isAllowed } : undefined);
  if (!isOpen) edit.apply({ type: "answer_approval", action, isAllowed });
  const state = slice.in(edit);
  const lasts = answer === "goal" && isLive(edit.record.goal);
  if (lasts) state.allowed = [...state.allowed, fingerprint].slice(-KEPT_ALLOWANCES);
  else if (!isOpen && isAllowed) state.allowedOnce = fingerprint;
  const decision = isAllowed ? `Allowed ${lasts ? "for this goal" : "once"}` : "Denied";
  edit.post(`${decision}: ${code(oneLine(action, 200))}${isOpen ? "" : "\nThe goal goes on."}`);
}
