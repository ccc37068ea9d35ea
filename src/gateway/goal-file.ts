import type { Chat } from "../chat/chat.ts";
import type { Log } from "../util/log.ts";
import { writeGoalFile } from "../work/files/scratchpad.ts";
import type { Folder } from "../work/folder.ts";

/** Keeps GOAL.json up to date between turns. During a turn, the agent may write its claim to the file. */
export class GoalFile {
  private writtenState = "";

  constructor(
    private readonly chat: Chat,
    private readonly folder: Folder,
    private readonly log: Log,
  ) {}

  poke(): void {
    const { chat } = this;
    const { goal, turn, traceCount } = chat.record;
    const state = goal ? `${goal.id}:${goal.revision}:${traceCount}` : "";
    if (turn || state === this.writtenState) return;
    this.writtenState = state;
    this.folder
      .ifOpened()
      .then((workspace) => workspace && !chat.record.turn && writeGoalFile(workspace, chat.record.goal))
      .catch((err) => this.log.warn({ err, chat: chat.id }, "GOAL.json was not written"));
  }
}
