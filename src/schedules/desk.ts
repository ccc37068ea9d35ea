import type { Incoming, Thread } from "../adapters/adapter.ts";
import type { ChatRecord } from "../chat/record.ts";
import type { Follower } from "../forge/follow.ts";
import type { CheckoutOrder, TaskCheckout, TaskStart } from "./task-checkout.ts";

/** What starting tasks and scheduled runs may do, to their own chat and to others. */
export interface Desk extends Follower {
  /** Refuses, with how to allow it, where no thread can be made. */
  openThread(title: string): Promise<Thread>;
  read(chat: string): Promise<ChatRecord | undefined>;
  tasks: Tasks;
  isAllowed(owner: Pick<Incoming, "sender" | "isTrusted">): Promise<boolean>;
}

/** The steps of a task's start that may happen on another machine than its parent's. */
export interface Tasks {
  /** Gives nothing, and leaves nothing behind, if the order's gates pass already. After an abort it settles once its processes have ended. */
  checkOut(order: CheckoutOrder, signal: AbortSignal): Promise<TaskCheckout | undefined>;
  discard(checkout: TaskCheckout): Promise<void>;
  /** Sets the goal in the task's own chat. */
  begin(start: TaskStart): Promise<void>;
}

/** Work on another machine was called off, and that machine has not said that it has ended. */
export class StopUnconfirmed extends Error {}
