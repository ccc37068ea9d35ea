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
  const { streaks, handovers } = job.chat.state().goal ?? {};
  const isBlip = problem.kind === "unavailable" && retryAfterMs === undefined && !problem.isUsedUp;
  if (isBlip && (streaks?.outage ?? 0) < STAND_IN_OUTAGES) return {};
  const needsUser = problem.kind !== "unavailable";
  // With a broken stand-in, it is worth waiting only for an agent that has said when it is back.
  if (needsUser && handovers?.[role]?.isGuess) return undefined;
  return { retryAfterMs: Math.max(0, Math.min(retryAfterMs ?? Infinity, standsInUntil - Date.now())), needsUser };
}

function isUsageLimit(problem: ModelProblem): boolean {
  if (problem.kind === "unavailable" && problem.retryAfterMs !== undefined)
    return problem.retryAfterMs >= SHORTEST_LIMIT_MS;
  return "isUsedUp" in problem && problem.isUsedUp === true;
}
