/** The longest that a chat keeps the right of way, and the longest that another chat's step waits. */
export const LONGEST_HOLD_MS = 100;

interface Waiting {
  chat: string;
  since: number;
  go(): void;
}

/**
 * Lets a user's command overtake the work of other chats. Answering a command takes about ten rounds of the event loop, and
 * each round would otherwise first run a step of every job.
 */
export class RightOfWay {
  private readonly holders = new Map<string, NodeJS.Timeout>();
  private waiting: Waiting[] = [];
  /** A step has run in this round of the event loop. */
  private isRoundTaken = false;
  private timer: NodeJS.Timeout | undefined;

  claim(chat: string): void {
    if (this.holders.has(chat)) return;
    this.holders.set(chat, setTimeout(() => this.release(chat), LONGEST_HOLD_MS).unref());
    // The command may have to wait for its own chat's job, as /stop does.
    for (const step of this.waiting) if (step.chat === chat) step.go();
    this.waiting = this.waiting.filter((step) => step.chat !== chat);
  }

  release(chat: string): void {
    clearTimeout(this.holders.get(chat));
    if (this.holders.delete(chat)) this.admit();
  }

  /** Resolves when a job of this chat may take its next step: one step in each round, in order of arrival. */
  giveWay(chat: string): Promise<void> {
    if (this.holders.has(chat)) return Promise.resolve();
    return new Promise((go) => {
      this.waiting.push({ chat, since: performance.now(), go });
      this.admit();
    });
  }

  /** Waits only while a command is answered. Edits that come together then still share one commit. */
  giveWayIfClaimed(chat: string): Promise<void> {
    return this.holders.size > 0 ? this.giveWay(chat) : Promise.resolve();
  }

  private admit(): void {
    const [next] = this.waiting;
    if (!next || this.isRoundTaken) return;
    clearTimeout(this.timer);
    const leftMs = this.holders.size > 0 ? next.since + LONGEST_HOLD_MS - performance.now() : 0;
    if (leftMs > 0) {
      this.timer = setTimeout(() => this.admit(), leftMs);
      return;
    }
    this.isRoundTaken = true;
    setImmediate(() => {
      this.isRoundTaken = false;
      this.admit();
    });
    this.waiting.shift();
    next.go();
  }
}

/** There is one event loop, so all chats share one right of way. */
export const rightOfWay: RightOfWay = new RightOfWay();
