import type { Grade } from "../../goal/findings.ts";
import { type Goal, gradeOfGoal } from "../../goal/goal.ts";
import { someOf } from "../../goal/views/phrases.ts";
import { packNameOf } from "../checkout/move.ts";
import { pushAddressOf, withMirror } from "../git/site.ts";
import { followingOf, forge, type Shipment, updateWork } from "../state.ts";
import { commitsOf } from "./commits.ts";
import type { Placement, ShipContext } from "./context.ts";
import { type Layout, layOut } from "./layout.ts";
import { checkSubmodules } from "./submodules.ts";

const UNFINISHED = "The work is unfinished, so it is not proven.";
const IN_DOUBT = "The work is not proven: the checks pass, but there is a reason to doubt them.";
const NOBODYS_SIGN_OFF =
  "This repository asks for a sign-off, and the commits have Goalpost's. Set GOALPOST_GIT_AUTHOR to your name and address.";

export interface Pushed {
  shipment: Shipment;
  isNew: boolean;
  /** Why the pull request is a draft. Empty if it is ready for review. */
  doubts: string[];
  /** What else a reviewer should know, and what only the user should. */
  remarks: string[];
  asides: string[];
}

/** If someone has pushed to the branch since it was fetched, the host rejects the push. */
export async function push(context: ShipContext, placement: Placement): Promise<Pushed> {
  const { chat, graph, goal, result, repository, branch, writeUp } = context;
  const { footing, under, earlier: { tip, ...earlier } = { tip: undefined } } = placement;
  const layout = await layOut(context, placement);
  const doubts = await doubtsAbout(context, placement, layout);
  const grade = doubts.length === 0 ? gradeInCommit(goal) : undefined;
  const commit = await commitsOf(context, placement, layout, grade);
  const shipment: Shipment = {
    handled: repository.pull?.handled ?? [],
    ...earlier,
    ...{ branch, commit, footing, under, tree: layout.own, source: result.tree, commits: result.commits },
    isProven: doubts.length === 0,
    grade,
    state: followingOf(placement.earlier) ?? { kind: "pushed" },
  };
  await graph.store.keep(goal.id, [], [[footing, layout.own]]);
  const note = (sending?: Shipment): Promise<void> =>
    chat.update((edit) => updateWork(edit, goal.id, { sending, repository }));
  if (commit !== tip) {
    await withMirror(context, async (mirror) => {
      await note(shipment);
      await mirror.lentBy(graph.store).push(commit, pushAddressOf(repository), branch, note);
    });
  }
  await releaseFromStanding(context, footing, layout.without);
  const leftOut = [...new Set([...layout.without, ...result.leftOut])];
  const asides =
    leftOut.length > 0
      ? [`The folder holds other changes too, which are not included: ${someOf(leftOut, String)}.`]
      : [];
  if (commit !== tip && writeUp.style.signsOff && graph.author.endsWith("@localhost>")) asides.push(NOBODYS_SIGN_OFF);
  return { shipment, isNew: commit !== tip, doubts, remarks: [...placement.remarks, ...layout.remarks], asides };
}

/** For the chat. The reason why a goal has stopped may quote the user, so the host is told only that it is unfinished. */
export function cautionsOf({ status, reason }: Goal, { doubts, remarks, asides }: Pushed): string[] {
  const stopped = `The goal is not proven: it is ${status.replace("_", " ")}${reason && ` (${reason})`}.`;
  return [...doubts.map((doubt) => ([UNFINISHED, IN_DOUBT].includes(doubt) ? stopped : doubt)), ...remarks, ...asides];
}

/** A goal of format 1 could complete with warnings that nobody was asked to accept. */
function gradeInCommit(goal: Goal): Grade | undefined {
  return goal.proof?.grade === "doubtful" && !goal.accepted ? undefined : gradeOfGoal(goal);
}

/** Files that are left out are on no branch, so the clone must keep them as loose changes when it next moves. */
async function releaseFromStanding(
  { chat, graph, goal, repository }: ShipContext,
  footing: string,
  paths: string[],
): Promise<void> {
  const standing = forge.of(chat.record).standings[repository.path];
  if (paths.length === 0 || !standing?.follows.includes(goal.id)) return;
  const tree = await graph.treeTaking(standing.tree, footing, (path) => paths.includes(path));
  await graph.store.keep(packNameOf(repository.path), [], [[footing, tree]]);
  await chat.update((edit) => {
    const stored = forge.in(edit).standings[repository.path];
    if (stored?.tree === standing.tree) stored.tree = tree;
  });
}

async function doubtsAbout(
  context: ShipContext,
  { footing, under }: Placement,
  { tree, own, steps }: Layout,
): Promise<string[]> {
  const { goal, graph, repository, prove } = context;
  const doubts = await checkSubmodules(context, footing, own);
  if (goal.status !== "complete") doubts.push(goal.cause === "doubt" ? IN_DOUBT : UNFINISHED);
  const into = under?.branch ?? repository.base;
  for (const merged of steps.flatMap((step) => step.merged)) {
    const holders = await graph.branchesWith(merged);
    if (!holders.includes(into))
      doubts.push(`The agent has merged ${holders[0] ?? "other commits"}, which would go into ${into} too.`);
  }
  const failure = await prove(tree);
  return failure ? [...doubts, failure] : doubts;
}
