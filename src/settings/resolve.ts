import { homedir } from "node:os";
import { unescape as percentDecode } from "node:querystring";
import { TURN_BACKSTOP } from "../goal/terms.ts";
import { agentsOf } from "./agents.ts";
import { secretsInHeaders } from "./headers.ts";
import { modelsOf, type Need } from "./models.ts";
import { expandPath, type Place } from "./readers.ts";
import type { Settings } from "./settings.ts";
import { type Problem, readValues, type Values } from "./table.ts";

export const DEFAULT_AUTHOR = "Goalpost <goalpost@localhost>";

export function placeOf(environment: NodeJS.ProcessEnv, cwd: string): Place {
  return { cwd, home: environment.HOME || homedir() };
}

/** The data folder according to the environment alone. The settings file is looked for there. */
export function defaultDataDir(environment: NodeJS.ProcessEnv, cwd: string = process.cwd()): string {
  return expandPath(environment.GOALPOST_DATA_DIR?.trim() || "~/.goalpost", placeOf(environment, cwd));
}

/** Applies the defaults and the rules between settings. `settings` is valid only if `problems` is empty. */
export function resolveSettings(
  texts: Record<string, string>,
  cwd: string,
  lacksWorker = false,
): { settings: Settings; problems: Problem[]; warnings: string[] } {
  const { values, problems } = readValues(texts, placeOf(texts, cwd));
  const need: Need = (name, advice) => {
    // A mistyped address is already reported, and may well be for a server that needs no key.
    if (name === "OPENAI_API_KEY" && "OPENAI_BASE_URL" in values && !values.OPENAI_BASE_URL) return;
    if (!(name in values)) problems.push({ setting: name, text: `${name} is not set. ${advice}` });
  };
  const maxTurns = values.GOALPOST_MAX_TURNS ?? 20;
  const dataDir = defaultDataDir(texts, cwd);
  const { agents, ...remarks } = agentsOf(values, texts, dataDir);
  problems.push(...remarks.problems);
  if (values.GOALPOST_MACHINES)
    need("GOALPOST_STORE_URL", "Machines join through PostgreSQL or Redis. Set it, or turn GOALPOST_MACHINES off.");
  const lacksJudge = lacksWorker && !values.GOALPOST_MODEL && !values.GOALPOST_JUDGE_MODEL;
  const settings: Settings = {
    ...agents,
    ...modelsOf(
      lacksJudge ? { ...values, GOALPOST_JUDGE_MODEL: "off" } : values,
      need,
      lacksWorker ? { ...agents, agents: [] } : agents,
      texts.ANTHROPIC_BASE_URL,
    ),
    telegram: telegramOf(values, need),
    discord: discordOf(values),
    http: httpOf(values),
    contextWindow: values.GOALPOST_CONTEXT_WINDOW ?? 128_000,
    judgeSteps: values.GOALPOST_JUDGE_STEPS ?? 12,
    maxTurns: Math.min(maxTurns, TURN_BACKSTOP),
    git: {
      host: values.GOALPOST_GIT_HOST ?? "https://github.com",
      token: values.GOALPOST_GIT_TOKEN,
      author: values.GOALPOST_GIT_AUTHOR ?? DEFAULT_AUTHOR,
      pollMs: Math.round((values.GOALPOST_GIT_POLL_SECONDS ?? 120) * 1000),
    },
    timeZone: values.GOALPOST_TIME_ZONE ?? "UTC",
    quietHours: values.GOALPOST_QUIET_HOURS || undefined,
    concurrency: values.GOALPOST_CONCURRENCY ?? 8,
    dataDir,
    workspace: values.GOALPOST_WORKSPACE,
    storeUrl: storeUrlOf(values),
    standby: values.GOALPOST_STANDBY ?? false,
    hasMachines: values.GOALPOST_MACHINES ?? false,
    machineLeaseMs: (values.GOALPOST_MACHINE_LEASE_SECONDS ?? 30) * 1000,
    sandbox: {
      mode: values.GOALPOST_SANDBOX ?? "auto",
      writablePaths: values.GOALPOST_SANDBOX_WRITABLE ?? [],
      readablePaths: values.GOALPOST_SANDBOX_READABLE ?? [],
      sharedVariables: values.GOALPOST_SANDBOX_VARIABLES ?? [],
      network: values.GOALPOST_SANDBOX_NETWORK ?? true,
    },
    approvals: values.GOALPOST_APPROVALS ?? "risky",
    approvalTimeoutMs: Math.round((values.GOALPOST_APPROVAL_SECONDS ?? 900) * 1000),
    sendPacing: values.GOALPOST_SEND_PACING ?? true,
    logLevel: values.GOALPOST_LOG_LEVEL ?? "info",
    secrets: [
      ...secretsOf({ ...agents.installed[0]?.variables, ...values }),
      ...secretsInHeaders(values.OPENAI_CUSTOM_HEADERS),
      ...secretsInHeaders(values.ANTHROPIC_CUSTOM_HEADERS),
    ],
  };
  const lowered = `GOALPOST_MAX_TURNS is lowered to ${TURN_BACKSTOP}, the most that any goal gets.`;
  const inUtc = "GOALPOST_QUIET_HOURS are in UTC. For your own clock, set GOALPOST_TIME_ZONE, such as Europe/Berlin.";
  const warnings = [
    ...(maxTurns > TURN_BACKSTOP ? [lowered] : []),
    ...(settings.quietHours && !values.GOALPOST_TIME_ZONE ? [inUtc] : []),
    ...remarks.warnings,
  ];
  return { settings, problems, warnings };
}

function telegramOf(values: Values, need: Need): Settings["telegram"] {
  const { TELEGRAM_BOT_TOKEN: token, TELEGRAM_WEBHOOK_URL: url, TELEGRAM_WEBHOOK_SECRET: secret } = values;
  if (url) {
    need("TELEGRAM_BOT_TOKEN", "Set it, or remove TELEGRAM_WEBHOOK_URL.");
    need("TELEGRAM_WEBHOOK_SECRET", "A webhook needs one: set it to the output of `openssl rand -hex 24`.");
    need("PORT", "Set it to the port on which the webhook arrives, or remove TELEGRAM_WEBHOOK_URL.");
  }
  if (secret) need("TELEGRAM_WEBHOOK_URL", "Set it, or remove TELEGRAM_WEBHOOK_SECRET to use long polling.");
  if (!token) return undefined;
  return {
    token,
    allowedUsers: values.TELEGRAM_ALLOWED_USERS ?? [],
    apiRoot: values.TELEGRAM_API_ROOT,
    forwardWaitMs: values.TELEGRAM_FORWARD_WAIT_MS ?? 400,
    webhook: url && secret ? { url, secret } : undefined,
  };
}

function discordOf(values: Values): Settings["discord"] {
  if (!values.DISCORD_BOT_TOKEN) return undefined;
  return {
    token: values.DISCORD_BOT_TOKEN,
    allowedUsers: values.DISCORD_ALLOWED_USERS ?? [],
    allowedRoles: values.DISCORD_ALLOWED_ROLES ?? [],
    apiRoot: values.DISCORD_API_ROOT,
  };
}

function httpOf(values: Values): Settings["http"] {
  if (values.PORT === undefined) return undefined;
  return { port: values.PORT, host: values.GOALPOST_HTTP_HOST ?? "127.0.0.1", token: values.GOALPOST_HTTP_TOKEN };
}

/** TLS has its own setting because some hosting platforms write the store's address, and rewrite it at any time. */
function storeUrlOf({ GOALPOST_STORE_URL: url, GOALPOST_STORE_TLS: tls }: Values): string | undefined {
  if (!url || !tls) return url;
  const address = new URL(url.replace(/^redis:/i, "rediss:"));
  // With `uselibpqcompat`, the driver would not recognise `no-verify`.
  address.searchParams.delete("uselibpqcompat");
  address.searchParams.set("sslmode", tls === "verified" ? "verify-full" : "no-verify");
  return address.href;
}

function secretsOf(values: Record<string, unknown>): string[] {
  const secrets = Object.entries(values).flatMap(([name, value]) => {
    if (typeof value !== "string") return [];
    if (/_(TOKEN|KEY|SECRET)$/.test(name)) return [value];
    return /_(URL|ROOT)$/.test(name) ? passwordsIn(value) : [];
  });
  return [...new Set(secrets)].filter(Boolean);
}

export function passwordsIn(address: string): string[] {
  const { password = "", searchParams } = URL.parse(address) ?? {};
  return [password, percentDecode(password), ...(searchParams?.getAll("password") ?? [])].filter(Boolean);
}
