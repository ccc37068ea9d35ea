import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import { randomId } from "../../util/text.ts";
import type { Handled, Host } from "../adapter.ts";
import { EventStreams } from "./events.ts";
import type { Answers, ChatView, Overview } from "./view.ts";

const CHAT_ID = /^[a-z]{1,16}:[\w.:-]{1,64}$/;
const MAX_BODY_BYTES = 256 * 1024;
const SESSIONS_PAGE = { usual: 50, most: 200 };
const TRACE_PAGE = { usual: 20, most: 50 };
/** A command that takes longer is answered in the event stream only. Proxies give up at about 30 seconds. */
const ANSWER_WITHIN_MS = 20_000;
const STATUS_OF = { done: 200, queued: 202, invalid: 400, conflict: 409 } as const;

const messageSchema = z.union([z.strictObject({ text: z.string() }), z.strictObject({ button: z.string().max(64) })]);

/** Everything under /api/sessions. */
export function sessionRoutes(overview: Overview, host: () => Host | undefined): Hono<{ Bindings: HttpBindings }> {
  const routes = new Hono<{ Bindings: HttpBindings }>();
  const streams = new EventStreams(overview);
  const existing = async (context: Context): Promise<ChatView> =>
    (await overview.chat(idOf(context))) ?? fail(404, `There is no chat ${idOf(context)}.`);
  /** A web chat begins with its first message. Any other has to begin on its own platform. */
  const addressed = async (context: Context): Promise<string> =>
    idOf(context).startsWith("web:") ? idOf(context) : (await existing(context)).id;

  routes.get("/", async (context) => {
    const offset = numberOf("offset", context.req.query("offset")) ?? 0;
    const end = offset + limitOf(context, SESSIONS_PAGE);
    const ids = await overview.chatsWithGoals();
    const chats = await Promise.all(ids.slice(offset, end).map((id) => overview.chat(id)));
    const sessions = chats.flatMap((chat) => (chat?.goal ? [{ id: chat.id, goal: chat.goal }] : []));
    return context.json({
      sessions,
      total: ids.length,
      next: end < ids.length ? end : null,
    } satisfies Answers["sessions"]);
  });

  routes.get("/:id/goal", async (context) => {
    const chat = await overview.chat(idOf(context));
    return context.json(chat?.goal ?? fail(404, `The chat ${idOf(context)} has no goal.`));
  });

  routes.get("/:id/trace", async (context) => {
    const chat = await existing(context);
    const { count, kept, range } = chat.turns;
    const running = await chat.running();
    const oldest = Math.max(0, count - kept);
    const to = Math.min(numberOf("before", context.req.query("before")) ?? count, count);
    const from = Math.max(oldest, to - limitOf(context, TRACE_PAGE));
    const turns = (await range(from, to)).map(({ sequence, value }) => ({ sequence, ...value }));
    return context.json({ turns, running, next: from > oldest ? from : null } satisfies Answers["trace"]);
  });

  routes.get("/:id/trace/:sequence/diff", async (context) => {
    const sequence = numberOf("The turn's sequence", context.req.param("sequence")) ?? 0;
    return context.json({
      diff: await (await existing(context)).diff(sequence).catch(refusedAs(404)),
    } satisfies Answers["diff"]);
  });

  routes.get("/:id/events", async (context) => {
    const lastId = numberOf("Last-Event-ID", context.req.header("last-event-id") || undefined);
    const stream = await streams.open(await addressed(context), lastId, context.env.outgoing);
    // The second header keeps nginx from holding events back.
    return context.body(stream, 200, { "content-type": "text/event-stream", "x-accel-buffering": "no" });
  });

  const onError = (context: Context): never => {
    // The rest of the body stays unread, so the connection cannot carry another request.
    context.header("connection", "close");
    return fail(413, `The body is over ${MAX_BODY_BYTES} bytes. Send a shorter message.`);
  };
  routes.post("/:id/messages", bodyLimit({ maxSize: MAX_BODY_BYTES, onError }), async (context) => {
    const body =
      messageSchema.safeParse(await context.req.json().catch(() => undefined)).data ??
      fail(400, 'The body must be JSON such as {"text": "Hello"}, or {"button": "<its data>"}.');
    const chat = await addressed(context);
    const content = "button" in body ? { text: body.button, isButton: true } : body;
    const sender = { id: "http", name: "HTTP API" };
    const acceptance = await host()
      ?.receive({
        id: `http-${randomId()}`,
        chat,
        sender,
        isPrivate: chat.startsWith("web:"),
        isTrusted: true,
        ...content,
      })
      .catch(refusedAs(409));
    if (acceptance?.status !== "accepted") return fail(503, "The message was not stored. Send it again in a moment.");
    const { outcome, replies } = await orQueued(acceptance.handled);
    const status = STATUS_OF[outcome];
    return context.json({ outcome, replies, error: status < 400 ? undefined : replies.join("\n") }, status);
  });
  return routes;
}

function orQueued(handled: Promise<Handled>): Promise<Handled> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ANSWER_WITHIN_MS, { outcome: "queued", replies: [] }).unref();
    void handled.then(resolve).finally(() => clearTimeout(timer));
  });
}

function idOf(context: Context): string {
  const given = context.req.param("id") ?? "";
  const id = given.includes(":") ? given : `web:${given}`;
  return CHAT_ID.test(id) ? id : fail(400, "A chat's name is 1 to 64 letters, digits, dots, dashes or underscores.");
}

function numberOf(name: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  return /^\d{1,15}$/.test(text) ? Number(text) : fail(400, `${name} must be a whole number, 0 or more.`);
}

function limitOf(context: Context, { usual, most }: typeof TRACE_PAGE): number {
  const limit = numberOf("limit", context.req.query("limit")) ?? usual;
  return limit >= 1 && limit <= most ? limit : fail(400, `limit must be from 1 to ${most}.`);
}

function refusedAs(status: 404 | 409): (error: unknown) => never {
  return (error) => {
    throw error instanceof Refusal ? new HTTPException(status, { message: error.message }) : error;
  };
}

function fail(status: HTTPException["status"], message: string): never {
  throw new HTTPException(status, { message });
}
