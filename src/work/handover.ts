import type { Outage } from "../goal/events.ts";
import type { Role } from "../goal/handover.ts";
import type { ModelError, ModelProblem } from "../model/model.ts";
import type { Job } from "./job.ts";

/** A shorter wait costs less than it would to bring another agent into the work. */
const SHORTEST_LIMIT_MS = 10 * 60_000;
/** After this many outages in a row, the goal waits for its usual agent. */
const STAND_IN_OUTAGES = 3;

/** What the fallback agent changes about a failure of the worker or the judge. Undefined if it changes nothing. */
export function outageWithFallback(job: Job, role: Role, { problem }: ModelError): Outage | undefined {
  const { fallback, standsInUntil } = job.casting[role];
  const retryAfterMs = problem.kind === "unavailable" ? problem.retryAfterMs : undefined;
  if (standsInUntil === undefined)
    return fallback && isUsageLimit(problem) ? { retryAfterMs, handover: { role, ...fallback } } : undefined;
  // Whatever is wrong with the stand-in, the usual agent will be back.
  const isBlip = problem.kind === "unavailable" && retryAfterMs === undefined && !problem.isUsedUp;
  if (isBlip && (job.chat.state().goal?.streaks.outage ?? 0) < STAND_IN_OUTAGES) return {};
  return { retryAfterMs: Math.max(0, Math.min(retryAfterMs ?? Infinity, standsInUntil - Date.now())) };
}

function isUsageLimit(problem: ModelProblem): boolean {
  if (problem.kind === "unavailable" && problem.retryAfterMs !== undefined)
    return problem.retryAfterMs >= SHORTEST_LIMIT_MS;
  return "isUsedUp" in problem && problem.isUsedUp === true;
}
