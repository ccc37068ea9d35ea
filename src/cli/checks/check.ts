import { once } from "node:events";
import type { Settings } from "../../settings/settings.ts";
import { messageOf } from "../../util/errors.ts";
import { createLog } from "../../util/log.ts";
import { createMask } from "../../util/secrets.ts";

/** Long enough for a local server to load its model. */
const LIMIT_MS = 60_000;

export const quietLog = createLog("silent", String);

export interface Finding {
  /** With `unset` there was nothing to check. */
  level: "ok" | "unset" | "warning" | "failed";
  detail: string;
  /** The provider refused the key, so nothing else needs to be asked again. */
  isKeyRefused?: boolean;
  /** The names that the provider lists. */
  models?: string[];
  /** The git token's account, as `Name <address>`. */
  author?: string;
}

export const NOT_SET: Finding = { level: "unset", detail: "Not set." };

export interface Check {
  name: string;
  /** What to look at when there is no answer in time. */
  suspects: string;
  limitMs?: number;
  /** A text means that all is well. What it throws names the setting and the fix. */
  run(settings: Settings, signal: AbortSignal): Promise<string | Finding>;
}

/** Never rejects, ends within the limit, and gives no secret away. */
export async function examine(check: Check, settings: Settings): Promise<Finding> {
  const { limitMs = LIMIT_MS } = check;
  const controller = new AbortController();
  const { signal } = controller;
  const late = new Error(`No answer within ${limitMs / 1000} s. Check ${check.suspects}.`);
  const timer = setTimeout(() => controller.abort(late), limitMs);
  const found = await Promise.race([
    once(signal, "abort").then(() => Promise.reject(late)),
    check.run(settings, signal),
  ])
    .catch((error): Finding => ({ level: "failed", detail: messageOf(error) }))
    .finally(() => clearTimeout(timer));
  const finding: Finding = typeof found === "string" ? { level: "ok", detail: found } : found;
  return { ...finding, detail: createMask(settings.secrets)(finding.detail) };
}
