import type { Edit } from "../chat/edit.ts";
import type { ChatHandle } from "../chat/handle.ts";
import { Refusal } from "../util/errors.ts";
import { code } from "../util/markdown.ts";
import { withMirror } from "./context.ts";
import { forge, setShipment } from "./state.ts";

/** /stop waits for the host's answer. */
const ASK_HOST_MS = 5000;

/** Tells the user how far a /ship got. A push that has left this machine cannot be called back, so the host is asked. */
export async function afterStop(chat: ChatHandle, goalId: string, what: string): Promise<(edit: Edit) => void> {
  const { repository, sending } = forge.of(chat.record);
  if (!repository || sending?.goalId !== goalId)
    return (edit) => edit.post(`${what} was cancelled by /stop. Nothing was pushed.`);
  const branch = code(sending.branch);
  const signal = AbortSignal.timeout(ASK_HOST_MS);
  const tip = await withMirror({ chat, repository, signal }, (mirror) => mirror.tipOnHost(sending.branch)).catch(
    (error) => (signal.aborted || error instanceof Refusal ? undefined : Promise.reject(error)),
  );
  if (tip !== sending.commit) {
    const state = tip === undefined ? "does not say whether it has taken it" : "has not taken it so far, but still may";
    return (edit) =>
      edit.post(
        `${what} was cancelled by /stop while its push was on the way. The host ${state}: see ${branch} there.`,
      );
  }
  return (edit) => {
    setShipment(edit, sending);
    edit.post(
      `${what} was cancelled by /stop, but its push had already reached ${branch}. Send /ship to finish the pull request.`,
    );
  };
}
