/** What every platform's fake offers, so that one scenario runs against all of them. */
export interface FakePlatform {
  readonly name: string;
  /** The settings that point the program at this fake and allow its default user. */
  readonly env: Record<string, string>;
  /** Calls that broke one of the platform's rules. Injected faults are not listed. */
  readonly violations: string[];
  /** Resolves once a bot is listening. */
  connected(): Promise<void>;
  /** A new chat. `thread` is a forum topic or a Discord thread. */
  openChat(kind?: "private" | "group" | "thread"): FakeChat;
  close(): Promise<void>;
}

export interface FakeChat {
  /** The chat id as the gateway spells it. */
  readonly id: string;
  /** The bot's messages in order, each as it stands now. */
  readonly messages: SeenMessage[];
  /** Sends as a person would: in a group it addresses the bot, and a command uses the platform's own way. */
  say(text: string, options?: SayOptions): Promise<void>;
  /** Presses the button on `message`, by default the newest one that has it. A copy is a screen that lags behind. */
  press(label: string, options?: { from?: string; message?: SeenMessage }): Promise<void>;
  deleteMessage(message: SeenMessage): void;
}

export interface SayOptions {
  /** A user id. The default is the allowed user. */
  from?: string;
  file?: { name: string; bytes: Buffer; kind?: "document" | "photo" | "voice" };
  replyTo?: SeenMessage;
}

export interface SeenMessage {
  id: string;
  /** What a person reads: no markup. */
  text: string;
  loud: boolean;
  buttons: string[];
  file?: { name: string; bytes: Buffer };
  pinned: boolean;
  /** It has been pinned at some time, as a goal's card is. */
  everPinned: boolean;
  edits: number;
  deleted: boolean;
}
