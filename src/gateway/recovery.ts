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
    const { goal, owner, nextGoals } = this.chat.record;
    const isNextDue = goal?.status === "complete" && nextGoals.length > 0;
    if (!goal || !(isLive(goal) || isNextDue)) return;
    await this.chat.update((edit) => {
      try {
        this.folder.lock();
      } catch (error) {
        if (isNextDue) skipAutomaticCommands(edit);
        edit.apply({ type: "failed", goalId: (edit.record.goal ?? goal).id, reason: messageOf(error) });
      }
      delete edit.record.owner?.isArriving;
      if (!owner?.isArriving && !isNextDue) edit.apply({ type: "restarted" });
    });
    if (!owner?.isArriving && !isNextDue) this.untoldGoal = goal.id;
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

/** Another goal has the folder, so the commands that the queued goal waits for cannot run. */
function skipAutomaticCommands(edit: Edit): void {
  for (const { text } of edit.record.inbox.filter(({ isAutomatic }) => isAutomatic)) edit.post(`${text} was not run.`);
  edit.record.inbox = edit.record.inbox.filter(({ isAutomatic }) => !isAutomatic);
  edit.startQueuedGoal();
}
