/** Bad input, or a request that cannot be met. The message names the cause and the fix, and is shown as it is. */
export class Refusal extends Error {
  /** A `chatFix` ends the message, and is left out where nobody can send a command. */
  constructor(
    readonly withoutChatFix: string,
    chatFix?: string,
  ) {
    super(chatFix ? `${withoutChatFix} ${chatFix}` : withoutChatFix);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a Node.js system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** A refusal of good input, because of what the chat is doing now. */
export class Conflict extends Refusal {}
