import { relative } from "node:path";
import type { Goal } from "../goal/goal.ts";
import { someOf } from "../goal/views/phrases.ts";
import { Refusal } from "../util/errors.ts";
import type { Mask } from "../util/secrets.ts";
import type { Compared } from "../work/checkpoints/index.ts";
import { realPath } from "../workspace/paths.ts";
import { Checkout } from "./checkout.ts";
import { type RepoContext, withMirror } from "./context.ts";
import type { Mirror } from "./mirror.ts";
import { choiceFor, SecretsFound } from "./secrets/question.ts";
import { findSecrets } from "./secrets/scan.ts";
import { forge, type Shipment } from "./state.ts";
import { workTree } from "./work-tree.ts";

export interface ShipContext extends RepoContext {
  goal: Goal;
  branch: string;
  /** For all text that goes to the host. */
  mask: Mask;
  /** What was pushed for this goal before. */
  earlier: Shipment | undefined;
}

/** The branch's next commit, without a message. Trees are in the mirror. Paths are relative to the repository. */
export interface BranchPlan {
  /** The chat's folder within the repository. */
  subfolder: string;
  /** The base with the goal's changes. */
  ownTree: string;
  /** `ownTree`, with what other people have pushed to the branch. */
  tree: string;
  parents: string[];
  /** The branch's tip, if the tip already has `tree` and no push is needed. */
  pushed: string | undefined;
  /** Changed files in the folder that are not the goal's work. */
  leftOut: string[];
  /** The user's own earlier changes had to be taken out of a file that the goal changed too. */
  hasSharedFiles: boolean;
}

/**
 * Fetches, and works out what the branch should hold. Writes nothing to the host. Rejects with `SecretsFound` unless
 * the user has decided about every file that seems to hold a secret.
 */
export function planBranch(context: ShipContext, work: Compared): Promise<BranchPlan> {
  const { chat, repository, branch, signal } = context;
  return withMirror(context, async (mirror) => {
    const base = await mirror.fetch();
    if (branch === base)
      throw new Refusal(`${branch} has become the default branch, and Goalpost never pushes to that.`);
    const checkout = new Checkout(repository.path, chat, signal);
    const start = await checkout.startingPoint(mirror, base);
    const changed = await checkout.changedSince(start);
    const without = new Set<string>();
    // Each round leaves out more files, and only a tree that has been scanned as it is can become the plan.
    for (;;) {
      const plan = await planWithout(context, mirror, { work, start, changed, without });
      const findings = await findSecrets(context, mirror, plan.tree, [...new Set([...plan.parents, start])]);
      const unconfirmed = findings.filter((finding) => choiceFor(chat.record, finding) !== "anyway");
      if (unconfirmed.length === 0) return plan;
      const undecided = unconfirmed.filter((finding) => !choiceFor(chat.record, finding) || without.has(finding.path));
      if (undecided.length > 0) throw new SecretsFound(undecided);
      for (const { path } of unconfirmed) without.add(path);
    }
  });
}

/** `changed` are the checkout's files that differ from the commit `start`, and `without` those of the goal that stay out. */
async function planWithout(
  { chat, repository, branch, earlier }: ShipContext,
  mirror: Mirror,
  { work, start, changed, without }: { work: Compared; start: string; changed: string[]; without: Set<string> },
): Promise<BranchPlan> {
  const subfolder = relative(repository.path, realPath(chat.folder.path));
  const { tree: ownTree, paths, hasSharedFiles } = await workTree(mirror, start, work, subfolder, without);
  const shipped = new Set(paths);
  const leftOut = [...new Set([...without, ...changed])].filter((path) => !shipped.has(path));
  const common = { subfolder, ownTree, leftOut, hasSharedFiles };

  const tip = await mirror.tipOf(branch);
  if (!tip) {
    if (ownTree === (await mirror.treeOf(start)))
      throw new Refusal(
        `The goal has changed no file${without.size > 0 ? ` but ${someOf([...without], String)}` : ""}, so there is nothing to ship.`,
      );
    return { ...common, tree: ownTree, parents: [start], pushed: undefined };
  }
  const onBranch = await mirror.treeOf(tip);
  const { tree, conflicts } = await mirror.replay(earlier?.tree ?? onBranch, ownTree, onBranch);
  if (conflicts.length > 0)
    throw new Refusal(
      `Someone else has changed ${someOf(conflicts, String)} on ${branch}, and Goalpost never forces.`,
      "The work is still in the folder: see it with /diff.",
    );
  // A checkout that has moved to a newer base adds that base as a second parent.
  if (!(await mirror.hasAncestor(tip, start))) return { ...common, tree, parents: [tip, start], pushed: undefined };
  return { ...common, tree, parents: [tip], pushed: tree === onBranch ? tip : undefined };
}

/** Resolves to the commit. If someone has pushed to the branch since the plan was made, the host rejects the push. */
export function pushBranch(
  context: ShipContext,
  plan: BranchPlan,
  message: string,
  shipment: Omit<Shipment, "commit">,
): Promise<string> {
  const note = (sending?: Shipment): Promise<void> =>
    context.chat.update((edit) => void Object.assign(forge.in(edit), { sending }));
  return withMirror(context, async (mirror) => {
    const commit = await mirror.commit(plan.tree, plan.parents, message);
    await note({ ...shipment, commit });
    await mirror.push(commit, context.branch, note);
    return commit;
  });
}
