import type { ToolCall } from "../model/model.ts";
import { fingerprint, tail, withoutColour, withoutNoise } from "../util/text.ts";
import { SAVED_OUTPUT } from "../workspace/process/output.ts";
import type { AgentEvent, CallRecord } from "./agent.ts";
import type { Tool, ToolResult } from "./tools/tool.ts";

const WARN_AT_REPEAT = 3;
const END_AT_REPEAT = 6;
export const OUTPUT_CHARACTERS = 1000;
const LOOP_WARNING = "\n[You keep making this call and getting this result. Try something else, or the turn ends.]";

export class LoopWatch {
  isLooping = false;
  private readonly fingerprints = new Set<string>();
  private readonly repeats = new Map<string, number>();

  /** Returns the warning to add to the call's result, or "" if the call is not repeating. */
  note(call: CallRecord): string {
    // A new call or result resets every count: the same test run between different edits is work, not a loop.
    if (!this.fingerprints.has(call.fingerprint)) this.repeats.clear();
    this.fingerprints.add(call.fingerprint);
    const repeats = (this.repeats.get(call.fingerprint) ?? 0) + 1;
    this.repeats.set(call.fingerprint, repeats);
    if (repeats >= END_AT_REPEAT) this.isLooping = true;
    return repeats >= WARN_AT_REPEAT ? LOOP_WARNING : "";
  }
}

/** Returns the same record for a fresh result and for that result read back from the history. */
export function recordOf(call: ToolCall, result: ToolResult, tools: readonly Tool[]): CallRecord {
  const text = result.text.endsWith(LOOP_WARNING) ? result.text.slice(0, -LOOP_WARNING.length) : result.text;
  const outcome = withoutNoise(text.replace(SAVED_OUTPUT, ""));
  const identity = [call.name, parseArguments(call) ?? call.arguments, outcome, result.images];
  return {
    tool: call.name,
    kind: tools.find(({ name }) => name === call.name)?.kind ?? "other",
    summary: summaryOf(call),
    output: tail(withoutColour(text), OUTPUT_CHARACTERS),
    failed: result.failed ?? false,
    exitCode: result.exitCode,
    fingerprint: fingerprint(JSON.stringify(identity)),
  };
}

export function summaryOf(call: ToolCall): string {
  const { command, path } = Object(parseArguments(call));
  return [command, path].find((value) => typeof value === "string") ?? call.arguments;
}

/** Says that a call has begun, in words for people and never as JSON. */
export function activityOf(call: ToolCall, { name: tool, kind }: Tool): AgentEvent {
  const input = Object(parseArguments(call));
  const named = [input.command, input.pattern, input.path].find((value) => typeof value === "string");
  const summary =
    named ??
    Object.values(input)
      .filter((value) => ["string", "number"].includes(typeof value))
      .join(", ");
  return { type: "activity", text: summary ? `${tool}: ${summary}` : tool, call: { tool, kind, summary } };
}

/** Returns undefined if the arguments are not JSON. Some models send "" for a tool without arguments. */
export function parseArguments(call: ToolCall): unknown {
  try {
    return JSON.parse(call.arguments.trim() || "{}");
  } catch {
    return undefined;
  }
}
