import type { AgentName, AgentSettings } from "../agent/acp/profiles.ts";
import type { Gate } from "../goal/terms.ts";
import type { ModelSettings } from "../model/model.ts";
import type { QuietHours } from "../util/quiet-hours.ts";
import type { SandboxSettings } from "../workspace/types.ts";

export interface TelegramSettings {
  forwardWaitMs?: number;
  token: string;
  allowedUsers: string[];
  apiRoot?: string;
  /** Replaces long polling. */
  webhook?: { url: string; secret: string };
}

export interface DiscordSettings {
  token: string;
  allowedUsers: string[];
  allowedRoles: string[];
  apiRoot?: string;
}

export interface HttpSettings {
  port: number;
  host: string;
  /** Without a token, only the health check and webhooks are served. */
  token?: string;
}

export interface GitSettings {
  /** An address without a trailing slash. */
  host: string;
  token?: string;
  /** As `Name <address>`. */
  author: string;
  pollMs: number;
}

/** Every setting, validated. Paths are absolute. */
export interface Settings {
  file?: string;
  /** The settings file's variables that are not settings, such as `PATH`. */
  fileVariables?: Record<string, string>;
  /** The values of `PATH` and the proxy variables to apply to this process. */
  variables?: Record<string, string>;
  telegram?: TelegramSettings;
  discord?: DiscordSettings;
  http?: HttpSettings;
  /** What /agent offers, with the default first. */
  agents: AgentName[];
  judgeAgent: AgentName;
  fallbackAgent?: AgentName;
  /** The settings of each worker or judge agent that is not built in. */
  installed: AgentSettings[];
  agentConcurrency: number;
  /** The model's name is empty when only installed agents are used. */
  model: ModelSettings;
  fallbackModel?: ModelSettings;
  /** What /model offers besides `model`. */
  otherModels: ModelSettings[];
  /** Absent when the judge is off, or is an installed agent. */
  judge?: ModelSettings;
  /** Absent when voice notes are off. */
  transcription?: ModelSettings;
  contextWindow: number;
  maxTurns: number;
  /** How many model calls the judge may spend on inspecting the project. */
  judgeSteps: number;
  /** From `goalpost run --setup`. Replaces the project's own set-up command. */
  setup?: Gate;
  git: GitSettings;
  timeZone: string;
  /** In `timeZone`. */
  quietHours?: QuietHours;
  concurrency: number;
  dataDir: string;
  workspace?: string;
  /** The store's address, with `GOALPOST_STORE_TLS` applied. */
  storeUrl?: string;
  /** Whether to wait for a store that another gateway is using. */
  standby: boolean;
  /** Whether other machines may join this gateway. */
  hasMachines: boolean;
  machineLeaseMs: number;
  sandbox: SandboxSettings;
  approvals: "risky" | "always" | "never";
  approvalTimeoutMs: number;
  sendPacing: boolean;
  logLevel: string;
  /** Every token, key and password, for masking. */
  secrets: string[];
}
