import { z } from "zod";

/** A file the user sent. It is fetched later with `Adapter.download`, possibly after a restart. */
export const attachmentSchema = z.object({
  kind: z.enum(["photo", "document", "voice", "unsupported"]),
  /** As the sender named it, so not yet safe as a path. For `unsupported`, what it is: "sticker", "location". */
  name: z.string(),
  size: z.number().optional(),
  reference: z.string(),
  /** It belongs to the message replied to. That may be anyone's, so it is never read as a contract. */
  isQuoted: z.boolean().optional(),
});
export type Attachment = z.infer<typeof attachmentSchema>;

export const incomingSchema = z.object({
  /** Unique in its chat, and the same when the platform delivers the update again. */
  id: z.string(),
  chat: z.string(),
  sender: z.object({ id: z.string(), name: z.string(), roles: z.array(z.string()).optional() }),
  /** Markdown as typed, without the bot's own mention or `@name` suffix. For a button press, the button's `data`. */
  text: z.string(),
  isPrivate: z.boolean(),
  isButton: z.boolean().optional(),
  /** The sender already proved who they are: the terminal's user, or the holder of the HTTP token. */
  isTrusted: z.boolean().optional(),
  /** It did not address the bot, and counts only because of where it was said. */
  isOverheard: z.boolean().optional(),
  /** The client may have split this message, so the sender's next one may be the rest of it. */
  mayContinue: z.boolean().optional(),
  /** Whose message this was. Unless that is the sender, its words are in `quoted`. */
  forwardedFrom: z.string().optional(),
  /** The client sends a comment before the messages that it forwards, and those would arrive within this time. */
  forwardsWithinMs: z.number().optional(),
  attachments: z.array(attachmentSchema).optional(),
  quoted: z.string().optional(),
});
export type Incoming = z.infer<typeof incomingSchema>;

export const buttonSchema = z.object({
  label: z.string(),
  /** At most 64 bytes. It comes back as the text of an `Incoming` with `isButton`. */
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
  /** Parts of `markdown` to leave out where the reader can neither answer nor send a command. */
  advice: z.array(z.string()).optional(),
  buttons: z.array(buttonSchema).optional(),
  /** With `isForViewing`, an image may be sent as a photo, which a platform compresses. */
  file: z.object({ path: z.string(), name: z.string(), isForViewing: z.boolean().optional() }).optional(),
  /** The id of the one user to mention, where a loud message alone may not buzz. */
  mention: z.string().optional(),
  /** The `Incoming.id` that this answers. */
  answers: z.string().optional(),
});
export type Outgoing = z.infer<typeof outgoingSchema>;

/** `link` is Markdown that follows "in". */
export const threadSchema = z.object({ chat: z.string(), link: z.string() });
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
  /** Stored: an answer follows through `prepare`. `handled` settles once a command has run, or at once for a message. */
  | { status: "accepted"; handled: Promise<Handled> }
  | { status: "duplicate" }
  /** Not stored. The adapter shows `notice`, if there is one, to the sender: plain text, one attempt. */
  | { status: "refused"; notice?: string };

export interface Handled {
  /** `conflict`: the chat's state forbids it now. `invalid`: the input is wrong. */
  outcome: "done" | "queued" | "conflict" | "invalid";
  replies: string[];
  /** Why a command was refused, in plain text and without a fix that needs a chat. */
  refusal?: string;
}

/** The gateway as an adapter sees it. */
export interface Host {
  readonly commands: readonly CommandInfo[];
  /** Resolves once the update is stored, and rejects if it is not: only confirm it to the platform afterwards. */
  receive(incoming: Incoming): Promise<Acceptance>;
  /** The chat blocked or removed the bot. */
  chatGone(chat: string, reason: string): Promise<void>;
  chatMoved(from: string, to: string): Promise<void>;
  /** This platform's chats with a goal or a message in hand. */
  busyChats(): Promise<string[]>;
  /** Whether a message here is for the bot without addressing it. */
  listensIn(chat: string): boolean;
  /** Whether this user's goal is blocked here, until they answer. */
  awaitsAnswer(chat: string, user: string): Promise<boolean>;
  /** One small stored value per adapter, such as how far it has read. */
  recall<T>(schema: z.ZodType<T>): Promise<T | undefined>;
  remember(value: unknown): Promise<void>;
}

/** One platform call, which first waits for the platform's rate limits. Resolves to the id of the message it made. */
export type SendChunk = () => Promise<string>;

/** Translates between one platform and the gateway, and decides nothing. */
export interface Adapter {
  /** The prefix of its chat ids. */
  readonly platform: string;
  /** Who the settings admit. Absent where every sender `isTrusted`. */
  readonly allowlist?: { users: readonly string[]; roles: readonly string[] };
  /**
   * Connects and stays connected. Resolves once what arrived while the bot was down has been received. Rejects, with
   * a `Refusal`, only when retrying cannot help, as with a wrong token.
   */
  start(host: Host): Promise<void>;
  stop(): Promise<void>;
  /** Resolves once what has arrived so far has been received. It may reject when `signal` aborts. */
  caughtUp?(signal: AbortSignal): Promise<unknown>;
  health(): Health;
  /** The calls that deliver `message`, the same list every time. They fail with a `DeliveryError` and never retry. */
  prepare(chat: string, message: Outgoing): SendChunk[];
  /** The chat has little of a slow rate limit left, and that is kept for what matters more than progress. */
  isCongested?(chat: string): boolean;
  /** The answer to this `Incoming.id` gets through even where the bot may not write. */
  canAnswer?(incoming: string): boolean;
  /** A file arrives as an attachment that opens in place, so long text is better sent as one. */
  readonly takesFiles?: boolean;
  /** Present where a goal gets a live card. A card is short enough for one step. */
  readonly cards?: {
    /** Fails with `rejected` when the message is deleted or can no longer be edited. */
    edit(chat: string, messageId: string, card: Outgoing): Promise<void>;
    /** Replaces the buttons of any message, and leaves the rest of it. They are on a message's last step. */
    setButtons(chat: string, messageId: string, buttons: Button[]): Promise<void>;
    /** Having no right to pin is no error. */
    pin(chat: string, messageId: string, pinned: boolean): Promise<void>;
  };
  /** A new chat beside `chat`. Fails with a `Refusal` that says how to allow it. */
  openThread?(chat: string, title: string): Promise<Thread>;
  /** A user's roles now. Undefined when the platform cannot be asked. */
  rolesOf?(chat: string, user: string): Promise<string[] | undefined>;
  /** Shows "typing" for about five seconds. */
  typing?(chat: string): Promise<void>;
  /** Shows a reply as it is written. The finished reply still arrives through `prepare`. */
  stream?(chat: string, text: string): void;
  /** Shows one line on what runs now, or nothing when the chat is idle. */
  showStatus?(chat: string, line: string | undefined): void;
  /** Leaves a line for a command that the agent has run. */
  showCommand?(chat: string, command: { summary: string; failed: boolean; exitCode?: number | null }): void;
  /** Fails with a `Refusal` for a file over `maxBytes` or one the platform no longer has. */
  download?(attachment: Attachment, maxBytes: number, signal: AbortSignal): Promise<Buffer>;
  /** A route for the HTTP server to mount. It checks its own secret. */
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
