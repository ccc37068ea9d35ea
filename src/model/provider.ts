import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../util/log.ts";
import { CacheLifetime, cachesOnRequest } from "./cache-lifetime.ts";
import { Dialect } from "./dialect.ts";
import { exchange, type Outcome } from "./exchange.ts";
import { explain, isRefusal, isTooManyBytes, limitReached } from "./failure.ts";
import {
  type AssistantMessage,
  hasKnownCost,
  imagesIn,
  type Model,
  ModelError,
  type ModelRequest,
  type ModelSettings,
  type Usage,
} from "./model.ts";
import { describeHiddenWindow, findHiddenWindow, findRefusedTools, type Send, takesGreeting } from "./probes.ts";
import { nextQuirk, noticesOf } from "./quirks.ts";
import { estimateRequest } from "./tokens.ts";
import { UsageWatch } from "./usage-watch.ts";
import { CORRECTION, describeWrittenCalls, isWrittenCall } from "./written-calls.ts";

const ATTEMPTS = 4;
const CORRECTIONS = 2;
const CONTINUATIONS = 5;
const GO_ON = "[Your reply was paused. Go on from where it ends, and repeat nothing.]";
/** A longer wait is left to the caller, which can park the goal and free its slot. */
const LONGEST_RETRY_AFTER_MS = 20_000;
/** A throttle outlasts the usual pause between tries, so its single retry waits this many times `retryDelayMs`. */
const THROTTLE_PAUSES = 20;
/** A conversation shorter than this is never taken for the cause of an overflow. */
const LEAST_OVERFLOW_TOKENS = 1500;

/** One model at one address. Retries temporary failures, and learns what the server refuses. */
export class Provider implements Model {
  readonly name: string;
  knowsCost: boolean;
  private readonly dialect: Dialect;
  private readonly usageWatch = new UsageWatch();
  private readonly told = new Set<string>();
  private readonly acceptedTools = new Set<string>();
  /** In estimated tokens: the largest request that was answered, and the largest that a probe saw read in full. */
  private largestAnswered = 0;
  private largestProbed = 0;
  private hiddenWindow: number | undefined;

  constructor(
    private readonly settings: ModelSettings,
    private readonly log: Log,
  ) {
    this.name = settings.name;
    this.knowsCost = hasKnownCost(settings);
    this.dialect = new Dialect(settings);
  }

  async complete(request: ModelRequest): Promise<AssistantMessage> {
    let reply = await this.sampleWhole(request);
    for (let corrections = 0; isWrittenCall(reply, request); corrections++) {
      if (corrections === CORRECTIONS) throw new ModelError(describeWrittenCalls(this.name), { kind: "fatal" });
      reply = await this.sampleWhole({
        ...request,
        messages: [...request.messages, reply, { role: "user", text: CORRECTION }],
      });
    }
    return reply;
  }

  /** A provider may pause a long reply. Its parts are joined into one message. */
  private async sampleWhole(request: ModelRequest): Promise<AssistantMessage> {
    let { message, isPaused } = await this.sample(request);
    for (let continuations = 0; isPaused; continuations++) {
      if (continuations === CONTINUATIONS)
        throw new ModelError(`${this.name} paused its reply ${CONTINUATIONS + 1} times, and never finished it.`, {
          kind: "fatal",
        });
      const next = await this.sample({
        ...request,
        messages: [...request.messages, message, { role: "user", text: GO_ON }],
      });
      // The last part's reasoning belongs to a conversation that is not stored.
      message = { ...next.message, text: `${message.text}\n\n${next.message.text}`.trim(), opaque: undefined };
      isPaused = next.isPaused;
    }
    return message;
  }

  private async sample(request: ModelRequest): Promise<{ message: AssistantMessage; isPaused?: boolean }> {
    const { retryDelayMs } = this.settings;
    const dialect = this.dialect.draft();
    const probe: Send = (own) => this.send({ ...own, signal: request.signal, onUsage: request.onUsage }, dialect);
    let mayBeThrottled = true;
    for (let attempt = 1; ; ) {
      const lifetime = new CacheLifetime(request.messages);
      const timed = { ...request, cachesForHour: lifetime.isLong };
      const outcome = await this.send(timed, dialect);
      if ("message" in outcome) {
        await this.learnFrom(request, dialect);
        if (outcome.usage?.estimated === false) await this.checkUsage(request, outcome.usage, probe);
        const { message, isPaused, usage } = outcome;
        const opaque = outcome.opaque ? { source: dialect.source, data: outcome.opaque } : undefined;
        const cache = cachesOnRequest(dialect.settings) ? lifetime.after(usage) : undefined;
        return { message: { ...message, ...(opaque && { opaque }), ...(cache && { cache }) }, isPaused };
      }
      const { error } = outcome;
      const failure = explain(error, this.settings);
      if (await this.adaptToRefusal(error, failure, dialect.adapt(timed), dialect, probe)) continue;
      const { problem } = failure;
      let waitMs = Math.min(retryDelayMs * THROTTLE_PAUSES, LONGEST_RETRY_AFTER_MS);
      if (problem.kind === "unavailable") {
        if (attempt >= (request.attempts ?? ATTEMPTS) || (problem.retryAfterMs ?? 0) > LONGEST_RETRY_AFTER_MS)
          throw failure;
        waitMs = Math.max(problem.retryAfterMs ?? 0, retryDelayMs * 2 ** (attempt++ - 1));
      } else if (mayBeThrottled && limitReached(error) === "quota") mayBeThrottled = false;
      else throw isRefusal(error) && problem.kind === "fatal" ? await this.diagnose(failure, request, probe) : failure;
      this.log.warn({ waitMs, reason: failure.message }, "Trying the model again");
      await sleep(waitMs, undefined, { signal: request.signal }).catch(() => request.signal.throwIfAborted());
    }
  }

  private async send(request: ModelRequest, dialect: Dialect): Promise<Outcome> {
    request.signal.throwIfAborted();
    const outcome = await exchange(dialect.settings, dialect.adapt(request), dialect.quirks);
    if (outcome.usage?.cost !== undefined) this.knowsCost = true;
    if (outcome.usage) await request.onUsage(outcome.usage);
    request.signal.throwIfAborted();
    return outcome;
  }

  /** Changes the dialect for the next try, if the refusal suggests how. Returns whether the dialect changed. */
  private async adaptToRefusal(
    error: unknown,
    failure: ModelError,
    sent: ModelRequest,
    dialect: Dialect,
    probe: Send,
  ): Promise<boolean> {
    // A 413 is about bytes and not tokens, so the images go before the conversation is cut, largest first.
    const [largest] = imagesIn(sent.messages).sort((a, b) => b.base64.length - a.base64.length);
    if (largest && isTooManyBytes(error)) {
      dialect.refuseImage(largest);
      return true;
    }
    if (failure.problem.kind === "overflow" || limitReached(error)) return false;
    const quirk = nextQuirk(error, sent, dialect.settings, dialect.quirks);
    if (quirk) {
      this.log.debug({ quirk, reason: failure.message }, "Adapting the request to the provider");
      dialect.quirks.add(quirk);
      return true;
    }
    const untried = sent.tools?.filter(({ name, isOptional }) => isOptional && !this.acceptedTools.has(name)) ?? [];
    const refused = untried.length > 0 && isRefusal(error) ? await findRefusedTools(probe, untried) : [];
    for (const { name } of refused) dialect.refusedTools.add(name);
    // The effort was lowered on a guess, and the tools have turned out to be the cause.
    if (refused.length > 0 && !this.dialect.quirks.has("noExtremeEffort")) dialect.quirks.delete("noExtremeEffort");
    return refused.length > 0;
  }

  /** An unrecognised refusal is an overflow if a minimal request passes and no request this large has ever passed. */
  private async diagnose(failure: ModelError, request: ModelRequest, probe: Send): Promise<ModelError> {
    const { messages, tools } = request;
    const isLong = estimateRequest({ system: "", messages }) >= LEAST_OVERFLOW_TOKENS;
    const advice =
      messages.length > 1 ? " If the conversation is the cause, start a fresh one (in a chat, with /new)." : "";
    const isTooLong = isLong && estimateRequest(request) > this.largestAnswered && (await takesGreeting(probe, tools));
    return new ModelError(failure.message + advice, isTooLong ? { kind: "overflow" } : failure.problem);
  }

  private async learnFrom(request: ModelRequest, dialect: Dialect): Promise<void> {
    const refused = [...dialect.refusedTools].filter((name) => !this.dialect.refusedTools.has(name));
    this.dialect.adopt(dialect, request);
    this.largestAnswered = Math.max(this.largestAnswered, estimateRequest(request));
    for (const { name } of request.tools ?? []) this.acceptedTools.add(name);
    if (refused.length > 0)
      await this.tell(
        request,
        `${this.name} refuses the schema of these tools, so they are left out: ${refused.join(", ")}.`,
      );
    for (const notice of noticesOf(dialect.quirks)) await this.tell(request, `${this.name} ${notice}`);
  }

  private async checkUsage(request: ModelRequest, usage: Usage, probe: Send): Promise<void> {
    const { neverCaches, mayDropInput } = this.usageWatch.note(request, usage);
    // A server that needs no API key is free, so its cache misses cost no money.
    if (neverCaches && this.settings.apiKey) {
      const cost = "so every step pays for the whole conversation again, and budgets run out sooner";
      await this.tell(
        request,
        `${this.name} reports no cache hits on large requests, ${cost}. A provider that caches this model costs far less.`,
      );
    }
    const size = mayDropInput ? estimateRequest(request) : 0;
    if (size > this.largestProbed && !this.hiddenWindow) {
      this.hiddenWindow = await findHiddenWindow(probe, 2 * size);
      if (!this.hiddenWindow) this.largestProbed = 1.5 * size;
    }
    const window = this.hiddenWindow;
    if (!window || !mayDropInput) return;
    await this.tell(request, describeHiddenWindow(this.name, window));
    // The reply was written without the start of the conversation, which holds the goal.
    throw new ModelError(describeHiddenWindow(this.name, window), { kind: "overflow", window });
  }

  private async tell({ onNotice }: ModelRequest, notice: string): Promise<void> {
    if (this.told.has(notice) || !onNotice) return;
    this.told.add(notice);
    this.log.warn(notice);
    await onNotice(notice);
  }
}
