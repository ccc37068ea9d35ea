import { z } from "zod";
import type { Image, ToolDefinition } from "../../model/model.ts";
import { Refusal } from "../../util/errors.ts";
import { parseJson } from "../../util/text.ts";
import type { Workspace } from "../../workspace/types.ts";

/** A `goal` tool reads or steers the goal, and a `message` tool writes to the user. */
export type ToolKind = "read" | "edit" | "execute" | "goal" | "message" | "other";

export interface Tool<Context extends ToolContext = ToolContext> extends ToolDefinition {
  kind: ToolKind;
  /** Text that comes with a call of this tool is meant for the user, however short. */
  accompaniesReply?: boolean;
  /** Every installed agent has a tool like this of its own. */
  isBasic?: boolean;
  /** What it throws becomes a failed result for the model. */
  run(input: unknown, context: Context): Promise<ToolResult>;
}

export interface ToolContext {
  workspace: Workspace;
  signal: AbortSignal;
  /** Resolves when `action` may go ahead, and throws a `Refusal` when it may not. `risk` says why it needs asking. */
  approve(action: string, risk: string | undefined): Promise<void>;
}

export interface ToolResult {
  text: string;
  failed?: boolean;
  exitCode?: number | null;
  images?: Image[];
  /** Later calls of the same reply are not run. */
  endsTurn?: boolean;
}

/** Fails a call, and ends the turn with it. */
export class EndOfTurn extends Error {}

interface ToolSpecification<Schema extends z.ZodObject, Context> extends Omit<Tool, "parameters" | "run"> {
  input: Schema;
  run(input: z.output<Schema>, context: Context): Promise<ToolResult | string>;
}

/** One schema both describes a tool's arguments to the model and checks what the model sends. */
export function defineTool<Schema extends z.ZodObject, Context extends ToolContext = ToolContext>(
  specification: ToolSpecification<Schema, Context>,
): Tool<Context> {
  const { input, run, ...tool } = specification;
  const parameters = compactSchema(input);
  const strict = input.strict();
  return {
    ...tool,
    parameters,
    async run(given: unknown, context: Context): Promise<ToolResult> {
      const parsed = strict.safeParse(asMeant(given, parameters));
      if (!parsed.success) {
        const problems = parsed.error.issues.map((issue) => `${issue.path.join(".") || "arguments"}: ${issue.message}`);
        const takes = Object.keys(input.shape).join(", ") || "none";
        throw new Refusal(
          `Not run: bad arguments for ${tool.name} (${problems.join("; ")}). It takes: ${takes}. Call it again.`,
        );
      }
      const result = await run(parsed.data as z.output<Schema>, context);
      return typeof result === "string" ? { text: result } : result;
    },
  };
}

/** Every request repeats the schemas, so what tells the model nothing is left out. */
function compactSchema(input: z.ZodObject): Record<string, unknown> {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(input, {
    io: "input",
    override: ({ jsonSchema }) => {
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return schema;
}

interface Shape {
  type?: unknown;
  properties?: Record<string, Shape>;
  items?: Shape;
}

/** Many models write `null` for an argument that they mean to leave out, and a number, flag or list as a string. */
function asMeant(given: unknown, { type, properties, items }: Shape = {}): unknown {
  const value = typeof given === "string" && type && type !== "string" ? fromJson(given) : given;
  if (Array.isArray(value)) return value.map((item) => asMeant(item, items));
  if (typeof value !== "object") return value;
  const present = Object.entries(value ?? {}).filter(([, each]) => each !== null);
  return Object.fromEntries(present.map(([name, each]) => [name, asMeant(each, properties?.[name])]));
}

function fromJson(text: string): unknown {
  const parsed = parseJson(/^(true|false)$/i.test(text) ? text.toLowerCase() : text);
  return parsed === undefined ? text : parsed;
}
