import OpenAI, { APIError } from "openai";
import type { ModelSettings } from "./model.ts";

/** The SDK's client, with nothing taken from the environment, so that one provider's key cannot reach another. */
export class Client extends OpenAI {
  constructor({ baseUrl, apiKey, idleTimeoutMs }: ModelSettings) {
    super({
      baseURL: baseUrl,
      // The SDK insists on a key. Without a real one, the header is removed below.
      apiKey: apiKey || "none",
      adminAPIKey: null,
      organization: null,
      project: null,
      maxRetries: 0,
      timeout: idleTimeoutMs,
      logLevel: "off",
    });
    // Replaced rather than passed in, which would merge them with OPENAI_CUSTOM_HEADERS.
    this._options.defaultHeaders = apiKey ? undefined : { Authorization: null };
  }

  protected override makeStatusError(
    status: number,
    body: object,
    text: string | undefined,
    headers: Headers,
  ): APIError {
    return new APIError(status, errorIn(body) ?? body, text, headers);
  }
}

/** Gemini wraps its error in an array, which the SDK would drop. */
export function errorIn(body: unknown): object | undefined {
  const first: unknown = Array.isArray(body) ? body[0] : body;
  if (typeof first !== "object" || first === null || !("error" in first) || !first.error) return undefined;
  return typeof first.error === "object" ? first.error : { ...first, message: String(first.error) };
}

/** An error that arrived inside HTTP 200. */
export function streamError(error: object): APIError {
  return new APIError(undefined, error, undefined, undefined);
}

export interface Watchdog {
  readonly signal: AbortSignal;
  /** Starts the idle time afresh. */
  feed(): void;
  stop(): void;
}

/**
 * A signal for one request, aborted with `parent` or after `idleMs` of silence. The SDK's own timeout ends when the
 * headers arrive, and it never removes its listener from the signal it is given.
 */
export function startWatchdog(parent: AbortSignal, idleMs: number): Watchdog {
  const controller = new AbortController();
  const abort = (): void => controller.abort(parent.reason ?? new Error(`No answer for ${idleMs / 1000} s`));
  const timer = setTimeout(abort, idleMs);
  parent.addEventListener("abort", abort);
  return {
    signal: controller.signal,
    feed: () => void timer.refresh(),
    stop() {
      clearTimeout(timer);
      parent.removeEventListener("abort", abort);
    },
  };
}
