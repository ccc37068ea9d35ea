import type { Edit } from "../chat/edit.ts";
import type { ChatRecord } from "../chat/record.ts";
import type { Site } from "../forge/site.ts";
import type { Approval } from "../goal/goal.ts";
import type { Draft } from "../goal/verdict.ts";
import type { Usage } from "../model/model.ts";
import type { Desk } from "../schedules/desk.ts";
import type { ChatPort } from "../work/chat-port.ts";
import type { Project } from "../work/job.ts";

/** All that a command can see of its chat, and do to it. It edits the record only through its outcome. */
export interface Controls extends Project, Pick<ChatPort, "tell" | "traces"> {
  readonly id: string;
  readonly record: Readonly<ChatRecord>;
  /** What runs now, in a few words. */
  readonly activity: string | undefined;
  readonly isWorking: boolean;
  /** For repositories, tasks and schedules. */
  desk: Site & Pick<Desk, "read">;
  setup(): Setup;
  /** Resolves when the job in flight has ended. */
  endJob(): Promise<void>;
  /** Ends the job, the background processes and every command but this one. */
  endEverything(commandId: string): Promise<void>;
  /** The slow commands with these names that came before this one, each as a promise of its end. */
  runningBefore(commandId: string, names: readonly string[]): Promise<void>[];
  approvals: {
    /** A command is waiting for an answer now. */
    readonly isWaiting: boolean;
    /** Refuses if nothing is waiting, or if `id` names another request. */
    find(id: string | undefined): Approval;
    answer(edit: Edit, id: string, answer: "once" | "goal" | "no"): void;
  };
  /** Resolves when the outbox has nothing more to send. */
  delivered(): Promise<void>;
  /** The gateway and its machines, or nothing where machines are off. */
  machines(): Promise<MachineState[] | undefined>;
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

export interface MachineState {
  name: string;
  /** Absent while it does not answer. */
  load?: { busy: number; waiting: number; slots: number; goals: number };
  /** Its lease is over or it has left, so nothing runs there and its chats may be moved. */
  isGone: boolean;
}

/** How this Goalpost is set up. */
export interface Setup {
  maxTurns: number;
  dataDir: string;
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
