import { setTimeout as sleep } from "node:timers/promises";
import { type Context, Hono } from "hono";
import { z } from "zod";
import { randomId } from "../../util/text.ts";
import { type Acceptance, type CommandState, type Handled, type Host, type Incoming, placeSchema } from "../adapter.ts";
import { addressedChat, bodyOfAtMost, fail, refusedAs } from "./input.ts";
import type { Uploads } from "./uploads.ts";
import type { Answers, Overview } from "./view.ts";

const MAX_BODY_BYTES = 256 * 1024;
const MAX_UPLOAD_MEGABYTES = 20;
/** A command that takes longer is answered in the event stream only. Proxies give up at about 30 seconds. */
const ANSWER_WITHIN_MS = 20_000;
const QUEUED: Handled = { outcome: "queued", replies: [] };
const STATUS_OF = { done: 200, queued: 202, invalid: 400, conflict: 409 } as const;

const messageId = z.string().regex(/^[\w-]{1,64}$/);
const id = messageId.optional();
const goal = z.string().max(64).nullish();
const files = z.array(z.strictObject({ id: z.string(), name: z.string().min(1).max(255) })).max(10);
const messageSchema = z.union([
  z.strictObject({ id, text: z.string(), files: files.optional(), goal, place: placeSchema.optional() }),
  z.strictObject({ id, button: z.string().max(64) }),
]);
const MESSAGE_FORM = `The body must be JSON such as {"text": "Hello"}, or {"button": "<its data>"}. It may have an \
"id" of up to 64 letters, digits and dashes, and text may have up to 10 "files", each with an upload's "id" and a "name". \
A command may name its "goal" by id, and a new goal its "place": {"folder": "…"} or {"repository": "…"}.`;
const NOT_STORED = "The message was not stored. Send it again in a moment.";
const NOT_FOLLOWED = `No command with that id and a "goal" or a "place" has reached this chat lately.`;

type Stored = Exclude<Acceptance, { status: "refused" }>;

/** The routes that accept input: messages, the files to attach to them, and following or cancelling a command. */
export function sendingRoutes(overview: Overview, uploads: Uploads, host: () => Host | undefined): Hono {
  const routes = new Hono();

  async function deliver(chat: string, content: Pick<Incoming, "text"> & Partial<Incoming>): Promise<Stored> {
    const from = {
      chat,
      sender: { id: "http", name: "HTTP API" },
      isPrivate: chat.startsWith("web:"),
      isTrusted: true,
    };
    const acceptance = await host()
      ?.receive({ id: incomingId(randomId()), ...from, ...content })
      .catch(refusedAs(409));
    return acceptance && acceptance.status !== "refused" ? acceptance : fail(503, NOT_STORED);
  }

  const fileLimit = `The file is over ${MAX_UPLOAD_MEGABYTES} MB. Send a smaller one.`;
  routes.post("/uploads", bodyOfAtMost(MAX_UPLOAD_MEGABYTES * 1024 * 1024, fileLimit), async (context) => {
    const bytes = Buffer.from(await context.req.arrayBuffer());
    if (bytes.length === 0) fail(400, "The file is empty. Send its bytes as the body.");
    return context.json({ id: await uploads.keep(bytes) } satisfies Answers["upload"], 201);
  });

  const messageLimit = `The body is over ${MAX_BODY_BYTES} bytes. Send a shorter message.`;
  routes.post("/sessions/:id/messages", bodyOfAtMost(MAX_BODY_BYTES, messageLimit), async (context) => {
    const body =
      messageSchema.safeParse(await context.req.json().catch(() => undefined)).data ?? fail(400, MESSAGE_FORM);
    const chat = await addressedChat(overview, context);
    const attached = "files" in body && body.files?.length ? body.files : undefined;
    const acceptance = await deliver(chat, {
      id: incomingId(body.id ?? randomId()),
      ...("button" in body ? { text: body.button, isButton: true } : { text: body.text, ...conditionsOf(body) }),
      attachments: attached && (await Promise.all(attached.map((file) => uploads.attach(file))).catch(refusedAs(400))),
    });
    if (acceptance.status === "duplicate")
      return context.json({ outcome: "duplicate", replies: [] } satisfies Answers["sent"]);
    const { outcome, replies } = await Promise.race([
      acceptance.handled,
      sleep(ANSWER_WITHIN_MS, QUEUED, { ref: false }),
    ]);
    const status = STATUS_OF[outcome];
    const error = status < 400 ? undefined : replies.join("\n");
    return context.json({ outcome, replies, error } satisfies Answers["sent"], status);
  });

  const commandOf = async (context: Context): Promise<{ chat: string; id: string }> => ({
    chat: await addressedChat(overview, context),
    id: incomingId(messageId.safeParse(context.req.param("message")).data ?? fail(400, "That is not a message's id.")),
  });
  routes.get("/sessions/:id/messages/:message", async (context) => {
    const { chat, id } = await commandOf(context);
    const state = await (host() ?? fail(503, "The gateway is starting or stopping. Try again.")).stateOf(chat, id);
    return context.json((state ?? fail(404, NOT_FOLLOWED)) satisfies CommandState);
  });
  routes.delete("/sessions/:id/messages/:message", async (context) => {
    const { chat, id } = await commandOf(context);
    await deliver(chat, { text: "", cancels: id });
    return context.json({ outcome: "queued", replies: [] } satisfies Answers["sent"], 202);
  });
  return routes;
}

function incomingId(messageId: string): string {
  return `http-${messageId}`;
}

/** A command that names its goal or its place can be followed and cancelled. */
function conditionsOf({ goal, place }: { goal?: string | null; place?: Incoming["place"] }): Partial<Incoming> {
  if (goal === undefined && !place) return {};
  return { forGoal: goal === null ? "" : goal, place, isFollowed: true };
}
