import type { Fault as DiscordFault } from "../../test/support/fake-discord.ts";
import type { Reply } from "../../test/support/fake-model.ts";
import type { Fault as TelegramFault } from "../../test/support/fake-telegram.ts";
import { Random } from "./random.ts";

const PERCENT_OF_CALLS = 8;

export const TELEGRAM_FAULTS: TelegramFault[] = [
  { status: 429, retryAfter: 1 },
  { status: 500 },
  { status: 502, afterAccepting: true },
  { status: "drop" },
  { status: "drop", afterAccepting: true },
];

export const DISCORD_FAULTS: DiscordFault[] = [
  { status: 429, retryAfter: 0.3 },
  { status: 500 },
  { status: 502, afterAccepting: true },
  { status: 0 },
  { status: 0, afterAccepting: true },
];

/** Each is laid over the reply that the model would have given. */
export const MODEL_FAULTS: Reply[] = [
  { error: { status: 429, message: "Rate limit reached." } },
  { error: { status: 503, message: "The server is overloaded." } },
  { cut: true },
  { streamError: { message: "The server had an error.", type: "server_error" } },
];

/** Decides which calls fail, and counts them. */
export class Faults {
  readonly injected = { telegram: 0, discord: 0, model: 0 };
  isCalm = true;
  private readonly seed: number;

  constructor(seed: number) {
    this.seed = seed;
  }

  source<Fault>(fake: keyof Faults["injected"], choices: Fault[]): () => Fault | undefined {
    const random = new Random(this.seed, `${fake} faults`);
    return () => {
      if (this.isCalm || !random.percent(PERCENT_OF_CALLS)) return undefined;
      this.injected[fake]++;
      return random.pick(choices);
    };
  }
}
