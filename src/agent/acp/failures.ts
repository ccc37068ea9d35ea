import { RequestError } from "@agentclientprotocol/sdk";
import { APIError } from "openai/error";
import { limitReached, problemOf } from "../../model/failure.ts";
import { ModelError } from "../../model/model.ts";
import { messageOf } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import type { Run } from "./run.ts";

const SIGN_IN_NEEDED = -32000;
export const LONGEST_MESSAGE = 400;
const DAY_MS = 86_400_000;
/** Matches `status 401`. */
const SIGNED_OUT =
  /(status|error|http|code)\W{1,3}401\b|^401 |unauthori[sz]ed|authenticat|not logged in|(invalid|incorrect|missing).{0,12}api.key/i;
/** Matches `hit your weekly limit`. */
const LIMITED =
  /(status|error|http|code)\W{1,3}429\b|^429 |rate.?limit|usage.?limit|too many requests|hit your .{0,20}limit/i;
/** Matches `503 Service Unavailable`. */
const OUTAGE =
  /(status|error|http|code)\W{1,3}5\d\d\b|\b50[234] [a-z]|unavailable|overloaded|server.?error|high demand|disconnected|timed out|connection (error|refused|reset)/i;
/** Matches `try again at 3:45 PM` or `try again at Jan 4th, 2027 3:45 PM`, which are in this machine's time. */
const LOCAL_TIME = /try again at (?:(\w{3} \d+)\w*(, \d{4}) )?(\d+:\d\d [AP]M)/;

/** Explains a failure that the agent reported. `resetsAt` is when the agent said that its usage limit ends. */
export function explainReport({ profile, settings }: Run, error: unknown, resetsAt?: number): ModelError {
  const { code, data } = error instanceof RequestError ? error : { code: 0, data: undefined };
  const detail = Object(data).message ?? Object(data).details;
  const message = [messageOf(error), typeof detail === "string" && detail].filter(Boolean).join(": ");
  const all = `${code} ${message} ${JSON.stringify(data) ?? ""}`;
  const said = oneLine(message, LONGEST_MESSAGE).replace(/\.$/, "");
  if (code === SIGN_IN_NEEDED || (SIGNED_OUT.test(all) && !LIMITED.test(all))) {
    const fix = `On the machine that runs Goalpost, run: goalpost login ${settings.name}`;
    return new ModelError(`${profile.title} is not signed in (${said}). ${fix}`, { kind: "signed_out" });
  }
  const status = LIMITED.test(all) ? 429 : OUTAGE.test(all) ? 500 : 400;
  const asProviders = new APIError(status, { message }, undefined, undefined);
  const problem = problemOf(asProviders);
  // The agent has retried by itself, so a rate limit that it reports is no brief one.
  const usedUp = (status === 429 || limitReached(asProviders)) && { isUsedUp: true };
  const isTemporary = problem.kind === "unavailable" || (status === 429 && limitReached(asProviders) !== "balance");
  if (!isTemporary) return new ModelError(`${profile.title} failed: ${said}.`, { kind: "fatal", ...usedUp });
  const until = status === 429 ? (resetsAt ?? localTimeIn(message)) : undefined;
  const stated = problem.kind === "unavailable" ? problem.retryAfterMs : undefined;
  const retryAfterMs = until && until > Date.now() ? until - Date.now() : stated;
  return new ModelError(`${profile.title}: ${said}.`, { kind: "unavailable", retryAfterMs, ...usedUp });
}

function localTimeIn(message: string): number | undefined {
  const [, day, year, time] = LOCAL_TIME.exec(message) ?? [];
  // The seconds are left out, so the limit may last to the end of that minute.
  const at = Date.parse(`${day ? day + year : new Date().toDateString()} ${time}`) + 60_000;
  return time ? (at < Date.now() && !day ? at + DAY_MS : at) : undefined;
}
