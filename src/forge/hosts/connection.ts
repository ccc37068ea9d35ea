import { messageOf } from "../../util/errors.ts";
import { fingerprint, parseJson } from "../../util/text.ts";
import { abortsAfter } from "../../util/time-limit.ts";
import { readUnlessSame } from "./etags.ts";
import { type Answer, explain } from "./failures.ts";
import { ForgeError } from "./forge.ts";

const TIMEOUT_MS = 30_000;

type Request = Pick<RequestInit, "method" | "body" | "redirect"> & { headers?: Record<string, string> };

/** HTTP with one host. It uses the global `fetch`, which honours the proxy variables. */
export class Connection {
  readonly host: string;
  private readonly origin: string;

  constructor(
    root: string,
    private readonly token: string | undefined,
    private readonly signal: AbortSignal,
  ) {
    ({ host: this.host, origin: this.origin } = new URL(root));
  }

  /** A `fetch` that has read the whole body, since Octokit would take one that breaks off for an empty one. */
  readonly fetch = async (url: string, request: Request): Promise<Response> => {
    const send = (more: Record<string, string>): Promise<Response> =>
      this.exchange(url, { ...request, headers: { ...request.headers, ...more } }, async (response) => {
        const text = await response.text();
        return new Response(text || null, response);
      });
    const response = await (request.method === "GET"
      ? readUnlessSame(url, fingerprint(this.token ?? ""), send)
      : send({}));
    // A copy has no address, which the paging plugin needs.
    return Object.defineProperty(response, "url", { value: url });
  };

  /** The time limit also covers `read`. Only the host's own origin gets the token, wherever its answers point. */
  async exchange<Result>(
    url: string,
    request: Request,
    read: (response: Response) => Promise<Result>,
  ): Promise<Result> {
    const { host, origin } = new URL(url);
    const timeout = abortsAfter(TIMEOUT_MS);
    const headers = {
      ...request.headers,
      "user-agent": "goalpost",
      ...(this.token && origin === this.origin && { authorization: `token ${this.token}` }),
    };
    try {
      return await read(await fetch(url, { ...request, headers, signal: AbortSignal.any([this.signal, timeout]) }));
    } catch (error) {
      this.signal.throwIfAborted();
      if (error instanceof ForgeError) throw error;
      const cause = timeout.aborted ? "no answer" : messageOf((error instanceof Error && error.cause) || error);
      throw new ForgeError(`${host} could not be reached (${this.withoutToken(cause)}). Try again later.`);
    }
  }

  refusal(answer: Answer): ForgeError {
    return explain(this.host, answer, (text) => this.withoutToken(text));
  }

  async refusalOf(response: Response): Promise<ForgeError> {
    const { status, headers } = response;
    return this.refusal({ status, headers: Object.fromEntries(headers), data: parseJson(await response.text()) });
  }

  private withoutToken(text: string): string {
    return this.token ? text.replaceAll(this.token, "[token]") : text;
  }
}
