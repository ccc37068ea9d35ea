import type { Agent, History, TurnHost } from "../agent/agent.ts";
import type { Tool } from "../agent/tools/tool.ts";
import type { Request } from "../goal/events.ts";
import type { Claim } from "../goal/goal.ts";
import type { Handover, Role } from "../goal/handover.ts";
import type { ProjectChecks } from "../project/stored.ts";
import type { Settings } from "../settings/settings.ts";
import type { Mask } from "../util/secrets.ts";
import type { ChatPort } from "./chat-port.ts";
import type { GoalCheckpoints } from "./checkpoints/index.ts";
import type { ProjectDefaults } from "./defaults.ts";
import type { IncomingFiles } from "./files/incoming.ts";
import type { OutgoingFiles } from "./files/outgoing.ts";
import type { Folder } from "./folder.ts";
import type { ProjectNotes } from "./notes.ts";
import type { Results } from "./results.ts";

/** A chat's files. */
export interface Project {
  folder: Folder;
  checkpoints: GoalCheckpoints;
  incoming: IncomingFiles;
  outgoing: OutgoingFiles;
  defaults: ProjectDefaults;
  checks: ProjectChecks;
  notes: ProjectNotes;
}

/** What all chats work with. */
export interface Resources {
  settings: Settings;
  worker: Agent;
  /** Absent when the judge is off. */
  judge?: Agent;
  /** The user's own tools, from MCP servers. */
  extraTools: readonly Tool[];
  mask: Mask;
}

/** Either the fallback agent could take a role over, or it has that role until the given time, or neither. */
export interface Casting {
  fallback?: Pick<Handover, "from" | "to">;
  standsInUntil?: number;
}

/** One order being carried out, and the resources for it. */
export interface Job extends Project, Resources, Pick<TurnHost, "window" | "emit" | "approve" | "mayContinue"> {
  chat: ChatPort;
  signal: AbortSignal;
  isSandboxed: boolean;
  casting: Record<Role, Casting>;
  results(): Promise<Results>;
  /** Whether a message or a command has made this job's result useless, so that the job should end early. */
  isOvertaken(): boolean;
  /** Resolves once nothing more can join the message of a turn that has started early. Undefined for other turns. */
  untilWhole(): Promise<void> | undefined;
  /** Whether to wait for a provider that is down and names no time to retry. */
  waitsForProvider(): boolean;
  history(): Promise<History>;
  show(activity: string): void;
  /** Says whether the job is waiting for a command, so that its slot can be lent to a user. */
  setInCommand(isInCommand: boolean): void;
  /** Waits without holding a slot. */
  idle(wait: Promise<void>): Promise<void>;
  /** Stores the agent's claim about the goal. The claim takes effect when the turn ends. */
  claim(claim: Claim): Promise<void>;
  /** Applies what the agent asks for on the user's behalf. */
  request(request: Request): Promise<void>;
}

/** Ends a job early and without a result, because a message or new terms come first. */
export class Overtaken extends Error {}
