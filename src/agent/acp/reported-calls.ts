import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import { z } from "zod";
import { fingerprint, tail, withoutColour, withoutNoise } from "../../util/text.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import type { CallRecord } from "../agent.ts";
import { OUTPUT_CHARACTERS } from "../call-log.ts";
import type { ToolKind } from "../tools/tool.ts";

const KINDS: Record<string, ToolKind> = {
  read: "read",
  search: "read",
  edit: "edit",
  delete: "edit",
  move: "edit",
  execute: "execute",
};

/** A field that is missing or has another type reads as undefined. */
const loose = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const [text, code] = [loose(z.string()), loose(z.number())];
const group = <Shape extends z.ZodRawShape>(shape: Shape) => loose(z.object(shape));
/** The protocol has no place for a command, its output or its exit code, so each agent has its own. */
const detailsSchema = z.object({
  rawInput: group({ command: loose(z.union([z.string(), z.array(z.string())])) }),
  rawOutput: group({
    exit_code: code,
    exitCode: code,
    output: text,
    formatted_output: text,
    metadata: group({ exit: code }),
  }),
  _meta: group({
    terminal_exit: group({ exit_code: code }),
    terminal_output: group({ data: text }),
    terminal_output_delta: group({ data: text }),
  }),
});

/** A tool call as the agent tells of it, pieced together from its updates. */
export class ReportedCall {
  kind = "other";
  status = "pending";
  paths: string[] = [];
  isDenied = false;
  /** The call's title and name, where the agent gave them. */
  readonly names: string[] = [];
  private title = "";
  private command: string | undefined;
  private exitCode: number | undefined;
  private input = "";
  private printed = "";
  private content = "";

  add(update: ToolCallUpdate): this {
    const { rawInput, rawOutput, _meta: meta } = detailsSchema.parse(update);
    this.kind = update.kind ?? this.kind;
    this.status = update.status ?? this.status;
    this.title = update.title || this.title;
    for (const name of [update.name, update.title]) if (name && this.names.length < 4) this.names.push(name);
    const changed = update.content?.flatMap((each) => (each.type === "diff" ? each.path : [])) ?? [];
    const paths = [...(update.locations?.map(({ path }) => path) ?? []), ...changed];
    if (paths.length > 0) this.paths = [...new Set(paths)];
    // Two edits of one file differ only in these.
    if (changed.length > 0 || (update.rawInput && !rawInput?.command))
      this.input = fingerprint(this.input + JSON.stringify([update.rawInput, changed.length > 0 && update.content]));
    this.command = commandIn(rawInput?.command) ?? this.command;
    this.exitCode =
      meta?.terminal_exit?.exit_code ??
      rawOutput?.exit_code ??
      rawOutput?.exitCode ??
      rawOutput?.metadata?.exit ??
      this.exitCode;
    this.printed = tail(
      this.printed + ((meta?.terminal_output ?? meta?.terminal_output_delta)?.data ?? ""),
      4 * OUTPUT_CHARACTERS,
    );
    const said = update.content?.flatMap((each) =>
      each.type === "content" && each.content.type === "text" ? each.content.text : [],
    );
    this.content = rawOutput?.output || rawOutput?.formatted_output || said?.join("\n") || this.content;
    return this;
  }

  get isOver(): boolean {
    return this.status === "completed" || this.status === "failed";
  }

  get isCommand(): boolean {
    return this.kind === "execute" || this.command !== undefined;
  }

  get summary(): string {
    return this.command ?? (this.isCommand ? this.title : this.paths.join(", ") || this.title);
  }

  /** How many characters it has added to the conversation, roughly. */
  get size(): number {
    return this.summary.length + (this.printed || this.content).length;
  }

  record(): CallRecord {
    const { kind, summary, exitCode, isOver, isDenied } = this;
    const output =
      withoutColour(this.printed || this.content) +
      (isOver || isDenied ? "" : "\n[The turn ended before this call did.]");
    return {
      tool: this.isCommand ? "shell" : kind,
      kind: this.isCommand ? "execute" : (KINDS[kind] ?? "other"),
      summary,
      output: tail(output, OUTPUT_CHARACTERS),
      // Some agents call a command completed whatever its exit code.
      failed: this.status !== "completed" || isDenied || Boolean(exitCode),
      exitCode: isDenied ? undefined : exitCode,
      isReported: true,
      fingerprint: fingerprint(JSON.stringify([kind, summary, withoutNoise(output), this.input])),
    };
  }
}

/** Some give the words of a command, often as `bash -lc <script>`. */
function commandIn(given: string | string[] | undefined): string | undefined {
  if (!Array.isArray(given)) return given;
  return given.length === 3 && /^-\w*c$/.test(given[1] ?? "")
    ? given[2]
    : given.map((word) => (/^[\w./=-]+$/.test(word) ? word : quoted(word))).join(" ");
}
