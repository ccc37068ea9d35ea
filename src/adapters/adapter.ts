import { z } from "zod";

/** A file the user sent. It is fetched later with `Adapter.download`, possibly after a restart. */
export const attachmentSchema = z.object({
  kind: z.enum(["photo", "document", "voice", "unsupported"]),
  /** The sender's name for the file, not yet safe as a path. For `unsupported`, the kind: "sticker", "location". */
  name: z.string(),
  size: z.number().optional(),
  reference: z.string(),
  /** The file is from a message that the user points at. Anyone may have sent that message, so it is never a contract. */
  isQuoted: z.boolean().optional(),
});
export type Attachment = z.infer<typeof attachmentSchema>;

/** Where a new goal is to work. A `folder` is under the workspace, and "" is its top. */
export const placeSchema = z.union([
  z.strictObject({ folder: z.string().max(1000) }),
  z.strictObject({ repository: z.string().trim().min(1).max(1000) }),
]);
export type Place = z.infer<typeof placeSchema>;

export const incomingSchema = z.object({
  /** Unique in its chat, and the same when the platform delivers the update again. */
  id: z.string(),
  chat: z.string(),
  /** For a topic of a private chat, that chat. */
  parent: z.string().optional(),
  sender: z.object({ id: z.string(), name: z.string(), roles: z.array(z.string()).optional() }),
  /** Markdown as typed, without the bot's own mention or `@name` suffix. For a button press, the button's `data`. */
  text: z.string(),
  isPrivate: z.boolean(),
  isButton: z.boolean().optional(),
  /** Goalpost has sent this command in the sender's name. */
  isAutomatic: z.boolean().optional(),
  /** For a /stop in a chat that tasks share, the tags of those that it was passed on to. */
  alsoStops: z.array(z.string()).optional(),
  /** The sender already proved who they are: the terminal's user, or the holder of the HTTP token. */
  isTrusted: z.boolean().optional(),
  /** The message did not address the bot, and counts only because of the chat that it was sent in. */
  isOverheard: z.boolean().optional(),
  /** The client may have split this message, so the sender's next message may continue it. */
  mayContinue: z.boolean().optional(),
  /** The original author of a forwarded message. Unless the author is the sender, the text is in `quoted`. */
  forwardedFrom: z.string().optional(),
  /** The client sends a comment before the messages that it forwards. Any such messages arrive within this time. */
  forwardsWithinMs: z.number().optional(),
  attachments: z.array(attachmentSchema).optional(),
  /** What the user points at, such as the message replied to. Anyone may have written it. */
  quoted: z.string().optional(),
  /** The command comes from a form that shows nothing of the chat's goal, and may have been open for long. */
  isFromForm: z.boolean().optional(),
  /** The command runs only while the chat's goal has this id. With "", only while the chat has no goal. */
  forGoal: z.string().optional(),
  /** For a command that sets a goal. The chat moves there in the write that starts the goal, or not at all. */
  place: placeSchema.optional(),
  /** The sender will ask `Host.stateOf` what has become of this command. */
  isFollowed: z.boolean().optional(),
  /** This is no message, but takes back the command with this id, even one that has yet to arrive. */
  cancels: z.string().optional(),
});
export type Incoming = z.infer<typeof incomingSchema>;

export const buttonSchema = z.object({
  label: z.string(),
  /** At most 64 bytes. Comes back as the text of an `Incoming` with `isButton`. */
  data: z.string(),
  /** What to type instead, where there are no buttons. */
  typed: z.string().optional(),
  /** `data` names a command, and pressing opens its `form`. A platform without forms leaves the button out. */
  opensForm: z.boolean().optional(),
});
export type Button = z.infer<typeof buttonSchema>;

export const outgoingSchema = z.object({
  /** At most 16 characters, and the same on every retry, so that a platform can drop a repeat. */
  id: z.string(),
  markdown: z.string(),
  loud: z.boolean(),
  /** The start of the chat's objective, as plain text. It tells tasks apart where they share one conversation. */
  about: z.string().optional(),
  /** Parts of `markdown` to leave out where the reader can neither answer nor send a command. */
  advice: z.array(z.string()).optional(),
  buttons: z.array(buttonSchema).optional(),
  /** With `isForViewing`, an image may be sent as a photo, which a platform compresses. */
  file: z.object({ path: z.string(), name: z.string(), isForViewing: z.boolean().optional() }).optional(),
  /** The id of the user to mention, on platforms where `loud` alone may not trigger a notification. */
  mention: z.string().optional(),
  /** The id of the `Incoming` that this message answers. */
  answers: z.string().optional(),
});
export type Outgoing = z.infer<typeof outgoingSchema>;

/** `link` is Markdown that reads well after the word "in", such as "[its thread](…)". `hint` says how to use it. */
export const threadSchema = z.object({ chat: z.string(), link: z.string(), hint: z.string().optional() });
export type Thread = z.infer<typeof threadSchema>;

/** One row of the command table, as menus and slash registration need it. */
export interface CommandInfo {
  name: string;
  description: string;
  /** The one free-text argument, if the command takes any. */
  argument?: { description: string; suggestions: readonly string[] };
  acceptsFile?: boolean;
  /** A submitted form is the command followed by one line for each filled field: its `prefix`, then the value. */
  form?: { title: string; fields: readonly FormField[] };
}

export interface FormField {
  label: string;
  prefix: string;
  placeholder: string;
  required?: boolean;
  multiline?: boolean;
}

export type Acceptance =
  /**
   * Stored: an answer follows through `prepare`. `handled` settles once a command has run, or at once for a message.
   * A `notice` tells the sender where it went, if they may expect another chat.
   */
  | { status: "accepted"; handled: Promise<Handled>; notice?: string }
  | { status: "duplicate" }
  /** Not stored. The adapter shows any `notice` to the sender, as plain text and without retrying. */
  | { status: "refused"; notice?: string };

export interface Handled {
  /** `conflict`: the chat's current state forbids the command. `invalid`: the input is wrong. */
  outcome: "done" | "queued" | "conflict" | "invalid";
  replies: string[];
  /** Why a command was refused, in plain text and without a fix that needs a chat. */
  refusal?: string;
}

/** What has become of a followed command. It is `queued` until it ends, and a slow one tells its `progress`. */
export const commandStateSchema = z.object({
  outcome: z.enum(["queued", "done", "conflict", "invalid", "cancelled"]),
  replies: z.array(z.string()),
  progress: z.object({ text: z.string(), percent: z.number().optional() }).optional(),
});
export type CommandState = z.infer<typeof commandStateSchema>;
export type Progress = NonNullable<CommandState["progress"]>;

/** The gateway as an adapter sees it. */
export interface Host {
  readonly commands: readonly CommandInfo[];
  /** Resolves once the update is stored, and rejects otherwise. Confirm the update to the platform only afterwards. */
  receive(incoming: Incoming): Promise<Acceptance>;
  /** Undefined for a command that is not followed, has not arrived, or is no longer kept. */
  stateOf(chat: string, id: string): Promise<CommandState | undefined>;
  /** The chat blocked or removed the bot. */
  chatGone(chat: string, reason: string): Promise<void>;
  chatMoved(from: string, to: string): Promise<void>;
  /** This platform's chats that have a goal or an unanswered message. */
  busyChats(): Promise<string[]>;
  /** Whether messages in this chat are for the bot even when they do not address it. */
  listensIn(chat: string): boolean;
  /** Whether this user's goal in this chat is blocked until the user answers. */
  awaitsAnswer(chat: string, user: string): Promise<boolean>;
  /** One small stored value per adapter, such as how far it has read. */
  recall<T>(schema: z.ZodType<T>): Promise<T | undefined>;
  remember(value: unknown): Promise<void>;
}

/** One platform call, which first waits for the platform's rate limits. Resolves to the new message's id. */
export type SendChunk = () => Promise<string>;

/** Translates between one platform and the gateway, and decides nothing. */
export interface Adapter {
  /** The prefix of this platform's chat ids. */
  readonly platform: string;
  /** The users and roles that the settings admit. Absent where every sender `isTrusted`. */
  readonly allowlist?: { users: readonly string[]; roles: readonly string[] };
  /**
   * Connects and stays connected. Resolves once the host has received the updates that arrived while the bot was down.
   * Rejects, with a `Refusal`, only when retrying cannot help, as with a wrong token.
   */
  start(host: Host): Promise<void>;
  stop(): Promise<void>;
  /** Resolves once the host has received every update that has arrived so far. May reject when `signal` aborts. */
  caughtUp?(signal: AbortSignal): Promise<unknown>;
  health(): Health;
  /** The calls that deliver `message`, the same list every time. They fail with a `DeliveryError` and never retry. */
  prepare(chat: string, message: Outgoing): SendChunk[];
  /** Whether the chat is near its rate limit. The remaining calls are kept for messages other than progress. */
  isCongested?(chat: string): boolean;
  /** Whether the answer to this `Incoming.id` can be delivered even where the bot may not write. */
  canAnswer?(incoming: string): boolean;
  /** The platform shows attached files in place, so long text is better sent as a file. */
  readonly takesFiles?: boolean;
  /** Present on platforms where a goal gets a live card. A card always fits in one message. */
  readonly cards?: {
    /** Fails with `rejected` when the message is deleted or can no longer be edited. */
    edit(chat: string, messageId: string, card: Outgoing): Promise<void>;
    /** Replaces only the buttons of any message. A split message has its buttons on the last chunk. */
    setButtons(chat: string, messageId: string, buttons: Button[]): Promise<void>;
    /** A missing permission to pin is not an error. */
    pin(chat: string, messageId: string, pinned: boolean): Promise<void>;
  };
  /** Opens a new chat beside `chat`, which may be shown within it. Fails with a `Refusal` that says how to allow threads. */
  openThread?(chat: string, title: string): Promise<Thread>;
  /** A user's roles now. Undefined when the platform cannot be asked. */
  rolesOf?(chat: string, user: string): Promise<string[] | undefined>;
  /** Shows "typing" for about five seconds. */
  typing?(chat: string): Promise<void>;
  /** Shows a reply as it is written. The finished reply still arrives through `prepare`. */
  stream?(chat: string, text: string): void;
  /** Shows one line about what is running. `line` is undefined when the chat is idle. */
  showStatus?(chat: string, line: string | undefined): void;
  /** Prints a permanent line for a command that the agent has run. */
  showCommand?(chat: string, command: { summary: string; failed: boolean; exitCode?: number | null }): void;
  /** Fails with a `Refusal` if the file is over `maxBytes` or the platform no longer has it. */
  download?(attachment: Attachment, maxBytes: number, signal: AbortSignal): Promise<Buffer>;
  /** A route for the HTTP server to mount. `handle` checks the webhook's secret itself. */
  readonly webhook?: { path: string; handle(request: Request): Promise<Response> };
}

export interface Health {
  ok: boolean;
  detail: string;
}

export type DeliveryProblem =
  /** A rate limit, a server error or a network fault. */
  | { kind: "retry"; afterMs?: number }
  /** This message will never be accepted, though others may be. */
  | { kind: "rejected" }
  /** The bot can no longer write to the chat. */
  | { kind: "gone" }
  | { kind: "moved"; to: string };

export class DeliveryError extends Error {
  constructor(
    message: string,
    readonly problem: DeliveryProblem,
  ) {
    super(message);
  }
}
