import { imagesIn, type Message, type ModelRequest, type Usage } from "./model.ts";
import { SMALLEST_WINDOW } from "./probes.ts";
import { estimateRequest, TOKENS_PER_IMAGE } from "./tokens.ts";

const LARGE_REQUEST_TOKENS = 10_000;
const MISSES_IN_A_ROW = 5;
/** Only small windows are hidden, and a probe for a larger window would be costly. */
const LARGEST_HIDDEN_WINDOW = 33_000;
/** Fractions of the estimate. A count under `FAR_BELOW` is suspect, and so is one under `BELOW` that has not grown. */
const [FAR_BELOW, BELOW] = [0.6, 0.9];
/** In tokens. A goal's prompt is longer, and a smaller shortfall is the estimate's error. */
const LEAST_CUT = 150;

/** Detects, from a provider's token counts, problems that the provider does not report. */
export class UsageWatch {
  private misses = 0;
  /** The reported input tokens of each request, keyed by the request's last message. */
  private readonly counted = new WeakMap<Message, { messages: number; input: number; estimate: number }>();

  /** `mayDropInput` is only a suspicion, since tokenizers differ. */
  note(request: ModelRequest, usage: Usage): { neverCaches: boolean; mayDropInput: boolean } {
    const { messages } = request;
    const extended = messages.findLast((message, index) => this.counted.get(message)?.messages === index + 1);
    const last = messages.at(-1);
    const earlier = extended && extended !== last ? this.counted.get(extended) : undefined;
    const before = earlier?.input ?? 0;
    const isSmall = usage.cached === 0 && usage.input >= SMALLEST_WINDOW && usage.input <= LARGEST_HIDDEN_WINDOW;
    // Images are left out, since their token cost differs too much between models.
    const estimate = isSmall ? estimateRequest(request) - imagesIn(messages).length * TOKENS_PER_IMAGE : 0;
    if (last) this.counted.set(last, { messages: messages.length, input: usage.input, estimate });
    if (usage.cached > 0) this.misses = 0;
    else if (before >= LARGE_REQUEST_TOKENS) this.misses++;
    // The first cut drops only the oldest message, which holds the goal. It shows as a count that stops short of a power
    // of two, the usual size of a window, which the conversation's growth should have passed.
    const expected = earlier?.estimate ? (before * estimate) / earlier.estimate : 0;
    const stopsShort = isSmall && expected > Math.max(2 ** Math.ceil(Math.log2(usage.input)), usage.input + LEAST_CUT);
    return {
      neverCaches: this.misses >= MISSES_IN_A_ROW,
      mayDropInput: stopsShort || usage.input < estimate * (usage.input <= before ? BELOW : FAR_BELOW),
    };
  }
}
