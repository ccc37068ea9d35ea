import { join } from "node:path/posix";
import type { ChatHandle } from "../../chat/handle.ts";
import type { Goal } from "../../goal/goal.ts";
import { currentStep } from "../../goal/plan.ts";
import { Refusal } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import type { Compared, Results } from "../../work/results.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import { inspect, repositoryAround } from "../../workspace/paths.ts";
import { bringIn } from "../checkout/bring-in.ts";
import { ownsClone } from "../checkout/clone.ts";
import { finishMove } from "../checkout/move.ts";
import { moveToNewest } from "../checkout/newest-base.ts";
import { exactCopyOf } from "../git/exact-copy.ts";
import { isSubmodule } from "../git/graph.ts";
import { fetchAll, openSite, type Site } from "../git/site.ts";
import { Stage } from "../git/stage.ts";
import { forge, type Repository, repositoryAt, type Start } from "../state.ts";
import { refreshed } from "../target.ts";
import { describeMove, namesOf } from "../wording.ts";
import { screenshotFolderOf } from "../write-up/screenshots.ts";
import { type Draft, draftOf } from "./draft.ts";
import { flawsOf, HOW_TO_RESOLVE, strayingOf } from "./flaws.ts";
import { keep, openingOf } from "./keep.ts";
import { begin, beginRound } from "./start.ts";
import { commitsOfSteps } from "./steps.ts";
import { takeOverLastGoal, takeOverPushedFiles } from "./take-over.ts";
import { unlikeFolder } from "./unlike-folder.ts";

/** In a repository, git itself makes a goal's base and result, so the two are what a push would send. */
export function resultsIn(chat: ChatHandle, known: Repository): Results {
  const open = async (signal: AbortSignal): Promise<Site> => {
    const repository = repositoryAt(chat.record, chat.folder.path) ?? known;
    if (repositoryAround(repository.path) !== repository.path)
      throw new Refusal(
        `${repository.path} is no longer a git checkout. Bring it back with /undo, or get a new one with /repo`,
      );
    const context = { chat, repository, signal };
    const site = await openSite(context);
    // Only a mirror that somebody has removed is fetched here.
    return inspect(join(site.mirror, "HEAD")) ? site : fetchAll(context).then(() => openSite(context));
  };
  const startOf = (goalId: string): Start | undefined => {
    const { start } = forge.of(chat.record);
    return start?.goalId === goalId ? start : undefined;
  };
  return {
    screenshotFolder: screenshotFolderOf(chat),

    async prepare({ id }, signal) {
      let site = await open(signal);
      const remarks = await finishMove(site);
      const isNew = !startOf(id) && !chat.checkpoints.hasBaseline;
      if (isNew && ownsClone(site)) site = await catchUp(site, remarks);
      let start = await takeOverPushedFiles(site, startOf(id) ?? (await begin(site, id)));
      if (!isNew && start.snapshot) remarks.push(...(await bringIn(site, start, () => draftOf(site, start))));
      start = startOf(id) ?? start;
      if (!start.snapshot) start = await beginRound(site, start);
      if (remarks.length > 0) await chat.update((edit) => edit.post(literal(remarks.join("\n")), { tone: "info" }));
      return noteForAgent(start);
    },

    async compare(signal, checked, scope) {
      const { goal } = chat.record;
      if (!goal || !chat.checkpoints.hasBaseline) return undefined;
      const site = await open(signal);
      const start = startOf(goal.id) ?? (await begin(site, goal.id));
      const draft = await draftOf(site, start);
      if (!draft) return undefined;
      const before = !scope && currentStep(goal) ? await stepsBase(site, goal, start, draft) : draft.base;
      return comparedOf(site, goal, start, draft, before, checked);
    },
  };
}

/** Puts a clone on the newest base. If that fails, the goal starts on the files as they are, and the user is told. */
async function catchUp(before: Site, remarks: string[]): Promise<Site> {
  const { chat, signal } = before;
  let site = before;
  try {
    await takeOverLastGoal(site);
    site = await refreshed(before, remarks);
    remarks.push(...describeMove(await moveToNewest(site), site.repository));
  } catch (error) {
    if (signal.aborted || !(error instanceof Refusal) || forge.of(chat.record).move) throw error;
    remarks.push(`⚠ This goal starts on the files as they are, which may be out of date. ${error.message}`);
  }
  return site;
}

function noteForAgent({ conflicts }: Start): string {
  if (conflicts.length === 0) return "";
  return `[The folder now has other people's new commits, with the goal's work on top. Resolve these conflicts, unless you have: ${namesOf(conflicts, Infinity)}. ${HOW_TO_RESOLVE}]`;
}

/** The result of the step before. */
async function stepsBase(site: Site, goal: Goal, start: Start, draft: Draft): Promise<string> {
  const opening = await openingOf(site, draft);
  return (await commitsOfSteps(site, goal, start, opening)).at(-1) ?? opening;
}

async function comparedOf(
  site: Site,
  goal: Goal,
  start: Start,
  draft: Draft,
  before: string,
  checked?: string,
): Promise<Compared> {
  const { graph } = site;
  const { base, tree, subfolder, snapshot } = draft;
  const { trees } = graph.store;
  const [from, to] = [await graph.subtreeOf(before, subfolder), await graph.subtreeOf(tree, subfolder)];
  const { doubted, leftOut, byProducts } = await unlikeFolder(site, goal, start, draft);
  const isFolder = doubted.length + leftOut.length + byProducts.length === 0 && snapshot === (checked ?? snapshot);
  // A copy of a subfolder cannot show what has changed around it, so /ship runs the gates once more.
  const isWhole =
    !subfolder || (await graph.treeTaking(tree, draft.now.tree, (path) => !path.startsWith(`${subfolder}/`))) === tree;
  return {
    ...{ trees, from, to, snapshot, leftOut: [...leftOut, ...byProducts], changes: await trees.changes(from, to) },
    shipped: {
      flaws: [...(await strayingOf(site, start, draft)), ...(await flawsOf(site, base, tree, draft.unresolved))],
    },
    exact: isFolder ? undefined : exactCopyOf(site, tree, subfolder, doubted),
    unpackBase: (paths, folder) => unpackBase(site, from, to, paths, folder),
    keep: (graded) =>
      keep(site, goal, start, draft, {
        ...graded,
        passedOnResult: graded.passedOnResult && isWhole,
        leftOut,
        byProducts,
      }),
  };
}

/** A submodule's files are in no commit of this repository, so they come from the goal's first checkpoint. */
async function unpackBase(
  site: Site,
  from: string,
  to: string,
  paths: readonly string[],
  folder: string,
): Promise<string[]> {
  const wanted = new Set(paths);
  const old = (await site.graph.differences(from, to)).filter(
    ({ name, before }) => before && wanted.has(readable(name)),
  );
  const [submodules, files] = [true, false].map((kind) =>
    old.filter(({ before }) => isSubmodule(before) === kind).map(({ name }) => readable(name)),
  );
  await Stage.use(site, (stage) => stage.unpack(from, files ?? [], folder));
  if (!submodules?.length) return [];
  const [checkpoints, baseline] = [await site.chat.checkpoints.open(), await site.chat.checkpoints.requireBaseline()];
  const inner = (await checkpoints.files(baseline)).filter((path) =>
    submodules.some((each) => path.startsWith(`${each}/`)),
  );
  return checkpoints.unpack(baseline, inner, folder);
}
