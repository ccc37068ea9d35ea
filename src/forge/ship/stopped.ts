import type { Edit } from "../../chat/edit.ts";
import type { ChatHandle } from "../../chat/handle.ts";
import { Refusal } from "../../util/errors.ts";
import { code } from "../../util/markdown.ts";
import { abortsAfter } from "../../util/time-limit.ts";
import { pushAddressOf, withMirror } from "../git/site.ts";
import { forge, setShipment, workOf } from "../state.ts";

/** /stop waits for the host's answer. */
const ASK_HOST_MS = 5000;

/** Tells the user how far a /ship got. A push that has left this machine cannot be called back, so the host is asked. */
export async function afterStop(chat: ChatHandle, goalId: string, what: string): Promise<(edit: Edit) => void> {
  // The push may be that of an earlier goal which this one needs.
  const ids = [goalId, ...(workOf(chat.record, goalId)?.result?.follows ?? [])];
  const work = forge.of(chat.record).works.findLast((each) => each.sending && ids.includes(each.goalId));
  if (!work?.sending) return (edit) => edit.post(`${what} was cancelled by /stop. Nothing was pushed.`);
  const { repository, sending } = work;
  const branch = code(sending.branch);
  const signal = abortsAfter(ASK_HOST_MS);
  const tip = await withMirror({ chat, repository, signal }, (mirror) =>
    mirror.tipOnHost(pushAddressOf(repository), sending.branch),
  ).catch((error) => (signal.aborted || error instanceof Refusal ? undefined : Promise.reject(error)));
  if (tip !== sending.commit) {
    const state = tip === undefined ? "does not say whether it has taken it" : "has not taken it so far, but still may";
    return (edit) =>
      edit.post(
        `${what} was cancelled by /stop while its push was on the way. The host ${state}: see ${branch} there.`,
      );
  }
  return (edit) => {
    setShipment(edit, work.goalId, sending);
    edit.post(
      `${what} was cancelled by /stop, but its push had already reached ${branch}. Send /ship to finish the pull request.`,
    );
  };
}
