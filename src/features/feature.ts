import type { Options } from "p-queue";
import type { Listener } from "../chat/edit.ts";
import type { ChatHandle } from "../chat/handle.ts";
import type { ChatRecord } from "../chat/record.ts";
import type { Slice } from "../chat/slice.ts";
import type { Command } from "../commands/command.ts";
import type { Results } from "../work/results.ts";

/** The due time of work that should be under way now. A chat with such work is opened after a restart. */
export const AT_ONCE = 0;

/** A part of the product with its own stored state. The gateway knows features only through `list.ts`. */
export interface Feature extends Listener {
  slice: Slice;
  commands?: readonly Command[];
  /** Takes over the making of a goal's base and result. Returns undefined in a folder where the feature does not. */
  results?(chat: ChatHandle): Promise<Results> | undefined;
  timers?: Readonly<Record<string, Timer>>;
}

/** Work that a feature's state asks for at a certain time. The time is stored, so a restart loses no work. */
export interface Timer {
  dueAt(record: ChatRecord): number | undefined;
  /** Must change the state so that the timer is no longer due. Runs again after a failure or a restart. */
  run(chat: ChatHandle, signal: AbortSignal): Promise<void>;
  /** Applies across all chats, and across all timers that share this object. */
  limit?: Pick<Options<never, never>, "concurrency" | "interval" | "intervalCap">;
}
