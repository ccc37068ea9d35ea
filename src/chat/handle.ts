import { z } from "zod";
import type { Incoming, Thread } from "../adapters/adapter.ts";
import type { Trace } from "../goal/trace.ts";
import type { Settings } from "../settings/settings.ts";
import type { Ids } from "../store/id-set.ts";
import type { Store } from "../store/store.ts";
import type { TaskStarter } from "../tasks/starter.ts";
import type { Mask } from "../util/secrets.ts";
import type { Asking, Question } from "../work/ask.ts";
import type { Project } from "../work/job.ts";
import type { Results } from "../work/results.ts";
import type { Workspaces } from "../workspace/index.ts";
import type { Secrets } from "../workspace/secrets/index.ts";
import type { Edit } from "./edit.ts";
import type { ArchivedGoal } from "./logs.ts";
import type { ChatRecord } from "./record.ts";

/** A chat, as commands and features see it. */
export interface ChatHandle extends Services, Project {
  readonly id: string;
  readonly record: Readonly<ChatRecord>;
  /** The current goal, or an earlier one that is still kept. */
  findGoal(id: string): Promise<ArchivedGoal | undefined>;
  /** The chats in which this sender has started a goal. */
  chatsOf(sender: string): AsyncIterable<[id: string, record: ChatRecord]>;
  results(): Promise<Results>;
  /** The goal's turns among the chat's last `limit`, oldest first. */
  traces(limit: number): Promise<Trace[]>;
  usersMessages(): Promise<string[]>;
  /** One answer from the chat's agent, at the goal's expense. Resolves to "" if the agent fails or takes too long. */
  ask(question: Question, goalId: string, asking: Omit<Asking, "onUsage">): Promise<string>;
  update(make: (edit: Edit) => void): Promise<void>;
  /** Keeps commands and jobs out of the folder until `work` is over. */
  exclusively(work: () => Promise<void>): Promise<void>;
  /** Opens a thread beside this chat. Where the platform cannot, the refusal says how to allow threads. */
  openThread(title: string): Promise<Thread>;
  /** Whether this user may still use the bot. */
  isAllowed(user: Pick<Incoming, "sender" | "isTrusted">): Promise<boolean>;
}

/** The part of a handle that is the same for every chat on this machine. */
export interface Services {
  settings: Settings;
  /** For what belongs to no one chat. */
  store: Store;
  workspaces: Workspaces;
  /** For text that leaves Goalpost. */
  mask: Mask;
  secrets: Secrets;
  /** This machine's name. */
  machine: string;
  /** Absent unless chats may run on other machines. */
  fleet?: Fleet;
  /** Another chat's record, as it is stored. */
  read(chat: string): Promise<ChatRecord | undefined>;
  /** The /project terms of any folder, by default on this machine. */
  defaultsOf(folder: { path: string }, machine?: string): Project["defaults"];
  /** Makes the first edit in a thread that Goalpost has opened. From then on, the bot needs no mention there. */
  adoptThread(chat: string, make: (edit: Edit) => void): Promise<void>;
}

/** The other machines, as the gateway or a machine sees them. `machines/` implements both sides. */
export interface Fleet {
  /** This machine's name. */
  readonly name: string;
  /** A list that every machine adds to. */
  sharedList(name: string, buckets?: number): Ids;
  /** Asks each machine for its load. The gateway comes first. */
  machines(): Promise<MachineState[]>;
  /** Tells the machine that the chat's record now names. */
  announceMove(chat: string): void;
  tasks(): TaskStarter;
}

export const machineStateSchema = z.object({
  name: z.string(),
  /** Absent while the machine does not answer. */
  load: z.object({ busy: z.number(), waiting: z.number(), slots: z.number(), goals: z.number() }).optional(),
  /** The machine has left or its lease is over, so it runs no job and its chats may be moved. */
  isGone: z.boolean(),
});
export type MachineState = z.infer<typeof machineStateSchema>;
