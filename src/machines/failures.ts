import { z } from "zod";
import { DeliveryError } from "../adapters/adapter.ts";
import { LivesElsewhere } from "../gateway/elsewhere.ts";
import { StoreError } from "../store/store.ts";
import { StopUnconfirmed } from "../tasks/starter.ts";
import { Conflict, messageOf, Refusal } from "../util/errors.ts";

/** A call got no answer, and may or may not have been carried out. As after any outage, it is worth trying again. */
export class Unanswered extends StoreError {}

const problemSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("retry"), afterMs: z.number().optional() }),
  z.object({ kind: z.literal(["rejected", "gone"]) }),
  z.object({ kind: z.literal("moved"), to: z.string() }),
]);

/** An error on its way between two processes. Callers decide by its class, so that travels too. */
export const failureSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("delivery"), message: z.string(), problem: problemSchema }),
  z.object({ type: z.literal("elsewhere"), chat: z.string(), machine: z.string() }),
  z.object({ type: z.literal(["conflict", "refusal", "outage", "unconfirmed", "other"]), message: z.string() }),
]);
type Failure = z.infer<typeof failureSchema>;

export function toFailure(error: unknown): Failure {
  const message = messageOf(error);
  if (error instanceof DeliveryError) return { type: "delivery", message, problem: error.problem };
  if (error instanceof LivesElsewhere) return { type: "elsewhere", chat: error.chat, machine: error.machine };
  if (error instanceof Refusal) return { type: error instanceof Conflict ? "conflict" : "refusal", message };
  if (error instanceof StopUnconfirmed) return { type: "unconfirmed", message };
  return { type: error instanceof StoreError ? "outage" : "other", message };
}

export function toError(failure: Failure): Error {
  if (failure.type === "delivery") return new DeliveryError(failure.message, failure.problem);
  if (failure.type === "elsewhere") return new LivesElsewhere(failure.chat, failure.machine);
  const Kind = { conflict: Conflict, refusal: Refusal, outage: Unanswered, unconfirmed: StopUnconfirmed, other: Error }[
    failure.type
  ];
  return new Kind(failure.message);
}

export function skipUnanswered(error: unknown): undefined {
  if (!(error instanceof Unanswered)) throw error;
}
