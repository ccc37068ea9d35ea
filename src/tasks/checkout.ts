import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Edit } from "../chat/edit.ts";
import type { Services } from "../chat/handle.ts";
import { GATEWAY } from "../chat/record.ts";
import { clone } from "../forge/checkout.ts";
import { removeDrafts } from "../forge/leftovers.ts";
import { Mirror } from "../forge/mirror.ts";
import { setRepository } from "../forge/state.ts";
import { branchOf } from "../forge/wording.ts";
import { hasFailed } from "../goal/goal.ts";
import type { Gate } from "../goal/terms.ts";
import { runGates } from "../work/gates.ts";
import { realPath } from "../workspace/paths.ts";
import type { Workspace } from "../workspace/types.ts";
import type { CheckoutOrder, TaskCheckout, TaskStart, TaskStarter } from "./starter.ts";
import { tasks } from "./state.ts";

export const KEPT_CHECKOUT_MS: number = 7 * 86_400_000;

/** Starts tasks on this machine. */
export function localStarter(services: Services): TaskStarter {
  return {
    checkOut: (order, signal) => checkOut(services, order, signal),
    async discard({ root, repository }) {
      await services.defaultsOf(repository).write(undefined);
      await rm(root, { recursive: true, force: true });
    },
    begin: (start) => services.adoptThread(start.chat, (edit) => begin(edit, start)),
  };
}

/** Clones the repository for a task and sets it up. A clone that a restart left behind is used again. */
async function checkOut(
  services: Services,
  { parent, goal, repository: { address, path: parentsPath }, defaults, gates }: CheckoutOrder,
  signal: AbortSignal,
): Promise<TaskCheckout | undefined> {
  const root = join(realPath(services.settings.dataDir), "tasks", goal.id);
  const path = join(root, basename(parentsPath));
  await removeDrafts(dirname(root));
  let checkout: TaskCheckout | undefined;
  try {
    const { base, commit } = await Mirror.use(address, services, signal, async (mirror) => {
      const base = await mirror.fetch();
      if (!existsSync(path)) await clone(mirror, path, dirname(root), branchOf(goal));
      return { base, commit: (await mirror.tipOf(base)) ?? "" };
    });
    const workspace = await services.workspaces.open(parent, path);
    const isSetUp = !goal.contract.setup || (await allPass(workspace, [goal.contract.setup], signal));
    if (isSetUp && (await allPass(workspace, gates, signal))) return undefined;
    await services.defaultsOf({ path }).write(defaults);
    checkout = { machine: services.machine, root, repository: { address, base, path }, commit, isSetUp };
    return checkout;
  } finally {
    if (!checkout) await rm(root, { recursive: true, force: true });
  }
}

/** The one write that makes a chat a task, sets its goal and gives it to the machine that has its checkout. */
function begin(edit: Edit, { parent, goal, agent, model, checkout }: TaskStart): void {
  const { machine, root, repository, commit, isSetUp } = checkout;
  tasks.in(edit).own = { parent, commit, tidyAt: edit.now + KEPT_CHECKOUT_MS };
  setRepository(edit, repository);
  Object.assign(edit.record, { agent, model, root, folder: basename(repository.path) });
  if (machine !== GATEWAY) edit.record.owner = { machine, isArriving: true };
  const notes = [
    machine === GATEWAY ? "" : `\nIt runs on the machine ${machine}.`,
    isSetUp ? "" : "\n⚠ The set-up failed in the new checkout.",
  ];
  edit.apply({ type: "set", goal, turnRuns: false, note: notes.join(""), isSilent: true });
}

/** Returns false without gates, since only a passing gate shows that no work is needed. */
export async function allPass(workspace: Workspace, gates: readonly Gate[], signal: AbortSignal): Promise<boolean> {
  return gates.length > 0 && !(await runGates(workspace, gates, signal)).some(hasFailed);
}
