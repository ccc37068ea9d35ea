export type Role = "agent" | "judge" | "draft" | "summary" | "writer";
export type Dialect = "openai" | "deepseek" | "gemini" | "openrouter" | "ollama" | "llamacpp" | "mistral";

// biome-ignore lint/suspicious/noExplicitAny: request bodies are whatever the client sent
export type Json = any;

export interface Failure {
  status: number;
  message: string;
  code?: string;
  type?: string;
  param?: string;
  /** In seconds. */
  retryAfter?: number;
}

export interface Reply {
  text?: string;
  reasoning?: string;
  /** Why the model refuses, in the form that each API has for that. */
  refusal?: string;
  /** A string in `args` is sent as it is, so it can be broken JSON. */
  calls?: { name: string; args: object | string; namespace?: string }[];
  /** `null` reports none. The default is four characters per token. */
  usage?: { input: number; output: number; cached?: number; written?: number; cost?: number; upstream?: number } | null;
  /** `length`, or a provider's own word. */
  finish?: string;
  /** Until this resolves, the stream carries only comments, or with `isSilent` nothing at all. */
  slow?: { until: Promise<unknown>; isSilent?: true };
  error?: Failure;
  /** An error inside HTTP 200, after the reply's content. */
  streamError?: string | { message: string; code?: string | number; type?: string };
  /** Never answers. */
  hang?: true;
  /** Sends the content, then closes cleanly without finishing. */
  cut?: true;
  /** Sends the content, then stays silent. */
  stall?: true;
}

export interface Seen {
  role: Role;
  api: "chat" | "responses" | "messages";
  model: string;
  body: Json;
  raw: string;
  headers: Record<string, string | string[] | undefined>;
  /** The system prompt comes first. An assistant's calls follow its text as `name(arguments)` lines. */
  messages: { role: "system" | "user" | "assistant" | "tool"; text: string }[];
  text: string;
  last: string;
  /** The data URLs of the images sent. */
  images: string[];
  /** With Ollama, how much of the request the model was given. */
  readTokens?: number;
  /** The tokens read from the cache and written to it. */
  cache?: { cached: number; written: number };
  /** The client hung up before the reply ended. */
  aborted: boolean;
}

export type Step = string | Reply | ((seen: Seen) => string | Reply | Promise<string | Reply>);

export interface Options {
  dialect?: Dialect;
  /** The real context size in tokens, at four characters each. */
  window?: number;
  /** What the server says when a request is over `window`, in place of its dialect's words. */
  overflow?: string;
  /** As OpenAI caches, or only when the request asks for it, as Claude does. */
  caching?: "automatic" | "opt-in";
  /** A refusal that depends on the request, such as a content filter's. */
  refuses?(seen: Seen): Failure | false | undefined;
  /** Leaves tool-call ids out, or gives every call the same one. */
  ids?: "missing" | "repeated";
  indexes?: "missing";
  /** Top-level parameters that this server does not know, or "images". */
  rejects?: string[];
  /** `null` takes any key or none, as a local server does. */
  key?: string | null;
  /** For other programs than Goalpost, whose requests are theirs to get right. */
  checksRules?: false;
  /** `false` keeps no requests, for benchmarks. */
  record?: boolean;
}
