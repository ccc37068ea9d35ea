import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { ApiError, demand } from "./rules.ts";

/** Keeps each update until the bot confirms it, by a later offset or by a webhook's 200. */
export class Updates {
  pending: { update_id: number }[] = [];
  webhook?: { url: string; secret_token?: string };
  /** Stands in for the network: the fake never connects to a webhook's URL. */
  webhookTarget?: (request: Request) => Promise<Response>;
  #lastId = 5000;
  #allowed?: string[];
  #wake?: (conflict?: string) => void;
  #isPosting = false;

  get isPolled() {
    return this.#wake !== undefined;
  }

  push(update: object) {
    if (this.#allowed?.length && !this.#allowed.some((kind) => kind in update)) return;
    this.pending.push({ ...update, update_id: ++this.#lastId });
    this.#wake?.();
    void this.#post();
  }

  /** After an idle week Telegram numbers updates from a random place. */
  renumberFrom(id: number) {
    this.#lastId = id - 1;
  }

  async get({ offset = 0, limit = 100, timeout = 0, allowed_updates }, response: ServerResponse) {
    if (this.webhook) throw new ApiError(409, "Conflict: can't use getUpdates method while webhook is active");
    demand(limit >= 1 && limit <= 100, "limit must be 1 to 100");
    this.#allowed = allowed_updates ?? this.#allowed;
    this.#wake?.("terminated by other getUpdates request; make sure that only one bot instance is running");
    this.pending = this.pending.filter((update) => update.update_id >= offset);
    if (this.pending.length === 0 && timeout > 0) {
      await new Promise<void>((resolve, reject) => {
        const wake = (conflict?: string) => {
          clearTimeout(timer);
          if (this.#wake === wake) this.#wake = undefined;
          if (conflict) reject(new ApiError(409, `Conflict: ${conflict}`));
          else resolve();
        };
        const timer = setTimeout(wake, Math.min(timeout, 50) * 1000);
        response.once("close", () => wake());
        this.#wake = wake;
      });
    }
    return this.pending.slice(0, limit);
  }

  setWebhook({ url, secret_token, allowed_updates }) {
    demand(/^https:\/\/[^/:]+(:(443|80|88|8443))?(\/|$)/.test(url), "bad webhook: an HTTPS URL must be provided");
    demand(/^[\w-]{1,256}$/.test(secret_token ?? "none"), "secret token contains unallowed characters");
    this.#allowed = allowed_updates ?? this.#allowed;
    this.webhook = { url, secret_token };
    this.#wake?.("terminated by setWebhook request");
    void this.#post();
    return true;
  }

  async #post() {
    if (this.#isPosting) return;
    this.#isPosting = true;
    while (this.webhook && this.webhookTarget && this.pending.length > 0) {
      const headers = { "X-Telegram-Bot-Api-Secret-Token": this.webhook.secret_token ?? "" };
      const request = new Request(this.webhook.url, { method: "POST", headers, body: JSON.stringify(this.pending[0]) });
      const response = await this.webhookTarget(request).catch(() => undefined);
      if (response?.ok) this.pending.shift();
      else await sleep(20);
    }
    this.#isPosting = false;
  }
}
