import { Hono } from "hono";
import { z } from "zod";
import { randomId } from "../../util/text.ts";
import type { Handled, Host } from "../adapter.ts";
import { addressedChat, bodyOfAtMost, fail, refusedAs } from "./input.ts";
import type { Uploads } from "./uploads.ts";
import type { Answers, Overview } from "./view.ts";

const MAX_BODY_BYTES = 256 * 1024;
const MAX_UPLOAD_MEGABYTES = 20;
/** A command that takes longer is answered in the event stream only. Proxies give up at about 30 seconds. */
const ANSWER_WITHIN_MS = 20_000;
const STATUS_OF = { done: 200, queued: 202, invalid: 400, conflict: 409 } as const;

const id = z
  .string()
  .regex(/^[\w-]{1,64}$/)
  .optional();
const files = z.array(z.strictObject({ id: z.string(), name: z.string().min(1).max(255) })).max(10);
const messageSchema = z.union([
  z.strictObject({ id, text: z.string(), files: files.optional() }),
  z.strictObject({ id, button: z.string().max(64) }),
]);
const MESSAGE_FORM = `The body must be JSON such as {"text": "Hello"}, or {"button": "<its data>"}. It may have an \
"id" of up to 64 letters, digits and dashes, and text may have up to 10 "files", each with an upload's "id" and a "name".`;

/** The routes that accept input: messages, and the files to attach to them. */
export function sendingRoutes(overview: Overview, uploads: Uploads, host: () => Host | undefined): Hono {
  const routes = new Hono();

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
    const acceptance = await host()
      ?.receive({
        id: `http-${body.id ?? randomId()}`,
        chat,
        sender: { id: "http", name: "HTTP API" },
        isPrivate: chat.startsWith("web:"),
        isTrusted: true,
        ...("button" in body ? { text: body.button, isButton: true } : { text: body.text }),
        attachments:
          attached && (await Promise.all(attached.map((file) => uploads.attach(file))).catch(refusedAs(400))),
      })
      .catch(refusedAs(409));
    if (acceptance?.status === "duplicate")
      return context.json({ outcome: "duplicate", replies: [] } satisfies Answers["sent"]);
    if (acceptance?.status !== "accepted") return fail(503, "The message was not stored. Send it again in a moment.");
    const { outcome, replies } = await orQueued(acceptance.handled);
    const status = STATUS_OF[outcome];
    const error = status < 400 ? undefined : replies.join("\n");
    return context.json({ outcome, replies, error } satisfies Answers["sent"], status);
  });
  return routes;
}

function orQueued(handled: Promise<Handled>): Promise<Handled> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ANSWER_WITHIN_MS, { outcome: "queued", replies: [] }).unref();
    void handled.then(resolve).finally(() => clearTimeout(timer));
  });
}
