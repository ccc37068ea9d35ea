import type { Finding } from "../../goal/findings.ts";
import type { GateResult } from "../../goal/goal.ts";
import { notesOfProject, statement } from "../../goal/prompts.ts";
import { callsThatFit, type Trace, type TracedCall } from "../../goal/trace.ts";
import { withLines } from "../../goal/views/findings.ts";
import { describeBeforeAndAfter } from "../../goal/views/gates.ts";
import { describeExit } from "../../goal/views/phrases.ts";
import { bothEnds, tail, withoutColour } from "../../util/text.ts";
import type { ProcessInfo } from "../../workspace/types.ts";
import type { Case } from "./judging.ts";

const REPLY_LENGTH = 3000;
const PROCESS_OUTPUT_LENGTH = 600;
/** What is kept of a call's output when there is no room for every call. */
const SHORT_OUTPUT_LENGTH = 200;

type CallInTurn = TracedCall & Pick<Trace, "turn">;

export interface Observed {
  turns: readonly Trace[];
  /** Excerpts of the diff from the goal's start to what the gates left. */
  excerpts: readonly string[];
  /** The runs of the checks that the goal has kept. */
  checks: readonly GateResult[];
  /** The goal's background processes, each with the end of its output. */
  processes: readonly (ProcessInfo & { output: string })[];
}

/** The judge's input. The terms are always whole, and the tool calls get `room` characters. */
export function evidenceFor(goal: Case, { turns, excerpts, processes, checks }: Observed, room: number): string {
  const { changes, gateResults, claimedComplete } = goal;
  const more = changes ? changes.files - changes.listed.length : 0;
  const ended = processes.filter(({ running }) => !running);
  const record = [
    "Tool calls, oldest first:",
    ...describeCalls(turns, room),
    "Gates, run after the last turn:",
    ...orNone(gateResults.map((gate) => `${describeGate(goal, gate)}: ${quote(gate.output)}`)),
    ...(checks.length > 0 ? ["Your earlier checks, run again just now:", ...checks.map(describeCheck)] : []),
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
    section("goal", [statement(goal), ...notesOfProject(goal.notes)]),
    section("record", record),
    ...(messages.length > 0 ? [section("user_messages", messages.map(quote))] : []),
    section("agent_words", words),
  ].join("\n\n");
}

/** Asks whether the goal wants the changes of behaviour that the proof has found. */
export function questionOnChanges(changed: readonly Finding[]): string {
  return `The runtime has now run old and new tests on the old and the new code. These old tests were changed to ask for other behaviour.\n\n${section("record", changed.map(withLines).map(quote))}\n
Tie each to the goal: add a criterion "Changed test" for it, whose evidence is the part of the goal that asks for that behaviour. \
If the goal does not ask for it, it is not met. Answer again, with the whole JSON object.`;
}

export function questionOnChecks(failing: readonly GateResult[]): string {
  return `You said done, but these checks of yours fail on the result.\n\n${section("record", failing.map(describeCheck))}\n
If a check is wrong, withdraw it with the reason. Otherwise the goal is not done. Answer again, with the whole JSON object.`;
}

function describeCheck(check: GateResult): string {
  return `${quote(check.command)} → ${describeExit(check)}: ${quote(tail(check.output, PROCESS_OUTPUT_LENGTH))}`;
}

function describeGate(goal: Case, gate: GateResult): string {
  return `${quote(gate.command)} → ${describeExit(gate)}${describeBeforeAndAfter(goal, gate)}`;
}

function describeProcess({ pid, command, running, exitCode, output }: Observed["processes"][number]): string {
  const ending = running ? "" : ` → ${exitCode === 0 ? "ok" : "FAILED"}, exit ${exitCode ?? "none"}`;
  const printed = output && `: ${quote(tail(withoutColour(output), PROCESS_OUTPUT_LENGTH))}`;
  return `${pid}: ${quote(bothEnds(command, 400))}${ending}${printed}`;
}

function describeCalls(turns: readonly Trace[], room: number): string[] {
  // Calls to the goal tools are the agent's claims, not evidence.
  const calls = turns.flatMap(({ calls, turn }) =>
    calls.filter(({ kind }) => kind !== "goal").map((call) => ({ ...call, turn })),
  );
  const line = (call: CallInTurn): string => describeCall(call, room / 2);
  const sizeOf = (call: CallInTurn): number => line(call).length;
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

function describeCall(call: CallInTurn, summaryLength: number): string {
  const { turn, tool, summary, output, failed, exitCode, changedFiles, kind, isReported } = call;
  const isUnknown = isReported && kind === "execute" && exitCode === undefined && !failed;
  const outcome = isUnknown
    ? "exit code unknown"
    : `${failed ? "FAILED" : "ok"}${exitCode === undefined ? "" : `, exit ${exitCode ?? "none"}`}`;
  const result = isReported ? `by the agent's own report ${outcome}` : outcome;
  const action = `${quote(tool)} ${quote(bothEnds(summary, summaryLength))}`;
  return `${turn ? `turn ${turn}` : "user's turn"}: ${action} → ${result}${changedFiles ? ", CHANGED FILES" : ""}: ${quote(output)}`;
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
