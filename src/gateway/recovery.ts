import type { Chat } from "../chat/chat.ts";
import { isLive } from "../goal/goal.ts";
import { messageOf } from "../util/errors.ts";
import type { Folder } from "../work/folder.ts";

/** Takes up a goal that was running before a restart, and tells the chat. */
export class Recovery {
  /** That goal, until the chat has been told. */
  private untoldGoal: string | undefined;

  constructor(
    private readonly chat: Chat,
    private readonly folder: Folder,
  ) {}

  /** A chat with work never leaves memory, so finding one in the store means that the program was restarted. */
  async begin(): Promise<void> {
    const { goal, owner } = this.chat.record;
    if (!goal || !isLive(goal)) return;
    await this.chat.update((edit) => {
      try {
        this.folder.lock();
      } catch (error) {
        edit.apply({ type: "failed", goalId: goal.id, reason: messageOf(error) });
      }
      delete edit.record.owner?.isArriving;
      if (!owner?.isArriving) edit.apply({ type: "restarted" });
    });
    if (!owner?.isArriving) this.untoldGoal = goal.id;
  }

  /** Call after the catch-up, or the chat would hear that the goal carries on just before a waiting /stop ends it. */
  announce(): void {
    const { chat, untoldGoal: goalId } = this;
    if (!goalId) return;
    this.untoldGoal = undefined;
    chat.dispatch({ type: "caught_up", goalId }).catch(() => {
      chat.defer((edit) => edit.apply({ type: "caught_up", goalId }));
    });
  }
}
