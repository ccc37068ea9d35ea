import { button } from "../../chat/buttons.ts";
import type { Edit } from "../../chat/edit.ts";
import { code, literal } from "../../util/markdown.ts";
import { type Look, linkOf, lookAgain } from "../follow/look.ts";
import { dropTap } from "../follow/reopen.ts";
import { isOverdue, STUCK_AFTER_HOURS, type Tap, warningsBeforeMerge } from "../follow/state.ts";
import type { View } from "../follow/view.ts";
import { describeChecksAndReviews, type Wait, waitOf } from "./readiness.ts";
import { fetchPair, gradedCommitOf, isSameWork } from "./same-work.ts";

const KEPT_HEADS = 20;
const GRADE_IN_OFFER = {
  proven: "Proven",
  unproven: "Unproven: the checks cannot show that this work is right",
  doubtful: "Doubtful: see the warnings in its receipt",
  failed: "Not proven",
};

/** Ends a look that has found no work: offers a ready request to the user, or takes their tap on to the merge. */
export function offerOrAdvance(current: Look, view: View): Promise<void> {
  const wait = waitOf(current, view);
  const { tap } = current.following;
  if (tap) return advance(current, view, tap, wait);
  if (!wait) return offer(current, view);
  return lookAgain(current, (edit, _shipment, following) => {
    const isStuck = wait.kind === "pending" && isOverdue(view.head, edit.now);
    if ((wait.kind !== "people" && !isStuck) || following.toldWait === wait.why) return;
    following.toldWait = wait.why;
    const checked = view.checks.length > 0 ? "has passed its checks" : "has no checks";
    const state = isStuck ? `is not ready after ${STUCK_AFTER_HOURS} hours` : checked;
    edit.post(`The pull request ${state}. ${literal(wait.why)}\n${linkOf(current)}`, {
      tone: isStuck ? "alert" : "info",
    });
  });
}

function advance(current: Look, { pull, rules }: View, { until }: Tap, wait: Wait | undefined): Promise<void> {
  return lookAgain(current, (edit, _shipment, following) => {
    if (!following.tap) return;
    if (edit.now < until && (!wait || wait.kind === "pending")) {
      if (!wait) following.tap.ready = { at: edit.now, head: pull.head.commit, needsNewestBase: rules.needsNewestBase };
      return;
    }
    dropTap(following);
    following.toldWait = wait?.why;
    const why = literal(wait?.why ?? "Your tap is too long ago.");
    sayNotMerged(edit, current, `${why} You get a new Merge button once it is ready.`);
  });
}

export function sayNotMerged(edit: Edit, current: Look, why: string): void {
  edit.post(`The pull request is not merged. ${why}\n${linkOf(current)}`);
}

/** The phone buzzes once for each version of the work, however often the base is merged into its branch. */
async function offer(current: Look, view: View): Promise<void> {
  const { chat, work, shipment, following } = current;
  const { commit } = view.pull.head;
  const { offered = [] } = following;
  if (offered.includes(commit)) return lookAgain(current);
  const pair = await fetchPair(current, view.pull);
  if (pair.head !== commit) return lookAgain(current);
  if (offered[0] && (await isSameWork(pair, offered[0])))
    return lookAgain(current, (_edit, _shipment, stored) => {
      stored.offered = [...offered.slice(0, KEPT_HEADS - 1), commit];
    });
  const goal = (await chat.findGoal(work.goalId))?.goal;
  const hasOthersCommits = !(await isSameWork(pair, await gradedCommitOf(pair, shipment)));
  const made = { at: Date.now(), hasOthersCommits };
  const lines = [
    `Ready to merge into ${code(view.pull.base)}: ${literal(view.pull.title)}`,
    GRADE_IN_OFFER[shipment.grade ?? goal?.proof?.grade ?? "unproven"],
    ...warningsBeforeMerge({ ...following, offer: made }),
    ...describeChecksAndReviews(view),
    view.pull.url,
  ];
  return lookAgain(current, (edit, _shipment, stored) => {
    stored.offered = [commit];
    stored.offer = { ...made, at: edit.now };
    const buttons = [
      button("Merge", `/merge ${commit.slice(0, 10)}`, work.goalId),
      button("Diff", "/diff", work.goalId),
    ];
    if (!stored.tap) edit.post(lines.join("\n"), { buttons, mention: goal?.startedBy, isNotice: false });
  });
}
