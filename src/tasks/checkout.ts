import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Edit } from "../chat/edit.ts";
import type { Services } from "../chat/handle.ts";
import { GATEWAY } from "../chat/record.ts";
import { clone } from "../forge/checkout/clone.ts";
import { declaringRefOf, syncSubmodules } from "../forge/checkout/submodules.ts";
import { Checkout } from "../forge/git/checkout.ts";
import { removeDrafts } from "../forge/git/leftovers.ts";
import { Mirror } from "../forge/git/mirror.ts";
import { setRepository, withUsualBase } from "../forge/state.ts";
import { branchOf } from "../forge/wording.ts";
import { hasFailed } from "../goal/goal.ts";
import type { Gate } from "../goal/terms.ts";
import { runGates } from "../proof/gates.ts";
import { literal } from "../util/markdown.ts";
import { setClaim } from "../workspace/checkout-claims.ts";
import { realPath } from "../workspace/paths.ts";
import type { Workspace } from "../workspace/types.ts";
import type { CheckoutOrder, TaskCheckout, TaskStart, TaskStarter } from "./starter.ts";
import { tasks } from "./state.ts";

export const KEPT_CHECKOUT_MS: number = 7 * 86_400_000;

/** Starts tasks on this machine. */
export function localStarter(services: Services): TaskStarter {
  return {
    checkOut: (order, signal) => checkOut(services, order, signal),
    discard: ({ root, repository }) => removeCheckout(services, repository.path, root),
    begin: (start) => services.adoptThread(start.chat, (edit) => begin(edit, start)),
  };
}

/** Clones the repository for a task and sets it up. A clone that a restart left behind is used again. */
async function checkOut(
  services: Services,
  { parent, goal, repository: parents, defaults, gates }: CheckoutOrder,
  signal: AbortSignal,
): Promise<TaskCheckout | undefined> {
  const root = join(realPath(services.settings.dataDir), "tasks", goal.id);
  const path = join(root, basename(parents.path));
  await removeDrafts(dirname(root));
  let checkout: TaskCheckout | undefined;
  try {
    const repository = await Mirror.use(parents.address, services, signal, async (mirror) => {
      const usual = await mirror.fetchFor(parents);
      const own = { ...withUsualBase(parents, usual), path };
      if (!existsSync(path))
        await clone(services, mirror, own, { drafts: dirname(root), taskBranch: branchOf(goal.id) });
      return own;
    });
    const workspace = await services.workspaces.open(parent, path);
    const cloning = { services, checkout: new Checkout(workspace, signal), signal };
    const remarks = await syncSubmodules(cloning, repository.address, declaringRefOf(repository));
    const isSetUp = !goal.contract.setup || (await allPass(workspace, [goal.contract.setup], signal));
    if (isSetUp && (await allPass(workspace, gates, signal))) return undefined;
    await services.defaultsOf({ path }).write(defaults);
    checkout = { machine: services.machine, root, repository, isSetUp, remarks };
    return checkout;
  } finally {
    if (!checkout) await removeCheckout(services, path, root);
  }
}

/** Removes a task's checkout, or with `root` the folder around it too, and all that is noted about it. */
export async function removeCheckout(services: Services, path: string, root = path): Promise<void> {
  await services.defaultsOf({ path }).write(undefined);
  await removeFiles(services, path, root);
}

export async function removeFiles(services: Services, path: string, root = path): Promise<void> {
  await rm(root, { recursive: true, force: true });
  setClaim(realPath(services.settings.dataDir), path, undefined);
}

/** The one write that makes a chat a task, sets its goal and gives it to the machine that has its checkout. */
function begin(edit: Edit, { parent, goal, agent, model, checkout }: TaskStart): void {
  const { machine, root, repository, isSetUp, remarks } = checkout;
  tasks.in(edit).own = { parent, tidyAt: edit.now + KEPT_CHECKOUT_MS };
  setRepository(edit, repository);
  Object.assign(edit.record, { agent, model, root, folder: basename(repository.path) });
  if (machine !== GATEWAY) edit.record.owner = { machine, isArriving: true };
  const notes = [
    machine === GATEWAY ? "" : `\nIt runs on the machine ${machine}.`,
    isSetUp ? "" : "\n⚠ The set-up failed in the new checkout.",
    ...remarks.map((remark) => `\n⚠ ${literal(remark)}`),
  ];
  edit.apply({ type: "set", goal, turnRuns: false, note: notes.join(""), isSilent: true });
  // Nobody watches a task, so its progress stays on its card. The terms above are still sent.
  edit.record.quiet = true;
}

/** Returns false without gates, since only a passing gate shows that no work is needed. */
export async function allPass(workspace: Workspace, gates: readonly Gate[], signal: AbortSignal): Promise<boolean> {
  return gates.length > 0 && !(await runGates(workspace, gates, signal)).some(hasFailed);
}
