import type { GateResult, Goal } from "../../goal/goal.ts";
import { statement } from "../../goal/prompts.ts";
import { callsThatFit, type Trace, type TracedCall } from "../../goal/trace.ts";
import { describeBeforeAndAfter } from "../../goal/views/gates.ts";
import { describeExit } from "../../goal/views/phrases.ts";
import { bothEnds, tail, withoutColour } from "../../util/text.ts";
import type { ProcessInfo } from "../../workspace/types.ts";

const REPLY_LENGTH = 3000;
const PROCESS_OUTPUT_LENGTH = 600;
/** What is kept of a call's output when there is no room for all of them. */
const SHORT_OUTPUT_LENGTH = 200;

export interface Observed {
  turns: readonly Trace[];
  /** Excerpts of the diff from the goal's start to what the gates left. */
  excerpts: readonly string[];
  /** The goal's background processes, each with the end of its output. */
  processes: readonly (ProcessInfo & { output: string })[];
}

/** The judge's input. The terms are always whole, and the tool calls get `room` characters. */
export function evidenceFor(goal: Goal, { turns, excerpts, processes }: Observed, room: number): string {
  const { changes, gateResults, claimedComplete } = goal;
  const more = changes ? changes.files - changes.listed.length : 0;
  const ended = processes.filter(({ running }) => !running);
  const record = [
    "Tool calls, oldest first:",
    ...describeCalls(turns, room),
    "Gates, run after the last turn:",
    ...orNone(gateResults.map((gate) => `${describeGate(goal, gate)}: ${quote(gate.output)}`)),
    "Files changed since the goal began:",
    ...(changes ? orNone(changes.listed.map(quote)) : ["(not tracked)"]),
    ...(more > 0 ? [`and ${more} more`] : []),
    ...(changes?.suspicious.length
      ? [`Among them, existing tests or gate scripts: ${quote(changes.suspicious.join(", "))}`]
      : []),
    ...(excerpts.length > 0 ? ["Their diff:", ...excerpts.map(quote)] : []),
    ...(ended.length > 0 ? ["Background processes that have ended:", ...ended.map(describeProcess)] : []),
    "Live background processes:",
    ...orNone(processes.filter(({ running }) => running).map(describeProcess)),
  ];
  // The message that had the agent create the goal is not steering, and only its turn's trace has it.
  const messages = goal.steering ?? turns.flatMap(({ message }) => message || []);
  // A user's aside must not push the agent's account of its work out of view.
  const lastOwn = turns.findLastIndex(({ kind }) => kind !== "user");
  const replies = turns.slice(Math.max(0, lastOwn)).map(({ reply }) => reply);
  const words = [
    quote(tail(replies.join("\n\n"), REPLY_LENGTH)),
    ...(claimedComplete ? ["It claims to be done."] : []),
  ];
  return [
    section("goal", [statement(goal)]),
    section("record", record),
    ...(messages.length > 0 ? [section("user_messages", messages.map(quote))] : []),
    section("agent_words", words),
  ].join("\n\n");
}

/** What the runtime found out after the judge had said `done`. */
export function findingsFor(goal: Goal, warnings: readonly string[]): string {
  const record = [
    ...goal.gateResults.map((gate) => describeGate(goal, gate)),
    ...warnings.map((each) => `Warning: ${quote(each)}`),
  ];
  return `The runtime has now tested the claim on a copy of the project.\n\n${section("record", record)}\n
If this shows that the gates were got around in a way that the goal did not ask for, it is not done. Answer again, with the whole JSON object.`;
}

function describeGate(goal: Goal, gate: GateResult): string {
  return `${quote(gate.command)} → ${describeExit(gate)}${describeBeforeAndAfter(goal, gate)}`;
}

function describeProcess({ pid, command, running, exitCode, output }: Observed["processes"][number]): string {
  const ending = running ? "" : ` → ${exitCode === 0 ? "ok" : "FAILED"}, exit ${exitCode ?? "none"}`;
  const printed = output && `: ${quote(tail(withoutColour(output), PROCESS_OUTPUT_LENGTH))}`;
  return `${pid}: ${quote(bothEnds(command, 400))}${ending}${printed}`;
}

function describeCalls(turns: readonly Trace[], room: number): string[] {
  // What the agent says to the goal's own tools is its words, not evidence.
  const calls = turns.flatMap(({ calls, turn }) =>
    calls.filter(({ kind }) => kind !== "goal").map((call) => ({ ...call, turn })),
  );
  const line = ({
    turn,
    tool,
    summary,
    output,
    failed,
    exitCode,
    changedFiles,
    kind,
    isReported,
  }: TracedCall & { turn?: number }): string => {
    const isUnknown = isReported && kind === "execute" && exitCode === undefined && !failed;
    const outcome = isUnknown
      ? "exit code unknown"
      : `${failed ? "FAILED" : "ok"}${exitCode === undefined ? "" : `, exit ${exitCode ?? "none"}`}`;
    const result = isReported ? `by the agent's own report ${outcome}` : outcome;
    const call = `${quote(tool)} ${quote(bothEnds(summary, room / 2))}`;
    return `${turn ? `turn ${turn}` : "user's turn"}: ${call} → ${result}${changedFiles ? ", CHANGED FILES" : ""}: ${quote(output)}`;
  };
  const sizeOf = (call: TracedCall): number => line(call).length;
  const others = calls.filter(({ kind }) => kind !== "read");
  // Old output matters less than knowing every command that ran.
  if (others.reduce((size, call) => size + sizeOf(call), 0) > room) {
    for (const call of others.slice(0, -5)) call.output = tail(call.output, SHORT_OUTPUT_LENGTH);
  }
  const kept = callsThatFit(calls, room, sizeOf).map(line);
  return kept.length < calls.length
    ? [`(${calls.length - kept.length} calls left out, file reads first)`, ...kept]
    : orNone(kept);
}

/** Keeps a tool's or the agent's text on one line and inside its section, whatever it contains. */
function quote(text: string): string {
  return JSON.stringify(text).replaceAll("</", "<\\/");
}

function orNone(lines: string[]): string[] {
  return lines.length > 0 ? lines : ["(none)"];
}

function section(name: string, lines: string[]): string {
  return `<${name}>\n${lines.join("\n")}\n</${name}>`;
}
