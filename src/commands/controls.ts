import type { ChatHandle } from "../chat/handle.ts";
import type { Draft } from "../goal/verdict.ts";
import type { Usage } from "../model/model.ts";
import type { Judging } from "../proof/review.ts";
import type { ChatPort } from "../work/chat-port.ts";

/** A chat's handle, with what only commands need. A command edits the record through its outcome, and not `update`. */
export interface Controls extends ChatHandle, Pick<ChatPort, "tell" | "traces"> {
  /** What runs now, in a few words. */
  readonly activity: string | undefined;
  readonly isWorking: boolean;
  setup(): Setup;
  /** Resolves when the job in flight has ended. */
  endJob(): Promise<void>;
  /** Ends the job, the background processes and every command except `commandId`. True if a command was cancelled. */
  endEverything(commandId: string): Promise<boolean>;
  /** A promise for the end of each running command that has one of these names and came before `commandId`. */
  runningBefore(commandId: string, names: readonly string[]): Promise<void>[];
  /** Resolves when the outbox is idle. */
  delivered(): Promise<void>;
  forgetConversation(): Promise<void>;
  /** Adds each model call's usage to `usages`, even if the draft fails. */
  draft(objective: string, usages: Usage[], signal: AbortSignal): Promise<Draft>;
  /** The judge, whose tokens count for the chat and for no goal. Absent when it is off. */
  judge?: Pick<Judging, "agent" | "spend">;
}

/** A model or an agent that a chat can pick. */
export interface Choice {
  name: string;
  reportsCost: boolean;
}

/** How this Goalpost is set up. */
export interface Setup {
  /** Whether Goalpost runs as a server, and so keeps running unattended. */
  isServer: boolean;
  hasJudge: boolean;
  /** Why a limit in dollars cannot be kept, with the fix. */
  withoutCost?: string;
  /** The default comes first in both lists. */
  models: Choice[];
  agents: Choice[];
  /** Whether long text is better sent as a file. */
  takesFiles: boolean;
  mcp: { tools: string[]; notices: readonly string[] };
}
