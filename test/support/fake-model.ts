import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { renderMessages } from "./model/anthropic.ts";
import { dropOldest, inputTokens, limitation, readRequest } from "./model/request.ts";
import { brokenRules } from "./model/rules.ts";
import type { Failure, Json, Options, Reply, Role, Seen, Step } from "./model/types.ts";
import { renderChat, renderFailure, renderResponses } from "./model/wire.ts";
import { Writer } from "./model/writer.ts";

export type { Dialect, Options, Reply, Role, Seen, Step } from "./model/types.ts";

const APIS = { "/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "messages" } as const;
const RENDERERS = { chat: renderChat, responses: renderResponses, messages: renderMessages };
const SMALLEST_CACHED_TOKENS = 1024;
const AUDIO_NAME = /\.(flac|mp3|mp4|mpeg|mpga|m4a|ogg|wav|webm)$/;

export function call(name: string, args: object | string = {}): Reply {
  return { calls: [{ name, args }] };
}

export function verdict(verdict: string, reason: string, extra: object = {}): Reply {
  return { text: JSON.stringify({ verdict, reason, ...extra }) };
}

/** A `done` that answers each field and subgoal of the goal. */
export function approving(reason: string): Step {
  return ({ messages }) => {
    const labels =
      messages[1].text
        .split("</goal>")[0]
        .split("<goal>")
        .at(-1)
        ?.match(/^(Outcome|Verify|Constraints|Boundaries|Subgoal \d+)(?=:)/gm) ?? [];
    return verdict("done", reason, { criteria: labels.map((criterion) => ({ criterion, met: true, evidence: "" })) });
  };
}

/** A scripted model server on loopback that refuses what real providers refuse. */
export class FakeModel {
  readonly requests: Seen[] = [];
  readonly violations: string[] = [];
  readonly uploads: { name: string; model: string; bytes: Buffer }[] = [];
  readonly options: Options;
  transcript = "Hello from a voice note.";
  url = "";
  private replies = 0;
  private readonly writer = new Writer();
  private readonly cache: { text: string; tokens: number; until: number }[] = [];
  private readonly seal = randomBytes(4).toString("hex");
  private readonly queues: Record<Role, Step[]> = { agent: [], judge: [], draft: [], summary: [], writer: [] };
  private readonly defaults: Record<Role, Step> = {
    agent: "OK",
    judge: approving("The goal is met."),
    draft: { error: { status: 400, message: "No draft is scripted." } },
    summary: "Earlier work, summarised.",
    writer: (seen) => this.writer.answer(seen),
  };
  private readonly server = createServer((request, response) => {
    this.serve(request, response).catch((error) => {
      if (!request.complete) return;
      this.violations.push(`The fake model failed: ${error?.stack ?? error}`);
      if (response.headersSent) response.destroy();
      else this.refuse(response, { status: 400, message: String(error) });
    });
  });

  private constructor(options: Options) {
    this.options = { key: `sk-fake-${randomBytes(8).toString("hex")}`, ...options };
  }

  static async start(options: Options = {}): Promise<FakeModel> {
    const model = new FakeModel(options);
    model.server.keepAliveTimeout = 0;
    await once(model.server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
    model.url = `http://127.0.0.1:${(model.server.address() as AddressInfo).port}/v1`;
    return model;
  }

  get env() {
    return { OPENAI_BASE_URL: this.url, OPENAI_API_KEY: this.options.key ?? "", GOALPOST_MODEL: "fake-model" };
  }

  /** Queues steps, each used once and in order. */
  script(role: Role, ...steps: Step[]): this {
    this.queues[role].push(...steps);
    return this;
  }

  /** Sets the step used when the role's queue is empty. */
  always(role: Role, step: Step): this {
    this.defaults[role] = step;
    return this;
  }

  seen(role: Role): Seen[] {
    return this.requests.filter((request) => request.role === role);
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const bytes = await buffer(request);
    const api = APIS[request.url?.split("?")[0] ?? ""];
    const seen = api && readRequest(api, bytes.toString(), request.headers);
    if (seen && this.options.record !== false) this.requests.push(seen);
    const key = request.headers["anthropic-version"]
      ? request.headers["x-api-key"]
      : request.headers.authorization?.slice("Bearer ".length);
    if (this.options.key && key !== this.options.key) {
      return this.refuse(response, { status: 401, message: "Incorrect API key provided.", code: "invalid_api_key" });
    }
    if (seen) return this.answer(seen, response);
    if (request.url === "/v1/audio/transcriptions") return this.transcribe(bytes, request, response);
    this.refuse(response, { status: 404, message: `Invalid URL (${request.method} ${request.url})` });
  }

  private async answer(seen: Seen, response: ServerResponse): Promise<void> {
    response.on("close", () => {
      seen.aborted = !response.writableEnded;
    });
    const checks = this.options.checksRules ?? true;
    const [broken] = checks ? brokenRules(seen, this.options.dialect ?? "openai", this.seal) : [];
    if (broken) this.violations.push(broken);
    const refusal = broken ? { status: 400, message: broken } : checks && limitation(seen, this.options);
    if (refusal) return this.refuse(response, refusal);

    const { dialect, window, caching } = this.options;
    if (dialect === "ollama" && window) {
      dropOldest(seen, window);
      seen.readTokens = Math.min(window, inputTokens(seen));
    }
    if (caching === "automatic" || (caching && seen.body.cache_control)) this.useCache(seen);
    this.writer.overhear(seen);
    const step = this.queues[seen.role].shift() ?? this.defaults[seen.role];
    const result = typeof step === "function" ? await step(seen) : step;
    const reply = typeof result === "string" ? { text: result } : result;
    if (reply.hang) return;
    if (reply.error) return this.refuse(response, reply.error);

    // Ids say whether reasoning came with them, so the rules need no memory of past replies.
    const id = `${this.seal}${reply.reasoning ? "r" : "n"}${++this.replies}`;
    const rendered = RENDERERS[seen.api](reply, seen, this.options, this.seal, id);
    const error = typeof reply.streamError === "string" ? { message: reply.streamError } : reply.streamError;
    if (!seen.body.stream) {
      if (reply.cut) response.destroy();
      else if (!reply.stall) sendJson(response, 200, error ? { error } : rendered.whole);
      return;
    }
    const ending = error ? [rendered.failure(error)] : reply.cut || reply.stall ? [] : rendered.ending;
    response.writeHead(200, { "content-type": "text/event-stream" });
    const keepAlive =
      reply.slow && !reply.slow.isSilent ? setInterval(() => response.write(": thinking\n\n"), 20) : undefined;
    await reply.slow?.until.finally(() => clearInterval(keepAlive));
    response.write([...rendered.content, ...ending].map(serverSentEvent).join(""));
    if (!reply.stall) response.end();
  }

  private useCache(seen: Seen): void {
    const [text, tokens] = [JSON.stringify(seen.body.tools) + seen.text, inputTokens(seen)];
    const cached = this.cache.findLast((entry) => entry.until > Date.now() && text.startsWith(entry.text))?.tokens ?? 0;
    if (tokens < SMALLEST_CACHED_TOKENS) return;
    const minutes = seen.body.cache_control?.ttl === "1h" ? 60 : 5;
    this.cache.push({ text, tokens, until: Date.now() + minutes * 60_000 });
    seen.cache = { cached, written: this.options.caching === "opt-in" ? tokens - cached : 0 };
  }

  private async transcribe(bytes: Buffer, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const headers = { "content-type": request.headers["content-type"] ?? "" };
    const form = await new Response(bytes, { headers }).formData();
    const file = form.get("file") as File;
    if (!AUDIO_NAME.test(file.name)) return this.refuse(response, { status: 400, message: "Invalid file format." });
    this.uploads.push({ name: file.name, model: `${form.get("model")}`, bytes: Buffer.from(await file.arrayBuffer()) });
    sendJson(response, 200, { text: this.transcript, usage: { type: "tokens", input_tokens: 30, output_tokens: 5 } });
  }

  private refuse(response: ServerResponse, failure: Failure): void {
    if (failure.retryAfter !== undefined) response.setHeader("retry-after", failure.retryAfter);
    sendJson(response, failure.status, renderFailure(failure, this.options));
  }
}

function sendJson(response: ServerResponse, status: number, body: Json): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function serverSentEvent(event: Json): string {
  const data = typeof event === "string" ? event : JSON.stringify(event);
  return `${event.type ? `event: ${event.type}\n` : ""}data: ${data}\n\n`;
}
