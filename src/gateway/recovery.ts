import type { Chat } from "../chat/chat.ts";
import type { Edit } from "../chat/edit.ts";
import { isLive } from "../goal/goal.ts";
import { messageOf } from "../util/errors.ts";
import type { Folder } from "../work/folder.ts";

/** Resumes a goal that was running before a restart, and tells the chat. */
export class Recovery {
  /** The resumed goal's id, until the chat has been told. */
  private untoldGoal: string | undefined;

  constructor(
    private readonly chat: Chat,
    private readonly folder: Folder,
  ) {}

  /** A chat with work never leaves memory, so loading a live goal from the store means that the program restarted. */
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
    const tell = (edit: Edit): void => edit.apply({ type: "caught_up", goalId });
    chat.update(tell).catch(() => chat.defer(tell));
  }
}
