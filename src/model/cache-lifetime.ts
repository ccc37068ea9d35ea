import type { AssistantMessage, CacheUse, Message, Usage } from "./model.ts";

const SHORT_LIFE_MS = 5 * 60_000;
const LONG_LIFE_MS = 60 * 60_000;

/** What cached input costs, as multiples of the input price. */
export const CACHE_PRICES = { read: 0.1, written: 1.25, writtenForHour: 2 } as const;
/** For each token: what the hour saves at a pause that outlasts five minutes, and what it costs more to write. */
const SAVING = CACHE_PRICES.written - CACHE_PRICES.read;
const SURCHARGE = CACHE_PRICES.writtenForHour - CACHE_PRICES.written;

/**
 * Chooses how long Claude keeps one request in its cache. Five minutes are cheaper until the conversation pauses for
 * longer, as at a slow gate or an approval. Such pauses recur, so each earns a credit of what the hour saves there, and
 * the hour is asked for until its surcharge on new input has used the credit up.
 */
export class CacheLifetime {
  private readonly last: CacheUse | undefined;
  private readonly credit: number = 0;

  /** A lifetime counts from the start of the request that last used the cache. */
  constructor(
    messages: readonly Message[],
    private readonly now: number = Date.now(),
  ) {
    this.last = messages.findLast((each): each is AssistantMessage => each.role === "assistant" && !!each.cache)?.cache;
    const pauseMs = now - (this.last?.at ?? 0);
    if (this.last && pauseMs <= LONG_LIFE_MS)
      this.credit = this.last.credit + (pauseMs > SHORT_LIFE_MS ? SAVING * this.last.tokens : 0);
  }

  get isLong(): boolean {
    return this.credit > 0;
  }

  /** What to store with the reply, for the next request's choice. Undefined if the request used no cache. */
  after(usage: Usage | undefined): CacheUse | undefined {
    const tokens = (usage?.cached ?? 0) + (usage?.written ?? 0);
    if (tokens === 0) return undefined;
    const growth = Math.max(0, tokens - (this.last?.tokens ?? 0));
    return { at: this.now, tokens, credit: Math.max(0, Math.round(this.credit - SURCHARGE * growth)) };
  }
}

/** Other models are cached without being asked, and for as long as their provider sees fit. */
export function cachesOnRequest({ api, name }: { api: string; name: string }): boolean {
  return api === "messages" || (api === "chat" && /claude|anthropic\//i.test(name));
}
