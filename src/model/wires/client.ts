import OpenAI, { APIError } from "openai";
import { errorIn } from "../failure.ts";
import { keepingHeadersHome } from "../redirects.ts";
import { NO_TIMEOUT_MS } from "../watchdog.ts";
import type { Line } from "../wire.ts";

/** The SDK's client, with no settings from the environment, so that one provider's key cannot reach another. */
export class Client extends OpenAI {
  constructor({ settings, fetch }: Pick<Line, "settings" | "fetch">) {
    const { baseUrl, apiKey, headers } = settings;
    super({
      baseURL: baseUrl,
      // The SDK requires a key. Without a real key, the header is removed below.
      apiKey: apiKey || "none",
      adminAPIKey: null,
      organization: null,
      project: null,
      maxRetries: 0,
      timeout: NO_TIMEOUT_MS,
      fetch: keepingHeadersHome({ settings, fetch }),
      logLevel: "off",
    });
    // The headers are set here, since the constructor would merge them with OPENAI_CUSTOM_HEADERS.
    this._options.defaultHeaders = { ...(!apiKey && { authorization: null }), ...headers };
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

export function listModels(line: Line): Promise<unknown> {
  return new Client(line).models.list({ signal: line.signal });
}
