import { z } from "zod";

const imageSchema = z.object({ mediaType: z.string(), base64: z.string() });
export type Image = z.infer<typeof imageSchema>;

const toolCallSchema = z.object({
  id: z.string(),
  name: z.string(),
  /** Exactly as the model wrote them, so possibly not JSON. */
  arguments: z.string(),
});
export type ToolCall = z.infer<typeof toolCallSchema>;

/** An installed agent's own conversation, with its running cost in dollars and the size of its context. */
const sessionSchema = z.object({
  agent: z.string(),
  id: z.string(),
  folder: z.string(),
  cost: z.number().optional(),
  context: z.number().optional(),
});
export type Session = z.infer<typeof sessionSchema>;

/** When a request began, how many tokens it left in Claude's cache, and the credit that `CacheLifetime` keeps. */
const cacheUseSchema = z.object({ at: z.number(), tokens: z.number(), credit: z.number() });
export type CacheUse = z.infer<typeof cacheUseSchema>;

const assistantSchema = z.object({
  role: z.literal("assistant"),
  /** Without any thinking. */
  text: z.string(),
  calls: z.array(toolCallSchema),
  /** The provider ended the reply at its output limit. */
  truncated: z.boolean().optional(),
  /** Reasoning and signatures, which go back to the model that wrote them and to no other. */
  opaque: z.object({ source: z.string(), data: z.unknown() }).optional(),
  cache: cacheUseSchema.optional(),
  session: sessionSchema.optional(),
});
export type AssistantMessage = z.infer<typeof assistantSchema>;

export const messageSchema = z.discriminatedUnion("role", [
  z.object({
    role: z.literal("user"),
    text: z.string(),
    /** The turn that this message opened, so that a restart never adds it twice. */
    turn: z.string().optional(),
    /** The user's own words in `text`, without what the runtime has put around them. */
    said: z.string().optional(),
    /** How many of that turn's steps a summary has replaced. */
    summarisedSteps: z.number().optional(),
    session: sessionSchema.optional(),
  }),
  assistantSchema,
  z.object({
    role: z.literal("tool"),
    callId: z.string(),
    text: z.string(),
    failed: z.boolean().optional(),
    exitCode: z.number().nullable().optional(),
    endsTurn: z.boolean().optional(),
    images: z.array(imageSchema).optional(),
  }),
]);
export type Message = z.infer<typeof messageSchema>;

export function imagesIn(messages: readonly Message[]): Image[] {
  return messages.flatMap((message) => (message.role === "tool" && message.images) || []);
}

export interface ToolDefinition {
  name: string;
  description: string;
  /** A JSON Schema. */
  parameters: Record<string, unknown>;
  /** The tool is left out if the provider refuses its schema. */
  isOptional?: boolean;
}

export interface Usage {
  /** All input tokens, the cached ones included. */
  input: number;
  cached: number;
  /** Input that was written to the cache, which costs more. */
  written?: number;
  /** The part of `written` that is kept for an hour, which costs more again. */
  writtenForHour?: number;
  output: number;
  /** The provider reported no usage, so the counts are estimates. */
  estimated: boolean;
  /** In dollars: the provider's figure, else from the configured prices. */
  cost?: number;
}

/** A budget counts uncached input plus output. */
export function countedTokens({ input, cached, output }: Usage): number {
  return input - cached + output;
}

export interface ModelRequest {
  system: string;
  messages: readonly Message[];
  tools?: readonly ToolDefinition[];
  /** Keeps the tool list, and so the provider's cache, but asks for no calls. */
  forbidCalls?: boolean;
  /** A strict JSON Schema for the answer, used where the provider supports it. */
  answerSchema?: { name: string; schema: Record<string, unknown> };
  /** Asks Claude to cache the request for an hour, and not five minutes. The provider decides this. */
  cachesForHour?: boolean;
  /** The total number of tries, when fewer than the default are wanted. */
  attempts?: number;
  signal: AbortSignal;
  /** Visible text as it arrives. A retry starts over, so only the returned message is final. */
  onText?(text: string): void;
  /** Something that the user should know about the provider. Each notice is sent once. */
  onNotice?(text: string): Promise<void> | void;
  /** Awaited for every try that the provider began to answer, finished or not. Errors from the callback propagate. */
  onUsage(usage: Usage): Promise<void>;
}

/** What the model reads of a request. */
export type ModelInput = Pick<ModelRequest, "system" | "messages" | "tools">;

export interface Model {
  readonly name: string;
  /** Prices are configured, or the provider is known to report cost. */
  readonly knowsCost: boolean;
  /** Rejects with the signal's reason when aborted, and with a `ModelError` once retries are used up. */
  complete(request: ModelRequest): Promise<AssistantMessage>;
}

/** With `isUsedUp`, the account's allowance or balance is the cause, so another account could go on. */
export type ModelProblem =
  /** A bad key, an unknown model, an empty balance or a refused request: trying again cannot help. */
  | { kind: "fatal"; isUsedUp?: boolean }
  /** A rate limit, overload or broken stream. `retryAfterMs` is the provider's own figure. */
  | { kind: "unavailable"; retryAfterMs?: number; isRateLimit?: boolean; isUsedUp?: boolean }
  /** An installed agent needs its user to sign in. */
  | { kind: "signed_out" }
  /** The model refuses, or a content filter objects to something in the conversation. */
  | { kind: "filtered" }
  /** `window` is the real context window in tokens, when the provider names it. */
  | { kind: "overflow"; window?: number };

export class ModelError extends Error {
  constructor(
    message: string,
    readonly problem: ModelProblem,
  ) {
    super(message);
  }
}

export interface ModelSettings {
  name: string;
  baseUrl: string;
  apiKey?: string;
  /** Sent with every request to `baseUrl`, and nowhere else. The names are in lower case. */
  headers?: Record<string, string>;
  api: "chat" | "responses" | "messages";
  /** The operator has not named `api`, so the server's answer may change it. */
  isApiGuessed?: boolean;
  reasoningEffort?: string;
  maxOutputTokens?: number;
  /** Dollars per million tokens. */
  prices?: { input: number; cached: number; output: number; written?: number };
  /** How long a stream may stay silent. */
  idleTimeoutMs: number;
  /** The first pause between tries; it doubles each time. */
  retryDelayMs: number;
  /** The names of the settings that an error tells the user to check, where they differ from the main model's. */
  settingNames?: { name?: string; baseUrl?: string; apiKey?: string };
}

/** Whether the cost of a request is known before any reply has reported one. */
export function hasKnownCost({ prices, baseUrl }: ModelSettings): boolean {
  return prices !== undefined || new URL(baseUrl).hostname === "openrouter.ai";
}
