import type { Options } from "p-queue";
import type { Incoming } from "../adapters/adapter.ts";
import type { Edit, Listener } from "../chat/edit.ts";
import type { ChatHandle, Services } from "../chat/handle.ts";
import type { ChatRecord } from "../chat/record.ts";
import type { Slice } from "../chat/slice.ts";
import type { Command } from "../commands/command.ts";
import type { Log } from "../util/log.ts";
import type { Results } from "../work/results.ts";

/** The due time of work that should be under way now. A chat with such work is opened after a restart. */
export const AT_ONCE = 0;

/** A part of the product with its own stored state. The gateway knows features only through `list.ts`. */
export interface Feature extends Listener {
  /** Absent if it keeps nothing in a chat's record. */
  slice?: Slice;
  commands?: readonly Command[];
  /** Takes over the making of a goal's base and result. Returns undefined in a folder where the feature does not. */
  results?(chat: ChatHandle): Promise<Results> | undefined;
  timers?: Readonly<Record<string, Timer>>;
  /** Sees an allowed user's message before it is stored. Returns undefined for one that is none of its business. */
  intercept?(incoming: Incoming, desk: Desk): Promise<Intercepted> | undefined;
  /** Work across all chats, from the start of `goalpost start` until `signal` aborts. */
  serve?(desk: Desk, signal: AbortSignal): Promise<void> | undefined;
}

/** The message to store, perhaps in another chat. Without one, it is refused. `notice` is shown to the sender alone. */
export interface Intercepted {
  incoming?: Incoming;
  notice?: string;
}

/** The gateway that has the platforms, as a feature sees it outside any one chat. */
export interface Desk extends Pick<Services, "settings" | "store" | "read" | "defaultsOf"> {
  log: Log;
  /** The chats in which this user, such as `telegram:1001`, has started a goal. */
  chatIdsOf(user: string): Promise<string[]>;
  /** Every chat that has had a goal, on the platforms that can make a sound. */
  allChats(): AsyncIterable<[id: string, record: ChatRecord]>;
  /** Whether this user may use the bot in this chat, with the roles that they have there now. */
  admits(chat: string, user: string): Promise<boolean>;
  /** Why a button of the chat with this record no longer applies, if it does not. */
  whySpent(record: ChatRecord, data: string): string | undefined;
  /** Edits a chat that lives on the gateway. */
  update(chat: string, make: (edit: Edit) => void): Promise<void>;
  /** Stores a message on its chat's machine, with no check of access. */
  deliver(incoming: Incoming): Promise<unknown>;
}

/** Work that a feature's state asks for at a certain time. The time is stored, so a restart loses no work. */
export interface Timer {
  dueAt(record: ChatRecord): number | undefined;
  /** Must change the state so that the timer is no longer due. Runs again after a failure or a restart. */
  run(chat: ChatHandle, signal: AbortSignal): Promise<void>;
  /** Applies across all chats, and across all timers that share this object. */
  limit?: Pick<Options<never, never>, "concurrency" | "interval" | "intervalCap">;
}
