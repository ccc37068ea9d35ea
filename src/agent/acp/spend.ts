import type { UsageUpdate } from "@agentclientprotocol/sdk";
import { z } from "zod";
import type { Session, Usage } from "../../model/model.ts";
import type { Profile } from "./profiles.ts";

const CHARACTERS_PER_TOKEN = 4;
/** A smaller estimate is not counted until the turn ends, when the agent may report the real figure. */
const LEAST_ESTIMATE = 5000;

const amount = z.number().min(0).catch(0);
const usageSchema = z.object({
  inputTokens: z.number().min(0),
  outputTokens: amount,
  totalTokens: amount,
  cachedReadTokens: amount,
  cachedWriteTokens: amount,
});
/** Claude counts its subagents' tokens only in `model_usage`. */
const responseSchema = z.object({
  usage: usageSchema.optional().catch(undefined),
  _meta: z
    .object({ quota: z.object({ model_usage: z.array(z.object({ token_count: z.looseObject({}) })) }) })
    .optional()
    .catch(undefined),
});

/** Agents report their tokens when a turn ends, if at all. Until then, usage is estimated from the context's growth. */
export class Spend {
  private counted = 0;
  private characters = 0;
  private growth: number | undefined;
  private uncountedCost = 0;
  /** A new conversation's first context size. It may have been cached, so it counts only if no usage is reported. */
  private opening = 0;

  /** Keeps `session` up to date with the agent's running cost and context size. */
  constructor(
    private readonly profile: Profile,
    private readonly session: Session,
  ) {}

  noteText(characters: number): void {
    this.characters += characters;
  }

  noteContext({ used, cost }: UsageUpdate): void {
    const { session } = this;
    if (session.context === undefined) this.opening = used;
    this.growth = (this.growth ?? 0) + Math.max(0, used - (session.context ?? used));
    session.context = used;
    if (cost?.currency.toUpperCase() !== "USD") return;
    // A running cost that has fallen was reset, as Claude's is after a kill.
    this.uncountedCost += cost.amount - (cost.amount >= (session.cost ?? 0) ? (session.cost ?? 0) : 0);
    session.cost = cost.amount;
  }

  /** The usage since the last call. Undefined if there is none, or only an estimate too small to count. */
  soFar(): Usage | undefined {
    const isEstimate = this.growth === undefined;
    const more = this.estimate - this.counted;
    return more >= (isEstimate ? LEAST_ESTIMATE : 1) || this.uncountedCost > 0
      ? this.take(more, isEstimate)
      : undefined;
  }

  /** The usage not yet counted at the end of the turn. `response` is undefined if the agent never answered. */
  rest(response: unknown, toolCalls: number): Usage {
    // With `lastCall`, assume that each earlier model call used as many tokens as the last.
    const reported = tokensIn(response) * (this.profile.tokens === "lastCall" ? toolCalls + 1 : 1);
    const isExact = reported > 0 && this.profile.tokens === "turn";
    const least = Math.max(
      reported,
      this.estimate + (reported > 0 ? 0 : this.opening),
      Math.ceil(this.characters / CHARACTERS_PER_TOKEN),
    );
    return this.take((isExact ? reported : least) - this.counted, !isExact);
  }

  private get estimate(): number {
    return this.growth ?? Math.ceil(this.characters / CHARACTERS_PER_TOKEN);
  }

  private take(tokens: number, estimated: boolean): Usage {
    const usage = {
      input: Math.max(0, tokens),
      cached: 0,
      output: 0,
      estimated,
      cost: this.uncountedCost || undefined,
    };
    this.counted += usage.input;
    this.uncountedCost = 0;
    return usage;
  }
}

/** Uncached input plus output tokens, or 0 if the response has no count. */
export function tokensIn(response: unknown): number {
  const { usage, _meta: meta } = responseSchema.safeParse(response).data ?? {};
  const byModel = meta?.quota.model_usage.map(
    ({ token_count: each }) => usageSchema.safeParse({ cachedReadTokens: each.cachedInputTokens, ...each }).data,
  );
  return Math.max(uncached(usage), byModel?.reduce((sum, each) => sum + uncached(each), 0) ?? 0);
}

/** Some agents include cached tokens in `inputTokens` and some do not, but all count them once in `totalTokens`. */
function uncached(usage: z.infer<typeof usageSchema> | undefined): number {
  if (!usage) return 0;
  const { inputTokens, outputTokens, totalTokens, cachedReadTokens, cachedWriteTokens } = usage;
  return totalTokens ? totalTokens - cachedReadTokens : inputTokens + cachedWriteTokens + outputTokens;
}
