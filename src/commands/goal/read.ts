import { NEW_GOAL_BUTTON } from "../../chat/buttons.ts";
import type { Listener } from "../../chat/edit.ts";
import { formatDuration, formatTokens } from "../../goal/amounts.ts";
import { hasFailed, NO_GOAL } from "../../goal/goal.ts";
import type { Trace } from "../../goal/trace.ts";
import { describeContract } from "../../goal/views/contract.ts";
import { describeExit, someOf, title } from "../../goal/views/phrases.ts";
import { describeStatus } from "../../goal/views/status.ts";
import { code, literal } from "../../util/markdown.ts";
import { count, oneLine } from "../../util/text.ts";
import { type CommandContext, type Outcome, requireGoal } from "../command.ts";

const LISTED_TURNS = 30;
const ENDINGS: Record<string, string> = {
  ended_by_tool: "asked or waited",
  yielded: "cut short",
  step_limit: "ran out of steps",
  looping: "kept repeating itself",
  provider_failed: "the model failed",
};

export async function status({ chat, signal, runsLong }: CommandContext): Promise<Outcome> {
  const { goal, nextGoals } = chat.record;
  if (!goal) return (edit) => edit.post(literal(NO_GOAL), { buttons: [NEW_GOAL_BUTTON] });
  const processes = await chat.folder.runningProcesses();
  if (goal.proof?.snapshot) runsLong();
  const changed =
    goal.proof?.folder === chat.folder.path ? await chat.checkpoints.changedSince(goal.proof.snapshot, signal) : [];
  const activity = chat.activity ?? (goal.status === "active" ? "about to take its next step" : undefined);
  const lines = (features: readonly Listener[]): string[] => [
    ...describeStatus(goal, activity, Date.now()),
    ...(changed.length > 0 ? [`⚠ The receipt is out of date. Changed since: ${someOf(changed)}`] : []),
    ...features.flatMap((feature) => feature.describe?.(goal, chat.record) ?? []),
    ...processes.map(({ pid, command }) => `Process ${pid}: ${code(oneLine(command, 80))}`),
    ...(nextGoals.length > 0 ? [`Queued: ${count(nextGoals.length, "goal")}`] : []),
  ];
  return (edit) => edit.post(lines(edit.features).join("\n"));
}

export function show({ chat }: CommandContext): Outcome {
  const notes = [
    chat.workspaces.confinement.detail,
    chat.checkpoints.problem,
    chat.setup().hasJudge ? undefined : "The judge is off: the agent's word and the gates decide.",
  ];
  return [...describeContract(requireGoal(chat)), ...notes.flatMap((note) => (note ? [literal(note)] : []))].join("\n");
}

export async function log({ chat }: CommandContext): Promise<Outcome> {
  const { goal, pastGoals } = chat.record;
  if (!goal && pastGoals.length === 0) requireGoal(chat);
  const traces = await chat.traces(LISTED_TURNS);
  const turns = traces.map((trace, index) => describeTurn(trace, traces.slice(index + 1)));
  const earlier = (features: readonly Listener[]): string[] =>
    pastGoals.map(({ id, objective, status, turns, tokens }, index) => {
      const line = `· ${literal(objective)} — ${status}, ${count(turns, "turn")}, ${formatTokens(tokens)} tokens (earlier ${index + 1})`;
      return [line, ...features.flatMap((feature) => feature.describe?.({ id }, chat.record)[0] ?? [])].join(". ");
    });
  const lines = (features: readonly Listener[]): string[] => [
    ...(goal ? [`Goal: ${title(goal)} — ${goal.status}`, turns.join("\n") || "No turn has ended yet.", ""] : []),
    ...(pastGoals.length > 0 ? ["Earlier goals:", ...earlier(features), ""] : []),
    `This chat has used ${formatTokens(chat.record.lifetimeTokens)} tokens in all.`,
  ];
  return (edit) => edit.post(lines(edit.features).join("\n"));
}

/** A turn that was stopped or that the model failed does not count, so the next turn takes its number. */
function describeTurn(trace: Trace, later: readonly Trace[]): string {
  const { kind, turn, ending, violations, gates, verdict, judgeCalls, tokens, timeMs } = trace;
  const numbered = later.some((other) => other.turn === turn) ? "Unfinished turn" : `Turn ${turn}`;
  const name = { goal: numbered, wrap_up: "Wrap-up", user: "Your message" }[kind];
  const failed = gates?.find(hasFailed);
  const result =
    (violations?.length && "protected files changed") ||
    (failed && `gate failed (${describeExit(failed)})`) ||
    (verdict && `${verdict.verdict}: ${literal(oneLine(verdict.reason, 100))}`) ||
    (ENDINGS[ending] ?? ending);
  const looked = judgeCalls ? ` · the judge made ${count(judgeCalls.length, "call")}` : "";
  return `${name} · ${result}${looked} · ${formatTokens(tokens)} tokens · ${formatDuration(timeMs)}`;
}
