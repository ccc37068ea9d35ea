import type { z } from "zod";
import type { GitSettings } from "../settings/settings.ts";
import { messageOf, Refusal } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";

const TIMEOUT_MS = 30_000;
const MAX_PAGES = 5;
const PAGE_SIZE = 50;

export class ForgeError extends Refusal {
  constructor(
    message: string,
    readonly status?: number,
    /** When a rate limit ends. */
    readonly retryAt?: number,
  ) {
    super(message);
  }

  /** The host is down or limits requests, so a later retry may succeed. */
  get isTemporary(): boolean {
    return this.status === undefined || this.status >= 500 || this.retryAt !== undefined;
  }
}

/** The REST API of GitHub, or of Gitea and Forgejo, whose routes for pull requests are nearly the same. */
export class Api {
  private constructor(
    readonly kind: "github" | "gitea",
    private readonly root: string,
    private readonly token: string | undefined,
    private readonly signal: AbortSignal,
  ) {}

  /** Resolves to undefined if the host is neither GitHub nor Gitea. */
  static async of({ host, token }: GitSettings, signal: AbortSignal): Promise<Api | undefined> {
    if (host === "https://github.com") return new Api("github", "https://api.github.com", token, signal);
    for (const [kind, root, route] of [
      ["gitea", "api/v1", "/version"],
      ["github", "api/v3", "/meta"],
    ] as const) {
      const api = new Api(kind, `${host}/${root}`, token, signal);
      const answer = kinds.get(host) === kind || (await api.send("GET", route).catch(unlessMissing));
      if (!answer) continue;
      kinds.set(host, kind);
      return api;
    }
    return undefined;
  }

  async read<Shape>(route: string, schema: z.ZodType<Shape>, method = "GET", body?: object): Promise<Shape> {
    const { data, success } = schema.safeParse(await this.send(method, route, body));
    if (!success)
      throw new ForgeError(`${new URL(this.root).host} gave an answer for ${route} that Goalpost cannot read.`);
    return data;
  }

  /** The first 250 items. */
  async list<Item extends { id: number }>(route: string, schema: z.ZodType<Item[]>): Promise<Item[]> {
    const items = new Map<number, Item>();
    for (let page = 1; page <= MAX_PAGES; page++) {
      const before = items.size;
      const query = `${route.includes("?") ? "&" : "?"}per_page=${PAGE_SIZE}&limit=${PAGE_SIZE}&page=${page}`;
      for (const item of await this.read(route + query, schema)) items.set(item.id, item);
      // Some of Gitea's lists have no pages, and return the same items for every page.
      if (items.size - before < PAGE_SIZE) break;
    }
    return [...items.values()];
  }

  /** Runs a GraphQL mutation, which is GitHub's only way to change a pull request's draft state. */
  async mutate(name: string, pullRequestId: string): Promise<void> {
    const query = `mutation($id: ID!) { ${name}(input: { pullRequestId: $id }) { clientMutationId } }`;
    await this.send("POST", "/graphql", { query, variables: { id: pullRequestId } }, this.root.replace(/\/v3$/, ""));
  }

  private async send(method: string, route: string, body?: object, root = this.root): Promise<unknown> {
    const { token } = this;
    const { host } = new URL(root);
    const timeout = AbortSignal.timeout(TIMEOUT_MS);
    const headers = {
      accept: "application/json",
      "content-type": "application/json",
      "user-agent": "goalpost",
      ...(token && { authorization: `token ${token}` }),
    };
    const response = await fetch(root + route, {
      method,
      headers,
      body: JSON.stringify(body),
      signal: AbortSignal.any([this.signal, timeout]),
    }).catch((error) => {
      this.signal.throwIfAborted();
      throw new ForgeError(
        `${host} could not be reached (${timeout.aborted ? "no answer" : messageOf(error.cause ?? error)}). Try again later.`,
      );
    });
    const answer = await response.json().catch(() => undefined);
    if (response.ok) return answer;
    throw explain(host, response, Object(answer));
  }
}

const kinds = new Map<string, Api["kind"]>();

export function unlessMissing(error: unknown): undefined {
  if (!(error instanceof ForgeError) || error.retryAt || ![403, 404, 410].includes(error.status ?? 0)) throw error;
  return undefined;
}

function explain(
  host: string,
  { status, headers }: Response,
  { message, errors }: { message?: unknown; errors?: unknown },
): ForgeError {
  const details = Array.isArray(errors) ? errors.map((each) => each?.message ?? "") : [];
  const said = `${host} answered ${status} (${oneLine([message ?? "no reason given", ...details].join(" "), 300)}).`;
  const isUsedUp = headers.get("x-ratelimit-remaining") === "0";
  if (status === 429 || (status === 403 && (isUsedUp || headers.has("retry-after")))) {
    const stated = isUsedUp
      ? Number(headers.get("x-ratelimit-reset")) * 1000
      : Date.now() + Number(headers.get("retry-after")) * 1000;
    const retryAt = stated > Date.now() ? stated : Date.now() + 60_000;
    return new ForgeError(
      `${said} That is its rate limit: try again in ${Math.ceil((retryAt - Date.now()) / 60_000)} min.`,
      status,
      retryAt,
    );
  }
  const lacksRight = [401, 403, 404].includes(status);
  return new ForgeError(
    `${said}${lacksRight ? " Check that GOALPOST_GIT_TOKEN is valid, and may write this repository's pull requests and read its issues and checks." : ""}`,
    status,
  );
}
