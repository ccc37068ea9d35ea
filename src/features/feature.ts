import type { Options } from "p-queue";
import type { Listener } from "../chat/edit.ts";
import type { ChatHandle } from "../chat/handle.ts";
import type { ChatRecord } from "../chat/record.ts";
import type { Slice } from "../chat/slice.ts";
import type { Command } from "../commands/command.ts";

/** The due time of work that should be under way now. A chat with such work is opened after a restart. */
export const AT_ONCE = 0;

/** Something with stored state of its own. `list.ts` names every feature, and is all that the gateway knows of them. */
export interface Feature extends Listener {
  slice: Slice;
  commands?: readonly Command[];
  timers?: Readonly<Record<string, Timer>>;
}

/** Work that a feature's state asks for at a certain time. The time is stored, so a restart loses no work. */
export interface Timer {
  dueAt(record: ChatRecord): number | undefined;
  /** Must change the state so that the timer is no longer due. After a failure or a restart, it is run again. */
  run(chat: ChatHandle, signal: AbortSignal): Promise<void>;
  /** Holds over all chats, and over all timers that share this object. */
  limit?: Pick<Options<never, never>, "concurrency" | "interval" | "intervalCap">;
}
