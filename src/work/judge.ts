import { summariseChanges } from "../goal/changes.ts";
import { type Outage, stampOf } from "../goal/events.ts";
import { type Goal, usedUpBudget } from "../goal/goal.ts";
import { inFocus } from "../goal/plan.ts";
import { describeViolation } from "../goal/protect.ts";
import { ModelError } from "../model/model.ts";
import { decide, isDone } from "../proof/judge/index.ts";
import type { Judging } from "../proof/judge/judging.ts";
import { literal } from "../util/markdown.ts";
import { outageWithFallback } from "./handover.ts";
import { type Job, Overtaken } from "./job.ts";
import type { Result } from "./order.ts";
import { claimOf, hostOf } from "./proof/claim.ts";
import { prove, testedBy, withSequel } from "./proof/index.ts";

export async function judge(job: Job, goal: Goal): Promise<Result> {
  const { checkpoints, folder, signal } = job;
  job.show("judging");
  const compared = await (await job.results()).compare(signal, await checkpoints.lastChecked());
  const claim = compared && (await claimOf(job, goal, compared));
  const changes = compared && summariseChanges(compared.changes, goal.contract);
  const { answer, proof, checks, remarks, tokens, calls } = await decide({
    ...{ host: await hostOf(job), judging: judgingOf(job, goal), claim },
    work: { ...inFocus(goal), changes, notes: await job.notes.read() },
    prove: (passing) => prove(job, goal, compared, claim && { ...claim, checks: passing }),
  });
  const outage = answer instanceof ModelError && outageOf(job, answer);
  if (outage) return { kind: "reported", report: { type: "provider_down", goalId: goal.id, ...outage } };
  if (answer instanceof ModelError && answer.problem.kind === "signed_out")
    return { kind: "reported", report: { type: "failed", goalId: goal.id, reason: answer.message, blocks: true } };
  // More turns of the worker would only bring the judge the same goal to refuse.
  if (answer instanceof ModelError && answer.problem.kind === "filtered")
    return {
      kind: "reported",
      report: { type: "failed", goalId: goal.id, reason: `the judge gave no verdict: ${answer.message}` },
    };
  // The judge can take minutes, in which a background process or the user may write.
  const looksAgain = isDone(answer) && goal.contract.protect.length > 0;
  const since = looksAgain ? await checkpoints.protection.compareAgain(signal) : undefined;
  if (looksAgain && (await checkpoints.protection.pauseForUser(since))) return { kind: "nothing" };
  const violations = since?.violated.map(describeViolation) ?? [];
  const liveProcesses = (await folder.runningProcesses()).map(({ pid }) => pid);
  const given = answer instanceof Error ? { error: answer.message } : answer;
  const objection = proof?.objection;
  const verdict = answer instanceof Error || violations.length > 0 || objection ? undefined : answer;
  const found = proof && (await testedBy(job, goal, compared, proof, remarks));
  const stands = verdict && isDone(verdict) && checks.failing.length === 0;
  const tested = found && stands ? await withSequel(job, goal, compared, found) : found;
  const failedRuns = [...(objection?.gate ? [objection.gate] : []), ...checks.failing];
  return {
    kind: "reported",
    report: { type: "judged", ...stampOf(goal), answer: given, liveProcesses, violations, tested, checks },
    findings: {
      verdict,
      tokens,
      ...(violations.length > 0 && { violations }),
      ...(failedRuns.length > 0 && { gates: [...goal.gateResults, ...failedRuns] }),
      ...(tested?.proof.warnings.length && { warnings: tested.proof.warnings }),
      ...(calls.length > 0 && { judgeCalls: calls }),
    },
  };
}

/** A failure without a stated end counts as a missing verdict instead. */
function outageOf(job: Job, error: ModelError): (Outage & { message: string }) | undefined {
  const { problem, message } = error;
  const retryAfterMs = problem.kind === "unavailable" ? problem.retryAfterMs : undefined;
  const outage = outageWithFallback(job, "judge", error) ?? (retryAfterMs ? { retryAfterMs } : undefined);
  return outage && { ...outage, message };
}

function judgingOf(job: Job, goal: Goal): Judging {
  const { chat, settings } = job;
  return {
    agent: job.judge ?? job.worker,
    steps: settings.judgeSteps,
    retryDelayMs: settings.model.retryDelayMs,
    window: job.window,
    idle: job.idle,
    spend: (usage) => chat.spend(usage, goal.id),
    goal: {
      traces: (limit) => chat.traces(limit),
      requireWanted() {
        if (job.isOvertaken()) throw new Overtaken();
      },
      mayContinue: () => !job.isOvertaken() && !usedUpBudget(chat.state().goal ?? goal, Date.now()),
      guard: (work) => job.checkpoints.guardingGit(work),
      setInCommand: job.setInCommand,
      warn: (text) => chat.tell(`⚠ ${literal(text)}`),
    },
  };
}
