import { type ZodType, z } from "zod";
import { attachmentSchema, buttonSchema, incomingSchema, outgoingSchema, threadSchema } from "../adapters/adapter.ts";
import { loadSchema } from "../gateway/load.ts";
import { checkoutOrderSchema, taskCheckoutSchema, taskStartSchema } from "../tasks/starter.ts";
import type { Call } from "./link.ts";

/** A platform's next updates wait for this, so it is short. After it, the gateway keeps the message instead. */
export const PROMPT_MS = 3000;
const USUAL_MS = 15_000;
export const TRANSFER_MS = 5 * 60_000;
/** Room for a clone, a set-up and gates. */
const CHECKOUT_MS = 2 * 3_600_000;

function call<Input, Output = void>(
  name: string,
  input: ZodType<Input>,
  output: ZodType<Output> = z.void() as never,
  timeoutMs = USUAL_MS,
): Call<Input, Output> {
  return { name, input, output, timeoutMs };
}

const chat = z.string();
/** In base64. */
const bytes = z.string();

/** What a machine has to offer a task. */
const offerSchema = z.object({ agents: z.array(z.string()), models: z.array(z.string()), gitAccess: z.string() });
export type Offer = z.infer<typeof offerSchema>;

const reportSchema = z.object({
  load: loadSchema,
  offer: offerSchema,
  /** The chats with new events, each with the kinds of those. */
  changed: z.array(z.tuple([chat, z.array(z.string())])),
  /** The chats that it has given to another machine. */
  moved: z.array(chat),
});
export type Report = z.infer<typeof reportSchema>;

const machineStateSchema = z.object({
  name: z.string(),
  load: z.object({ busy: z.number(), waiting: z.number(), slots: z.number(), goals: z.number() }).optional(),
  isGone: z.boolean(),
});

const handledSchema = z.object({
  outcome: z.enum(["done", "queued", "conflict", "invalid"]),
  replies: z.array(z.string()),
});

/** What a machine asks of the gateway. */
export const toGateway = {
  join: call("join", z.object({ name: z.string(), version: z.string() })),
  leave: call("leave", z.void(), z.void(), 1000),
  report: call("report", reportSchema),
  /** Hands over the messages that were kept. With a platform, it first waits for that platform's backlog. */
  catchUp: call("catchUp", z.object({ platform: z.string().optional() })),
  machines: call("machines", z.void(), z.array(machineStateSchema)),
  /** Makes the platform's calls for a message, from step `from` up to `to` or to the end. */
  send: call(
    "send",
    z.object({ chat, message: outgoingSchema, bytes: bytes.optional(), from: z.int(), to: z.int().optional() }),
    z.object({ messageId: z.string(), isCongested: z.boolean() }),
  ),
  editCard: call("editCard", z.object({ chat, messageId: z.string(), card: outgoingSchema })),
  setButtons: call("setButtons", z.object({ chat, messageId: z.string(), buttons: z.array(buttonSchema) })),
  pinCard: call("pinCard", z.object({ chat, messageId: z.string(), pinned: z.boolean() })),
  typing: call("typing", chat, z.void(), PROMPT_MS),
  download: call(
    "download",
    z.object({ platform: z.string(), attachment: attachmentSchema, maxBytes: z.number() }),
    bytes,
    TRANSFER_MS,
  ),
  openThread: call("openThread", z.object({ chat, title: z.string() }), threadSchema),
  rolesOf: call("rolesOf", z.object({ chat, user: z.string() }), z.array(z.string()).optional()),
  admits: call("admits", z.object({ platform: z.string(), sender: incomingSchema.shape.sender }), z.boolean()),
  beginTask: call("beginTask", taskStartSchema),
};

/** A machine asks these of the gateway, which picks who does them. */
export const forTasks = {
  checkOut: {
    ...call("checkOut", checkoutOrderSchema, taskCheckoutSchema.optional(), CHECKOUT_MS),
    confirmsStopWithinMs: PROMPT_MS,
  },
  discard: call("discard", taskCheckoutSchema),
};

/** What the gateway asks of a machine. */
export const toMachine = {
  ping: call("ping", z.void(), reportSchema.pick({ load: true, offer: true }), PROMPT_MS),
  /** Gives, for each message, whether it is new. `canAnswer` is as `Adapter.canAnswer`. */
  receive: call(
    "receive",
    z.object({ chat, messages: z.array(incomingSchema.extend({ canAnswer: z.boolean().optional() })) }),
    z.array(z.boolean()),
    PROMPT_MS,
  ),
  /** Waits for the command with this id. */
  handled: call("handled", z.object({ chat, id: z.string() }), handledSchema, 2 * USUAL_MS),
  wake: call("wake", z.array(chat)),
  chatGone: call("chatGone", z.object({ chat, reason: z.string() }), z.void(), PROMPT_MS),
  inspect: call(
    "inspect",
    z.object({ method: z.string(), chat, args: z.array(z.unknown()) }),
    z.object({ json: z.unknown().optional(), bytes: bytes.optional() }),
  ),
};

/** The gateway asks this of itself, to tell a machine's silence from its own loss of the queue. */
export const echo = call("echo", z.void(), z.void(), PROMPT_MS);
