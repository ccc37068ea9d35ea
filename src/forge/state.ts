import { z } from "zod";
import { KEPT_PAST_GOALS } from "../chat/logs.ts";
import type { ChatRecord } from "../chat/record.ts";
import { defineSlice, type Slice } from "../chat/slice.ts";
import { Conflict } from "../util/errors.ts";

export const FOLLOWED_DAYS = 14;

export const repositorySchema = z.object({
  address: z.string(),
  /** The remote's default branch. */
  base: z.string(),
  /** The checkout's absolute path. */
  path: z.string(),
});
export type Repository = z.infer<typeof repositorySchema>;

const followingSchema = z.object({
  /** While `rebasing`, the checkout may be half-way to a newer base. */
  kind: z.enum(["followed", "rebasing"]),
  until: z.number(),
  nextLookAt: z.number(),
  /** How often the goal has been reopened since the user's last /ship or /revise. */
  reopened: z.number(),
  failures: z.number(),
});
export type Following = z.infer<typeof followingSchema>;

const stateSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("pushed") }),
  /** The branch is pushed, but its pull request could not be opened or updated. */
  z.object({ kind: z.literal("failed") }),
  followingSchema,
  /** The checkout no longer holds this work, so shipping from the checkout would undo the branch. */
  z.object({ kind: z.literal("left") }),
]);

const shippedSchema = z.object({
  goalId: z.string(),
  branch: z.string(),
  pull: z.object({ number: z.number(), url: z.string(), isDraft: z.boolean() }).optional(),
});
type Shipped = z.infer<typeof shippedSchema>;

/** What was last pushed for a goal. */
const shipmentSchema = shippedSchema.extend({
  state: stateSchema,
  commit: z.string(),
  /** The goal's work as a tree, without what others have pushed to the branch. */
  tree: z.string(),
  /** The checkpoint that the commit was made from. */
  snapshot: z.string().optional(),
  /** The folder held more changes than were shipped. */
  isPartial: z.boolean().optional(),
  /** The keys of the checks, comments and conflicts that have been dealt with. */
  handled: z.array(z.string()),
});
export type Shipment = z.infer<typeof shipmentSchema>;

const choiceSchema = z.enum(["without", "anyway"]);
export type Choice = z.infer<typeof choiceSchema>;

/** A file that seemed to hold a secret. The user's choice holds only while the file has the contents `blob`. */
const suspectSchema = z.object({
  path: z.string(),
  blob: z.string(),
  isOwn: z.boolean().optional(),
  /** The id of the question that named the file. */
  question: z.string(),
  choice: choiceSchema.optional(),
});
export type Suspect = z.infer<typeof suspectSchema>;

const forgeSchema = z.object({
  repository: repositorySchema.optional(),
  shipment: shipmentSchema.optional(),
  /** A push that has begun, and whose outcome is not stored yet. */
  sending: shipmentSchema.optional(),
  suspects: z.array(suspectSchema).optional(),
  /** The branches and pull requests of earlier goals, newest first. */
  earlier: z.array(shippedSchema).default([]),
});

export const forge: Slice<z.infer<typeof forgeSchema>> = defineSlice("forge", forgeSchema);

export function followingOf(shipment: Shipment | undefined): Following | undefined {
  return shipment && "until" in shipment.state ? shipment.state : undefined;
}

/** The shipment, while its pull request is being followed. */
export function followedShipment(record: ChatRecord): Shipment | undefined {
  const { shipment } = forge.of(record);
  return followingOf(shipment) && shipment;
}

/** Where a goal of this chat was pushed to. */
export function shippedOf(record: ChatRecord, goalId: string | undefined): Omit<Shipped, "goalId"> | undefined {
  const { shipment, earlier } = forge.of(record);
  const shipped = [shipment, ...earlier].find((each) => each && each.goalId === goalId);
  return shipped && { branch: shipped.branch, pull: shipped.pull };
}

export function setRepository(edit: { record: ChatRecord }, repository: Repository): void {
  forge.in(edit).repository = repository;
}

export function setShipment(edit: { record: ChatRecord }, shipment: Shipment): void {
  const state = forge.in(edit);
  if (state.shipment && state.shipment.goalId !== shipment.goalId)
    state.earlier = [shippedSchema.parse(state.shipment), ...state.earlier].slice(0, KEPT_PAST_GOALS);
  Object.assign(state, { shipment, sending: undefined });
}

export function holdsUnshippedWork(record: ChatRecord): boolean {
  const { goal, checkpoints } = record;
  return Boolean(forge.of(record).repository && checkpoints && goal?.changes?.files) && !shippedOf(record, goal?.id);
}

export function refuseToLeaveUnshippedWork(record: ChatRecord): void {
  if (holdsUnshippedWork(record))
    throw new Conflict(
      "The last goal's work is not shipped. Send /ship first, or /goal clear to leave it in its folder.",
    );
}
