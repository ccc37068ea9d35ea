import type { ChatHandle } from "../../chat/handle.ts";
import type { Outcome } from "../../commands/command.ts";
import { Conflict, Refusal } from "../../util/errors.ts";
import { code, literal } from "../../util/markdown.ts";
import { startFollowing } from "../follow/state.ts";
import { viewOf } from "../follow/view.ts";
import { requireForge } from "../host.ts";
import { followingOf, type Shipment, type Work, workOf } from "../state.ts";
import { waitOf } from "./readiness.ts";
import { fetchPair, isSameWork } from "./same-work.ts";

const TAP_HOLDS_MS = 6 * 3_600_000;

/** Stores the user's wish to merge, unless it cannot be met. `named` is the start of the commit that a button was for. */
export async function takeTap(
  chat: ChatHandle,
  { work, shipment, number }: { work: Work; shipment: Shipment; number: number },
  named: string | undefined,
  signal: AbortSignal,
): Promise<Outcome> {
  const following = followingOf(shipment) ?? startFollowing(Date.now(), 0);
  const current = { chat, signal, work, shipment, following, repository: work.repository };
  const forge = await requireForge(current, "Merge it on its host.");
  const pull = await forge.pull(number);
  if (pull.state !== "open") throw new Conflict(`That pull request is ${pull.state} already: ${pull.url}`);
  if (following.tap) throw new Conflict(`That merge is under way. /stop cancels it: ${pull.url}`);

  // Only a commit that the user has been shown can be meant.
  const shown = [...(following.offered ?? []), shipment.commit];
  const commit = shown.find((each) => each.startsWith(named ?? ""));
  const view = await viewOf(current, forge, pull);
  const wait = waitOf(current, view);
  if (wait && wait.kind !== "pending")
    throw new Refusal(`The pull request cannot be merged yet. ${wait.why} ${pull.url}`);
  const isShown = commit && (commit === pull.head.commit || (await isSameWork(await fetchPair(current, pull), commit)));
  return (edit) => {
    const stored = workOf(edit.record, work.goalId)?.shipment;
    if (stored?.commit !== shipment.commit)
      return edit.post("The pull request has just changed, so nothing is merged.");
    const state = { ...(followingOf(stored) ?? { ...following, head: view.head }), nextLookAt: edit.now };
    stored.state = state;
    if (!isShown)
      return edit.post(
        `The pull request has changed since, so nothing is merged. You get a new Merge button once it is ready: ${pull.url}`,
      );
    state.tap = { commit, until: edit.now + TAP_HOLDS_MS, steps: 0 };
    const when = wait ? ` ${literal(wait.why)} /stop cancels the merge.` : "";
    edit.post(`Merging ${commit.slice(0, 7)} into ${code(pull.base)}.${when}`, { tone: "info" });
  };
}
