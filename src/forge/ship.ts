import type { ChatHandle } from "../chat/handle.ts";
import type { Goal } from "../goal/goal.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { code, literal } from "../util/markdown.ts";
import { maskStrings } from "../util/secrets.ts";
import type { Compared } from "../work/checkpoints/index.ts";
import { isInside, realPath } from "../workspace/paths.ts";
import { planBranch, pushBranch, type ShipContext } from "./branch.ts";
import { doubtsAbout } from "./doubts.ts";
import { type Pull, Pulls } from "./pulls.ts";
import { maskForHost } from "./secrets/publish.ts";
import { FOLLOWED_DAYS, type Following, followingOf, forge, type Shipment } from "./state.ts";
import { bodyOf, branchOf, commitMessageOf, remarksOn, titleOf } from "./wording.ts";

export interface Shipped {
  shipment: Shipment;
  /** In Markdown. */
  news: string;
  /** The branch is pushed, but its pull request could not be opened or updated. */
  hasFailed?: boolean;
}

interface Pushed {
  shipment: Shipment;
  isNew: boolean;
  /** Why the pull request is a draft. Empty if it is ready for review. */
  doubts: string[];
  /** What else a reviewer should know. */
  remarks: string[];
}

/** Each step checks what exists already, so a retry, even after a crash, only finishes the first attempt. */
export async function ship(chat: ChatHandle, goal: Goal, signal: AbortSignal): Promise<Shipped> {
  const { repository, shipment: stored } = forge.of(chat.record);
  if (!repository || !isInside(realPath(chat.folder.path), repository.path))
    throw new Refusal(
      "This folder has no repository yet.",
      "Send /repo and its address: a checkout of it that is here already is kept as it is.",
    );
  const earlier = stored?.goalId === goal.id ? stored : undefined;
  await chat.secrets.learn(chat.folder.path);
  const mask = await maskForHost(goal, chat.mask);
  const branch = earlier?.branch ?? branchOf(maskStrings(goal, mask));
  const context = { chat, repository, signal, goal, earlier, branch, mask };
  const pulls = chat.settings.git.token ? await Pulls.of(context) : undefined;
  const known = earlier?.pull && (await pulls?.get(earlier.pull.number));
  if (known && known.state !== "open")
    throw new Refusal(
      `This goal's pull request is ${known.merged_at ? "merged" : "closed"}: ${known.html_url}\nReopen it there, or send /repo and a new /goal.`,
    );
  if (earlier?.state.kind === "left")
    throw new Refusal(
      `The checkout has moved on since this goal went to ${earlier.branch}. Send a new /goal for more work.`,
    );

  const pushed = await push(context);
  const { shipment, isNew, doubts, remarks } = pushed;
  const cautions = [...doubts, ...remarks].map((each) => `\n⚠ ${literal(each)}`).join("");
  const branchNews = `${isNew ? "Pushed to" : "Nothing new since the push to"} the branch ${code(shipment.branch)}.`;
  if (!pulls)
    return {
      shipment,
      news: `${branchNews} Goalpost opens pull requests only on a GitHub or Gitea at GOALPOST_GIT_HOST, with a token.${cautions}`,
    };
  try {
    const opened = await openOrUpdate(context, pushed, pulls, known);
    return { ...opened, news: opened.news + cautions };
  } catch (error) {
    if (signal.aborted || !(error instanceof Refusal)) throw error;
    return {
      shipment: { ...shipment, state: followingOf(shipment) ?? { kind: "failed" } },
      hasFailed: true,
      news: `${branchNews} The pull request failed: ${literal(messageOf(error))}`,
    };
  }
}

async function push(context: ShipContext): Promise<Pushed> {
  const { goal, branch, earlier, mask } = context;
  const work = await workOf(context);
  const plan = await planBranch(context, work);
  const doubts = await doubtsAbout(context, work, plan);
  const shipment: Omit<Shipment, "commit"> = {
    handled: [],
    ...earlier,
    goalId: goal.id,
    branch,
    tree: plan.ownTree,
    snapshot: work.to,
    isPartial: plan.leftOut.length > 0 || plan.hasSharedFiles,
    state: followingOf(earlier) ?? { kind: "pushed" },
  };
  const message = commitMessageOf(maskStrings(goal, mask), doubts);
  const commit = plan.pushed ?? (await pushBranch(context, plan, message, shipment));
  return { shipment: { ...shipment, commit }, isNew: !plan.pushed, doubts, remarks: remarksOn(plan) };
}

/** The folder as it is now, against the goal's start. */
async function workOf({ chat, signal }: ShipContext): Promise<Compared> {
  const from = await chat.checkpoints.requireBaseline();
  const { checkpoints } = await chat.folder.workspace();
  const to = await checkpoints.snapshot(signal);
  return { checkpoints, from, to, changes: await checkpoints.changes(from, to) };
}

async function openOrUpdate(
  { chat: { settings }, goal, mask }: ShipContext,
  { shipment, isNew, doubts, remarks }: Pushed,
  pulls: Pulls,
  known: Pull | undefined,
): Promise<Shipped> {
  const { branch, pull: before } = shipment;
  const isDraft = doubts.length > 0;
  // Masking comes first, since wording cuts and escapes the text.
  const shown = maskStrings(goal, mask);
  const fields = { branch, isDraft, title: titleOf(shown), body: bodyOf(shown, doubts.map(mask), remarks.map(mask)) };
  const found = known ?? (await pulls.find(branch));
  const { number, html_url: url } = await (found ? pulls.update(found, fields, before?.isDraft) : pulls.open(fields));
  const state: Following = {
    kind: "followed",
    until: Date.now() + FOLLOWED_DAYS * 86_400_000,
    nextLookAt: Date.now() + settings.git.pollMs,
    reopened: 0,
    failures: 0,
  };
  const isUpdated = isNew || before?.isDraft !== isDraft;
  const done = !before ? "Opened a" : isUpdated ? "Updated the" : "Nothing new for the";
  return {
    shipment: { ...shipment, pull: { number, url, isDraft }, state },
    news: `${done} ${isDraft ? "draft " : ""}pull request: ${url}`,
  };
}
