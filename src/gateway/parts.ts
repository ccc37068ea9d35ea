import type { EventEmitter } from "node:events";
import type PQueue from "p-queue";
import type { Adapter, Incoming } from "../adapters/adapter.ts";
import type { Agent } from "../agent/agent.ts";
import type { Chat } from "../chat/chat.ts";
import type { Fleet, Services } from "../chat/handle.ts";
import type { Feature, Timer } from "../features/feature.ts";
import type { Store } from "../store/store.ts";
import type { Log } from "../util/log.ts";
import type { ChatPort } from "../work/chat-port.ts";
import type { Project, Resources } from "../work/job.ts";
import type { FolderLocks } from "../workspace/folder-locks.ts";
import type { Workspaces } from "../workspace/index.ts";
import type { Secrets } from "../workspace/secrets/index.ts";
import type { Activity } from "./activity.ts";
import type { Alarms } from "./alarms.ts";
import type { Lists } from "./lists.ts";
import type { Slot, Slots } from "./slot.ts";

/** How long jobs wait for a platform that cannot be reached before they carry on without its backlog. */
export const CATCH_UP_MS = 30_000;

/** What the command line hands to the gateway. */
export interface Parts extends Omit<Resources, "worker"> {
  /** The built-in agent on each model that a chat may use, by name. */
  models: ReadonlyMap<string, Agent>;
  /** The installed agents that a chat may use, by name. */
  installed: ReadonlyMap<string, Agent>;
  /** Stands in for a worker or a judge that has reached a usage limit. */
  fallback?: { name: string; worker: Agent; judge: Agent };
  store: Store;
  log: Log;
  workspaces: Workspaces;
  secrets: Secrets;
  /** What is wrong with the MCP servers, each with its fix. */
  toolNotices?(): string[];
  /** `server` owns the store's shared lists. In `unattended`, nobody can answer a request for approval. */
  mode: "server" | "terminal" | "unattended";
  /** Absent unless chats may run on other machines. */
  fleet?: Fleet;
}

/** What the parts of one chat in memory share. */
export interface ChatParts {
  chat: Chat;
  adapter: Adapter;
  activity: Activity;
  slot: Slot;
  port: ChatPort;
  project: Project;
}

/** What all chats share. */
export interface Shared extends Parts, Services {
  features: readonly Feature[];
  timerQueues: Map<Timer["limit"], PQueue>;
  slots: Slots;
  locks: FolderLocks;
  /** Absent outside the server, since only one process may write the lists. */
  lists?: Lists;
  alarms: Alarms;
  /** The threads that Goalpost has opened, in which the bot needs no mention. */
  ownThreads: Set<string>;
  admits(platform: string, sender: Incoming["sender"]): Promise<boolean>;
  events: EventEmitter<{ event: [chat: string, event: { type: string }] }>;
  counters: Record<"received" | "delivered" | "deliveryFailures" | "turns" | "modelCalls" | "tokens", number>;
}
