import type { History } from "../agent/agent.ts";
import type { Message } from "../model/model.ts";

/** One for each stored history, since an agent keeps what it learns of a conversation by that object. */
const histories = new WeakMap<History, HeldHistory>();

/**
 * The history for a turn that may start before its message is `whole`. The prompt waits in memory, so the model can be
 * asked at once. The reply is stored only once the message is whole, and an agent stores a reply before it runs the
 * reply's tools. If `whole` rejects, the turn leaves nothing behind.
 */
export function heldUntilWhole(stored: History, whole: Promise<void> | undefined): HeldHistory {
  const history = histories.get(stored) ?? new HeldHistory(stored);
  histories.set(stored, history);
  history.hold(whole);
  return history;
}

class HeldHistory implements History {
  /** Resolves once all that was held is stored. */
  released: Promise<void> = Promise.resolve();
  /** The whole conversation, while its end is not stored. */
  private draft: Message[] | undefined;
  private awaitsPrompt = false;

  constructor(private readonly stored: History) {}

  get messages(): readonly Message[] {
    return this.draft ?? this.stored.messages;
  }

  hold(whole: Promise<void> | undefined): void {
    this.draft = whole && [...this.stored.messages];
    this.awaitsPrompt = whole !== undefined;
    this.released = whole ? this.storeAfter(whole) : Promise.resolve();
    // The turn learns of a failure at its next write, or at its end.
    this.released.catch(() => {});
  }

  async append(message: Message): Promise<void> {
    if (this.awaitsPrompt) {
      this.draft?.push(message);
      this.awaitsPrompt = message.role !== "user";
      return;
    }
    await this.released;
    await this.stored.append(message);
  }

  async replace(messages: readonly Message[]): Promise<void> {
    await this.released;
    await this.stored.replace(messages);
  }

  private async storeAfter(whole: Promise<void>): Promise<void> {
    await whole.finally(() => {
      this.awaitsPrompt = false;
    });
    for (const message of this.messages.slice(this.stored.messages.length)) await this.stored.append(message);
    this.draft = undefined;
  }
}
