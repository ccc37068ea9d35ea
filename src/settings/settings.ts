import type { AgentName, AgentSettings } from "../agent/acp/profiles.ts";
import type { Gate } from "../goal/terms.ts";
import type { ModelSettings } from "../model/model.ts";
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
  /** Without it, only the health check and webhooks are served. */
  token?: string;
}

export interface GitSettings {
  /** An address without a closing slash. */
  host: string;
  token?: string;
  /** As `Name <address>`. */
  author: string;
  pollMs: number;
}

/** Every setting, validated. Paths are absolute. */
export interface Settings {
  /** The settings file that was read, if any. */
  file?: string;
  /** The variables of that file that are no settings, such as `PATH`. */
  fileVariables?: Record<string, string>;
  /** `PATH` and the proxy variables, as they are to be in force. */
  variables?: Record<string, string>;
  telegram?: TelegramSettings;
  discord?: DiscordSettings;
  http?: HttpSettings;
  /** What /agent offers, with the default first. */
  agents: AgentName[];
  judgeAgent: AgentName;
  /** Those among them that are not built in. */
  installed: AgentSettings[];
  agentConcurrency: number;
  /** Its name is empty when only installed agents are used. */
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
  /** How many model calls the judge may spend on looking. */
  judgeSteps: number;
  /** From `goalpost run --setup`. It takes the place of the project's own. */
  setup?: Gate;
  git: GitSettings;
  timeZone: string;
  concurrency: number;
  dataDir: string;
  workspace?: string;
  /** With `GOALPOST_STORE_TLS` written into it. */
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
