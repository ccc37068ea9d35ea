import { relative } from "node:path";
import type { ChatHandle } from "../chat/handle.ts";
import { someOf } from "../goal/views/phrases.ts";
import { Refusal } from "../util/errors.ts";
import type { Compared } from "../work/checkpoints/index.ts";
import { realPath } from "../workspace/paths.ts";
import { Checkout } from "./checkout.ts";
import { Mirror } from "./mirror.ts";
import type { Repository, Shipment } from "./state.ts";
import { workTree } from "./work-tree.ts";

export interface BranchRequest {
  repository: Repository;
  branch: string;
  work: Compared;
  /** What was pushed for this goal before. */
  earlier: Shipment | undefined;
}

/** The branch's next commit, all but its message. Its trees are in the mirror, and its paths start at the repository's top. */
export interface BranchPlan {
  address: string;
  branch: string;
  /** The chat's folder. */
  subfolder: string;
  /** The base with the goal's changes. */
  ownTree: string;
  /** The same, with what other people have pushed to the branch. */
  tree: string;
  parents: string[];
  /** The branch's newest commit, if that holds all of this already. */
  pushed: string | undefined;
  /** Changed files in the folder that are not the goal's work. */
  leftOut: string[];
  /** The user's own earlier changes had to be taken out of a file that the goal changed too. */
  hasSharedFiles: boolean;
}

/** Fetches, and works out what the branch should hold. It changes nothing on the host. */
export function planBranch(chat: ChatHandle, request: BranchRequest, signal: AbortSignal): Promise<BranchPlan> {
  const { repository, branch, work, earlier } = request;
  const { address, path } = repository;
  return Mirror.use(address, chat, signal, async (mirror) => {
    const base = await mirror.fetch();
    if (branch === base)
      throw new Refusal(`${branch} has become the default branch, and Goalpost never pushes to that.`);
    const checkout = new Checkout(path, chat, signal);
    const start = await checkout.startingPoint(mirror, base);
    const subfolder = relative(path, realPath(chat.folder.path));
    const { tree: ownTree, paths, hasSharedFiles } = await workTree(mirror, start, work, subfolder);
    const shipped = new Set(paths);
    const leftOut = (await checkout.changedSince(start)).filter((changed) => !shipped.has(changed));
    const common = { address, branch, subfolder, ownTree, leftOut, hasSharedFiles };

    const tip = await mirror.tipOf(branch);
    if (!tip) {
      if (ownTree === (await mirror.treeOf(start)))
        throw new Refusal("The goal has changed no file, so there is nothing to ship.");
      return { ...common, tree: ownTree, parents: [start], pushed: undefined };
    }
    const onBranch = await mirror.treeOf(tip);
    const { tree, conflicts } = await mirror.replay(earlier?.tree ?? onBranch, ownTree, onBranch);
    if (conflicts.length > 0)
      throw new Refusal(
        `Someone else has changed ${someOf(conflicts, String)} on ${branch}, and Goalpost never forces.`,
        "The work is still in the folder: see it with /diff.",
      );
    // A checkout that has moved to a newer base brings that along as a merge.
    if (!(await mirror.holds(tip, start))) return { ...common, tree, parents: [tip, start], pushed: undefined };
    return { ...common, tree, parents: [tip], pushed: tree === onBranch ? tip : undefined };
  });
}

/** Resolves to the commit. If someone has pushed to the branch since the plan was made, the host refuses it. */
export function pushBranch(chat: ChatHandle, plan: BranchPlan, message: string, signal: AbortSignal): Promise<string> {
  return Mirror.use(plan.address, chat, signal, async (mirror) => {
    const commit = await mirror.commit(plan.tree, plan.parents, message);
    await mirror.push(commit, plan.branch);
    return commit;
  });
}
