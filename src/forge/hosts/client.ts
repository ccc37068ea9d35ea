import { Octokit } from "@octokit/core";
import { paginateRest } from "@octokit/plugin-paginate-rest";
import { throttling } from "@octokit/plugin-throttling";
import Bottleneck from "bottleneck";
import { z } from "zod";
import { sleepUntil } from "../../util/clock.ts";
import { parseJson } from "../../util/text.ts";
import { Connection } from "./connection.ts";
import { ForgeError } from "./forge.ts";

/** A longer list is an error, since most lists end with their newest items. */
const MAX_ITEMS = 3000;
const PAGE_SIZE = { github: 100, gitea: 50 };
/** A rate limit that ends within this time is waited out, twice at most. A longer one is left to the caller. */
const SHORT_LIMIT_SECONDS = 15;
const MAX_WAITS = 2;

const Api = Octokit.plugin(paginateRest, throttling);
/** The plugin would pause for up to 3 s between writes. That suits bulk jobs, and Goalpost writes a few at a time. */
const unpaced = new Bottleneck.Group({ maxConcurrent: 1 });

const headersSchema = z.record(z.string(), z.string());
const failureSchema = z.object({
  response: z.object({ status: z.number(), headers: headersSchema, data: z.unknown() }),
});
const graphqlSchema = z.object({ data: z.unknown().optional(), errors: z.array(z.unknown()).nullish() });

export type HostKind = "github" | "gitea";

/** A host's API. Each answer is checked against a schema, and each failure is a `ForgeError`. */
export class Client {
  readonly connection: Connection;
  private readonly octokit: InstanceType<typeof Api>;

  constructor(
    readonly kind: HostKind,
    readonly root: string,
    token: string | undefined,
    readonly signal: AbortSignal,
  ) {
    this.connection = new Connection(root, token, signal);
    // The plugin's own wait cannot be aborted, so it is set to 0 and this one takes its place.
    const waitIfShort = async (seconds: number, _request: object, _api: object, waits: number): Promise<boolean> => {
      if (seconds <= 0 || seconds > SHORT_LIMIT_SECONDS || waits >= MAX_WAITS) return false;
      return sleepUntil(Date.now() + seconds * 1000, signal).then(
        () => true,
        () => false,
      );
    };
    this.octokit = new Api({
      baseUrl: root,
      // Octokit would print notices of deprecation into the terminal chat.
      request: { fetch: this.connection.fetch, log: { warn: () => {} } },
      throttle: {
        id: root,
        write: unpaced,
        notifications: unpaced,
        retryAfterBaseValue: 0,
        onRateLimit: waitIfShort,
        onSecondaryRateLimit: waitIfShort,
      },
    });
  }

  async get<Shape>(route: string, schema: z.ZodType<Shape>): Promise<Shape> {
    return this.parse(route, schema, (await this.request(route, { method: "GET" })).data);
  }

  async send<Shape>(method: string, route: string, data: object, schema: z.ZodType<Shape>): Promise<Shape> {
    return this.parse(route, schema, (await this.request(route, { method, data })).data);
  }

  /** Octokit cannot send a form. */
  upload<Shape>(route: string, form: FormData, schema: z.ZodType<Shape>): Promise<Shape> {
    return this.connection.exchange(this.root + route, { method: "POST", body: form }, async (response) => {
      if (!response.ok) throw await this.connection.refusalOf(response);
      return this.parse(route, schema, parseJson(await response.text()));
    });
  }

  async graphql<Shape>(query: string, variables: object, schema: z.ZodType<Shape>): Promise<Shape> {
    const baseUrl = this.root.replace(/\/v3$/, "");
    const answer = await this.request("/graphql", { method: "POST", baseUrl, data: { query, variables } });
    const { data, errors } = this.parse("/graphql", graphqlSchema, answer.data);
    if (errors?.length) throw this.connection.refusal(answer);
    return this.parse("/graphql", schema, data);
  }

  /** `field` holds the items, where the answer is an object. */
  async list<Item extends { id: number }>(route: string, schema: z.ZodType<Item>, field?: string): Promise<Item[]> {
    const items: Item[] = [];
    for await (const item of this.each(route, schema, field)) {
      if (items.push(item) <= MAX_ITEMS) continue;
      const { host } = this.connection;
      throw new ForgeError(`${host} lists more than ${MAX_ITEMS} items at ${route}, which is Goalpost's limit.`, 422);
    }
    return items;
  }

  /** Reads a page only once its items are asked for. The caller sets the limit. */
  async *each<Item extends { id: number }>(route: string, schema: z.ZodType<Item>, field = ""): AsyncGenerator<Item> {
    const seen = new Set<number>();
    try {
      for await (const { data, headers } of this.pages(route)) {
        const listed = field && !Array.isArray(data) ? (Object(data)[field] ?? []) : data;
        const items = this.parse(route, z.array(schema), listed).filter(({ id }) => !seen.has(id));
        for (const { id } of items) seen.add(id);
        yield* items;
        // Some of Gitea's lists have no pages, and give the same items each time. Its counts may be of one page only.
        const isShort = seen.size < PAGE_SIZE.gitea && seen.size >= Number(headers["x-total-count"] ?? 0);
        if (items.length === 0 || (this.kind === "gitea" && isShort)) return;
      }
    } catch (error) {
      throw this.failure(route, error);
    }
  }

  /** Gitea sends no `Link` with most lists, so its pages are asked for by number. */
  private async *pages(route: string): AsyncGenerator<{ data: unknown; headers: Record<string, unknown> }> {
    const start = route + (route.includes("?") ? "&" : "?");
    if (this.kind === "github") yield* this.octokit.paginate.iterator(`GET ${start}per_page=${PAGE_SIZE.github}`);
    else
      for (let page = 1; ; page++)
        yield await this.octokit.request(`GET ${start}limit=${PAGE_SIZE.gitea}&page=${page}`);
  }

  private request(
    url: string,
    options: { method: string; baseUrl?: string; data?: object },
  ): ReturnType<Octokit["request"]> {
    return this.octokit.request({ url, ...options }).catch((error) => {
      throw this.failure(url, error);
    });
  }

  /** Octokit's errors hold the whole request, so none of them is passed on. */
  private failure(route: string, error: unknown): ForgeError {
    this.signal.throwIfAborted();
    if (error instanceof ForgeError) return error;
    if (error instanceof Error && error.cause instanceof ForgeError) return error.cause;
    const { data } = failureSchema.safeParse(error);
    return data ? this.connection.refusal(data.response) : this.unreadable(route);
  }

  private parse<Shape>(route: string, schema: z.ZodType<Shape>, answer: unknown): Shape {
    const { data, success } = schema.safeParse(answer);
    if (!success) throw this.unreadable(route);
    return data;
  }

  private unreadable(route: string): ForgeError {
    return new ForgeError(
      `${this.connection.host} gave an answer for ${route} that Goalpost cannot read. If that lasts, check GOALPOST_GIT_HOST.`,
    );
  }
}
