import { z } from "zod";
import { repositorySchema } from "../forge/state.ts";
import { newGoalSchema } from "../goal/goal.ts";
import { defaultsSchema, gateSchema } from "../goal/terms.ts";

const taskTermsSchema = z.object({
  parent: z.string(),
  goal: newGoalSchema,
  agent: z.string().optional(),
  model: z.string().optional(),
});

export const checkoutOrderSchema = taskTermsSchema.extend({
  /** The parent chat's repository. */
  repository: repositorySchema,
  defaults: defaultsSchema.optional(),
  /** If these gates pass, the task is skipped. */
  gates: z.array(gateSchema),
});
export type CheckoutOrder = z.infer<typeof checkoutOrderSchema>;

export const taskCheckoutSchema = z.object({
  machine: z.string(),
  root: z.string(),
  repository: repositorySchema,
  isSetUp: z.boolean(),
  /** Plain sentences on submodules that could not be cloned. */
  remarks: z.array(z.string()),
});
export type TaskCheckout = z.infer<typeof taskCheckoutSchema>;

export const taskStartSchema = taskTermsSchema.extend({ chat: z.string(), checkout: taskCheckoutSchema });
export type TaskStart = z.infer<typeof taskStartSchema>;

/** The steps of a task's start that may happen on another machine than its parent's. */
export interface TaskStarter {
  /** Resolves to undefined, and leaves no files, if the gates pass already. An abort waits for its processes. */
  checkOut(order: CheckoutOrder, signal: AbortSignal): Promise<TaskCheckout | undefined>;
  discard(checkout: TaskCheckout): Promise<void>;
  /** Sets the goal in the task's own chat. */
  begin(start: TaskStart): Promise<void>;
}

/** Work on another machine was called off, and that machine has not said that the work has ended. */
export class StopUnconfirmed extends Error {}
