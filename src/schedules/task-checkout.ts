import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { z } from "zod";
import type { Edit } from "../chat/edit.ts";
import { GATEWAY } from "../chat/record.ts";
import { repositorySchema } from "../chat/repository.ts";
import { clone } from "../forge/checkout.ts";
import { Mirror } from "../forge/mirror.ts";
import type { Site } from "../forge/site.ts";
import { branchOf } from "../forge/wording.ts";
import { hasFailed, newGoalSchema } from "../goal/goal.ts";
import { defaultsSchema, type Gate, gateSchema } from "../goal/terms.ts";
import { runGate } from "../work/gates.ts";
import { realPath } from "../workspace/paths.ts";
import type { Workspace } from "../workspace/types.ts";

export const KEPT_CHECKOUT_MS: number = 7 * 86_400_000;

const taskTermsSchema = z.object({
  parent: z.string(),
  goal: newGoalSchema,
  agent: z.string().optional(),
  model: z.string().optional(),
});

export const checkoutOrderSchema = taskTermsSchema.extend({
  /** The parent's. */
  repository: repositorySchema,
  defaults: defaultsSchema.optional(),
  /** If these pass, nothing needs doing. */
  gates: z.array(gateSchema),
  /** The parent's machine, which is the only choice if `isPinned`. */
  machine: z.string(),
  isPinned: z.boolean().optional(),
});
export type CheckoutOrder = z.infer<typeof checkoutOrderSchema>;

export const taskCheckoutSchema = z.object({
  machine: z.string(),
  root: z.string(),
  repository: repositorySchema,
  commit: z.string(),
  isSetUp: z.boolean(),
});
export type TaskCheckout = z.infer<typeof taskCheckoutSchema>;

export const taskStartSchema = taskTermsSchema.extend({ chat: z.string(), checkout: taskCheckoutSchema });
export type TaskStart = z.infer<typeof taskStartSchema>;

/** The machine that makes the checkout. */
export interface Workshop extends Pick<Site, "settings" | "workspaces"> {
  machine: string;
  defaultsOf(path: string): Site["defaults"];
}

/** Clones the repository for a task and sets it up. A clone that a restart left behind is used again. */
export async function checkOut(
  workshop: Workshop,
  { parent, goal, repository: { address, path: parentsPath }, defaults, gates }: CheckoutOrder,
  signal: AbortSignal,
): Promise<TaskCheckout | undefined> {
  const root = join(realPath(workshop.settings.dataDir), "tasks", goal.id);
  const path = join(root, basename(parentsPath));
  let checkout: TaskCheckout | undefined;
  try {
    const { base, commit } = await Mirror.use(address, workshop, signal, async (mirror) => {
      const base = await mirror.fetch();
      if (!existsSync(path)) await clone(mirror, path, branchOf(goal));
      return { base, commit: (await mirror.tipOf(base)) ?? "" };
    });
    const workspace = await workshop.workspaces.open(parent, path);
    const isSetUp = !goal.contract.setup || !hasFailed(await runGate(workspace, goal.contract.setup, signal));
    if (isSetUp && (await allPass(workspace, gates, signal))) return undefined;
    await workshop.defaultsOf(path).write(defaults);
    checkout = { machine: workshop.machine, root, repository: { address, base, path }, commit, isSetUp };
    return checkout;
  } finally {
    if (!checkout) await rm(root, { recursive: true, force: true });
  }
}

export async function discard(workshop: Workshop, { root, repository }: TaskCheckout): Promise<void> {
  await workshop.defaultsOf(repository.path).write(undefined);
  await rm(root, { recursive: true, force: true });
}

/** The one write that makes a chat a task, sets its goal and gives it to the machine that has its checkout. */
export function begin(edit: Edit, { parent, goal, agent, model, checkout }: TaskStart): void {
  const { machine, root, repository, commit, isSetUp } = checkout;
  const task = { parent, root, commit, tidyAt: edit.now + KEPT_CHECKOUT_MS };
  Object.assign(edit.record, { task, agent, model, repository, folder: basename(repository.path) });
  if (machine !== GATEWAY) Object.assign(edit.record, { machine, isArriving: true });
  const notes = [
    machine === GATEWAY ? "" : `\nIt runs on the machine ${machine}.`,
    isSetUp ? "" : "\n⚠ The set-up failed in the new checkout.",
  ];
  edit.apply({ type: "set", goal, turnRuns: false, note: notes.join(""), isSilent: true });
}

/** False without gates, since then nothing shows that there is no work to do. */
export async function allPass(workspace: Workspace, gates: readonly Gate[], signal: AbortSignal): Promise<boolean> {
  for (const gate of gates) if (hasFailed(await runGate(workspace, gate, signal))) return false;
  return gates.length > 0;
}
