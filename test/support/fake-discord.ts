import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { type CHANNEL_TYPES, DiscordChat, type Interaction, USER } from "./discord/chat.ts";
import { FakeGateway, GUILD, TOKEN } from "./discord/gateway.ts";
import { answer, type Call } from "./discord/rest.ts";
import { ApiError, type Json } from "./discord/rules.ts";
import type { FakePlatform } from "./platform.ts";
import { until } from "./until.ts";

export interface Fault {
  /** 0 cuts the connection without an answer. */
  status: number;
  code?: number;
  /** In seconds. */
  retryAfter?: number;
  times?: number;
  /** The call takes effect, and only its answer fails. */
  afterAccepting?: boolean;
}

export interface FakeDiscordOptions {
  /** A sixth send or edit in one channel within five seconds is a violation, and gets a 429. */
  enforceRates?: boolean;
  fault?: (call: Call) => Fault | undefined;
}

const DISCORD_EPOCH = 1_420_070_400_000;
const RATE = { calls: 5, perMs: 5000 };

/** Discord's REST API, gateway and file host on one loopback port. */
export class FakeDiscord implements FakePlatform {
  readonly name = "discord";
  readonly token = TOKEN;
  readonly user = USER;
  readonly origin: string;
  readonly env: Record<string, string>;
  readonly gateway: FakeGateway;
  readonly violations: string[] = [];
  readonly calls: Call[] = [];
  /** Every mention that would have notified someone. */
  readonly pings: string[] = [];
  readonly interactions: Interaction[] = [];
  readonly chats = new Map<string, DiscordChat>();
  /** Role ids by user id. */
  readonly roles = new Map<string, string[]>();
  /** The permissions of each role. By default, everyone may view channels and read their history. */
  readonly permissions = new Map([[GUILD, String((1 << 10) | (1 << 16))]]);
  readonly uploads = new Map<string, Buffer>();
  commands?: Json[];
  /** Asked about every API call. */
  fault?: (call: Call) => Fault | undefined;
  private readonly faults: (Fault & { pattern: RegExp | string; times: number })[] = [];
  private readonly recentCalls = new Map<string, number[]>();
  private lastId = 0n;

  static async start(options: FakeDiscordOptions = {}): Promise<FakeDiscord> {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    return new FakeDiscord(server, options);
  }

  private constructor(
    private readonly server: Server,
    private readonly options: FakeDiscordOptions,
  ) {
    const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    this.origin = `http://${address}`;
    this.env = { DISCORD_BOT_TOKEN: TOKEN, DISCORD_API_ROOT: `${this.origin}/api`, DISCORD_ALLOWED_USERS: USER };
    this.gateway = new FakeGateway(server, `ws://${address}`, this.violations);
    this.fault = options.fault;
    server.keepAliveTimeout = 60_000;
    server.on("request", (request, response) => {
      this.serve(request, response).catch((error) => {
        // A request that never arrived whole is a killed bot, and no fault of its code.
        if (request.complete) this.violations.push(`${request.method} ${request.url}: ${error}`);
        response.destroy();
      });
    });
  }

  async connected(): Promise<void> {
    await until(async () => this.commands && (await this.gateway.isAlive()), "a bot on the Discord gateway");
  }

  openChat(kind: keyof typeof CHANNEL_TYPES = "private", { id = this.nextId() } = {}): DiscordChat {
    const chat = new DiscordChat(this, id, kind);
    this.chats.set(chat.channel, chat);
    return chat;
  }

  /** Fails the next calls whose route, such as `POST /channels/123/messages`, matches or contains `pattern`. */
  fail(pattern: RegExp | string, fault: Fault) {
    this.faults.push({ times: 1, ...fault, pattern });
  }

  /** Cuts the gateway connection, or closes it with `code`. */
  dropSocket({ resumable = true, code }: { resumable?: boolean; code?: number } = {}) {
    this.gateway.drop(resumable, code);
  }

  /** Turns Message Content off in the developer portal. */
  disallowIntent() {
    this.gateway.allowsMessageContent = false;
  }

  /** A snowflake: ids rise with time. */
  nextId(): string {
    const now = BigInt(Date.now() - DISCORD_EPOCH) << 22n;
    this.lastId = (now > this.lastId ? now : this.lastId) + 1n;
    return String(this.lastId);
  }

  async close(): Promise<void> {
    this.gateway.close();
    this.server.close().closeAllConnections();
    await once(this.server, "close");
  }

  private async serve(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url ?? "", this.origin);
    const content = await readBody(request);
    if (url.pathname.startsWith("/attachments/")) {
      if (request.headers.authorization) this.violations.push("The token was sent to the file host");
      const bytes = this.uploads.get(url.pathname.split("/")[2]);
      return void response.writeHead(bytes ? 200 : 404).end(bytes);
    }
    const route = `${request.method} ${decodeURIComponent(url.pathname).replace(/^\/api\/v10/, "")}`;
    const call: Call = { route, query: Object.fromEntries(url.searchParams), at: Date.now(), ...content };
    this.calls.push(call);
    const fault = this.injectedFault(call) ?? this.rateLimit(call);
    const [status, body] = !fault || fault.afterAccepting ? this.run(call, request.headers.authorization) : [];
    if (!fault) return reply(response, status, body);
    // The bot did try to acknowledge.
    this.interactions.findLast(({ token }) => route.endsWith(`${token}/callback`))?.settle();
    if (fault.status === 0) return void response.destroy();
    const retryAfter = fault.status === 429 ? (fault.retryAfter ?? 1) : undefined;
    if (retryAfter !== undefined) response.setHeader("Retry-After", retryAfter);
    reply(response, fault.status, { message: "Injected fault", code: fault.code ?? 0, retry_after: retryAfter });
  }

  private run(call: Call, authorization: string | undefined): [number, Json] {
    try {
      const hasOwnToken = /^\w+ \/(interactions|webhooks)\//.test(call.route);
      if (!hasOwnToken && authorization !== `Bot ${TOKEN}`) throw new ApiError(401, 0, "401: Unauthorized");
      const body = answer(this, call);
      return [body === undefined ? 204 : 200, body];
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.isViolation) this.violations.push(`${call.route}: ${error.message}`);
      return [error.status, { message: error.message, code: error.code }];
    }
  }

  private injectedFault(call: Call): Fault | undefined {
    const fault = this.faults.find(
      ({ pattern, times }) =>
        times > 0 && (typeof pattern === "string" ? call.route.includes(pattern) : pattern.test(call.route)),
    );
    if (fault) fault.times--;
    return fault ?? this.fault?.(call);
  }

  private rateLimit({ route, at }: Call): Fault | undefined {
    const bucket = /^(POST|PATCH) \/channels\/\d+\/messages/.exec(route)?.[0];
    if (!this.options.enforceRates || !bucket) return undefined;
    const recent = (this.recentCalls.get(bucket) ?? []).filter((time) => at - time < RATE.perMs);
    if (recent.length < RATE.calls) return void this.recentCalls.set(bucket, [...recent, at]);
    this.violations.push(`${route}: over ${RATE.calls} calls in ${RATE.perMs} ms`);
    return { status: 429, retryAfter: (recent[0] + RATE.perMs - at) / 1000 };
  }
}

async function readBody(request: IncomingMessage): Promise<Pick<Call, "body" | "file">> {
  const bytes = await buffer(request);
  const type = request.headers["content-type"] ?? "";
  if (!type.startsWith("multipart/")) return { body: bytes.length > 0 ? JSON.parse(String(bytes)) : undefined };
  const form = await new Response(bytes, { headers: { "content-type": type } }).formData();
  const file = form.get("files[0]") as File;
  const body = JSON.parse(String(form.get("payload_json")));
  return { body, file: { name: file.name, bytes: Buffer.from(await file.arrayBuffer()) } };
}

function reply(response: ServerResponse, status = 200, body?: Json) {
  if (body !== undefined) response.setHeader("Content-Type", "application/json");
  response.writeHead(status).end(JSON.stringify(body));
}
