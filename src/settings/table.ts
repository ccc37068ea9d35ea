import { AGENT_NAMES } from "../agent/acp/profiles.ts";
import { headers } from "./headers.ts";
import {
  choice,
  folder,
  gitHost,
  list,
  matching,
  type Place,
  paths,
  prices,
  quietHours,
  type Reader,
  seconds,
  storeAddress,
  timeZone,
  toggle,
  token,
  webAddress,
  whole,
} from "./readers.ts";

const userIds = list(/^\d+$/, "numeric user ids (the bot's /whoami shows yours)");
const modelName = matching(/^.+$/, "a model's name on one line");
const baseUrl = webAddress("https://api.openai.com/v1");

/** Every setting. A new setting also goes into `.env.example` and `docs/reference/configuration.md`. */
const TABLE = {
  TELEGRAM_BOT_TOKEN: token,
  TELEGRAM_ALLOWED_USERS: userIds,
  TELEGRAM_FORWARD_WAIT_MS: whole(0, 5000),
  TELEGRAM_API_ROOT: webAddress("https://api.telegram.org"),
  TELEGRAM_WEBHOOK_URL: webAddress("https://bot.example.com/telegram"),
  TELEGRAM_WEBHOOK_SECRET: matching(/^[\w-]{1,256}$/, "up to 256 letters, digits, _ and -"),
  DISCORD_BOT_TOKEN: token,
  DISCORD_ALLOWED_USERS: userIds,
  DISCORD_ALLOWED_ROLES: list(/^\d+$/, "numeric role ids"),
  DISCORD_API_ROOT: webAddress("https://discord.com/api, ending in /api", "/api"),
  OPENAI_API_KEY: token,
  OPENAI_BASE_URL: baseUrl,
  OPENAI_CUSTOM_HEADERS: headers,
  ANTHROPIC_API_KEY: token,
  ANTHROPIC_WORKSPACE_ID: matching(/^[\w-]+$/, "a workspace's id, such as wrkspc_01AbC"),
  ANTHROPIC_CUSTOM_HEADERS: headers,
  GOALPOST_MODEL: modelName,
  GOALPOST_MODEL_API: choice("auto", "responses", "chat", "messages"),
  GOALPOST_MODELS: list(/^\S+$/, "names of models"),
  GOALPOST_REASONING_EFFORT: choice("none", "minimal", "low", "medium", "high", "xhigh", "max"),
  GOALPOST_MAX_OUTPUT_TOKENS: whole(16),
  GOALPOST_PRICES: prices,
  GOALPOST_JUDGE_MODEL: modelName,
  GOALPOST_JUDGE_BASE_URL: baseUrl,
  GOALPOST_JUDGE_API_KEY: token,
  GOALPOST_JUDGE_PRICES: prices,
  GOALPOST_JUDGE_STEPS: whole(0, 60),
  GOALPOST_FALLBACK_MODEL: modelName,
  GOALPOST_FALLBACK_BASE_URL: baseUrl,
  GOALPOST_FALLBACK_API_KEY: token,
  GOALPOST_FALLBACK_PRICES: prices,
  GOALPOST_TRANSCRIPTION_MODEL: modelName,
  GOALPOST_TRANSCRIPTION_BASE_URL: baseUrl,
  GOALPOST_TRANSCRIPTION_API_KEY: token,
  GOALPOST_AGENT: choice(...AGENT_NAMES),
  GOALPOST_AGENTS: list(new RegExp(`^(${AGENT_NAMES.join("|")})$`, "i"), `some of ${AGENT_NAMES.join(", ")}`),
  GOALPOST_JUDGE_AGENT: choice(...AGENT_NAMES),
  GOALPOST_FALLBACK_AGENT: choice(...AGENT_NAMES),
  GOALPOST_AGENT_COMMAND: matching(/^.+$/, "a command on one line"),
  GOALPOST_AGENT_VARIABLES: list(
    /^(?!GOALPOST_|TELEGRAM_|DISCORD_)[a-z_]\w*$/i,
    "names of variables other than Goalpost's own",
  ),
  GOALPOST_AGENT_CONCURRENCY: whole(1),
  GOALPOST_AGENT_SILENCE_SECONDS: seconds,
  GOALPOST_CONTEXT_WINDOW: whole(1_000),
  GOALPOST_STREAM_IDLE_SECONDS: seconds,
  GOALPOST_RETRY_DELAY_MS: whole(0, 60_000),
  GOALPOST_MAX_TURNS: whole(1),
  GOALPOST_CONCURRENCY: whole(1),
  GOALPOST_GIT_TOKEN: token,
  GOALPOST_GIT_HOST: gitHost,
  GOALPOST_GIT_AUTHOR: matching(
    /^[^<>\n]*[^<>\s]\s*<[^<>\s]+@[^<>\s]+>$/,
    "a name and an address, such as Ada Lovelace <ada@example.com>",
  ),
  GOALPOST_GIT_POLL_SECONDS: seconds,
  GOALPOST_TIME_ZONE: timeZone,
  GOALPOST_QUIET_HOURS: quietHours,
  GOALPOST_DATA_DIR: folder,
  GOALPOST_WORKSPACE: folder,
  GOALPOST_STORE_URL: storeAddress,
  GOALPOST_STORE_TLS: choice("verified", "unverified"),
  GOALPOST_STANDBY: toggle,
  GOALPOST_MACHINES: toggle,
  GOALPOST_MACHINE_LEASE_SECONDS: whole(3, 600),
  GOALPOST_SANDBOX: choice("auto", "bubblewrap", "landlock", "seatbelt", "off"),
  GOALPOST_SANDBOX_WRITABLE: paths,
  GOALPOST_SANDBOX_READABLE: paths,
  GOALPOST_SANDBOX_VARIABLES: list(/^[a-z_]\w*$/i, "names of environment variables"),
  GOALPOST_SANDBOX_NETWORK: toggle,
  GOALPOST_APPROVALS: choice("risky", "always", "never"),
  GOALPOST_APPROVAL_SECONDS: seconds,
  PORT: whole(0, 65_535),
  GOALPOST_HTTP_HOST: matching(/^([\w.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*)$/i, "a host without a port, such as 0.0.0.0"),
  GOALPOST_HTTP_TOKEN: matching(/^[!-~]{8,}$/, "at least 8 characters, without spaces or accents"),
  GOALPOST_SEND_PACING: toggle,
  GOALPOST_LOG_LEVEL: choice("debug", "info", "warn", "error", "silent"),
} satisfies Record<string, Reader<unknown>>;

export const SETTING_NAMES: string[] = Object.keys(TABLE);

export type SettingName = keyof typeof TABLE;

/** The settings that are set and valid. */
export type Values = { [Name in SettingName]?: ReturnType<(typeof TABLE)[Name]["read"]> };

/** A problem never quotes the value: a secret pasted on the wrong line must not reach a log. */
export type Problem = { setting: string; text: string };

export function readValues(texts: Record<string, string>, place: Place): { values: Values; problems: Problem[] } {
  const values: Record<string, unknown> = {};
  const problems: Problem[] = [];
  for (const [name, reader] of Object.entries(TABLE)) {
    const text = texts[name]?.trim();
    if (!text) continue;
    values[name] = reader.read(text, place);
    if (values[name] === undefined) problems.push({ setting: name, text: `${name} must be ${reader.expected}.` });
  }
  return { values, problems };
}
