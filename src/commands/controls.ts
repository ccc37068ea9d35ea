import type { ChatHandle } from "../chat/handle.ts";
import type { ChatRecord } from "../chat/record.ts";
import type { Draft } from "../goal/verdict.ts";
import type { Usage } from "../model/model.ts";
import type { ChatPort } from "../work/chat-port.ts";

/** A chat's handle, with what only commands need. A command edits the record through its outcome, and not `update`. */
export interface Controls extends ChatHandle, Pick<ChatPort, "tell" | "traces"> {
  /** What runs now, in a few words. */
  readonly activity: string | undefined;
  readonly isWorking: boolean;
  setup(): Setup;
  /** Resolves when the job in flight has ended. */
  endJob(): Promise<void>;
  /** Ends the job, the background processes and every command but this one. */
  endEverything(commandId: string): Promise<void>;
  /** The slow commands with these names that came before this one, each as a promise of its end. */
  runningBefore(commandId: string, names: readonly string[]): Promise<void>[];
  /** Resolves when the outbox has nothing more to send. */
  delivered(): Promise<void>;
  forgetConversation(): Promise<void>;
  /** The chats in which this sender has started a goal. */
  chatsOf(sender: string): AsyncIterable<[id: string, record: ChatRecord]>;
  /** Adds what each model call cost to `usages`, whether or not it succeeds. */
  draft(objective: string, usages: Usage[], signal: AbortSignal): Promise<Draft>;
}

/** Something that a chat can pick to do its work. */
export interface Choice {
  name: string;
  reportsCost: boolean;
}

/** How this Goalpost is set up. */
export interface Setup {
  /** Whether it keeps running when nobody is there. */
  isServer: boolean;
  /** A sentence on how commands are confined. */
  sandbox: string;
  hasJudge: boolean;
  /** Why a limit in dollars cannot be kept, with the fix. */
  withoutCost?: string;
  /** The default comes first in each. */
  models: Choice[];
  agents: Choice[];
  /** Whether long text is better sent as a file. */
  takesFiles: boolean;
  mcp: { tools: string[]; notices: readonly string[] };
}
