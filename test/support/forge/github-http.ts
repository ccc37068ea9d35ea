import type { Json } from "../model/types.ts";

export type Answer = [status: number, body: Json, headers?: Record<string, string>];

/** One request to the API. `key` and `subkey` are the path's variable parts. */
export interface Call {
  key: string;
  subkey: string;
  url: URL;
  body: Json;
  /** Notes any other field of the body as a violation. */
  only(...allowed: string[]): void;
}

/** By method and path below the repository, such as `GET /pulls/:key`. */
export type Routes = Record<string, (call: Call) => Answer>;

export const NOT_FOUND: Answer = [404, { message: "Not Found" }];
export const NOT_ACCESSIBLE: Answer = [403, { message: "Resource not accessible by personal access token" }];

export function invalid(error: string | Json): Answer {
  return [422, { message: "Validation Failed", errors: [typeof error === "string" ? { message: error } : error] }];
}

/** 30 items by default and 100 at most, with `Link`. With a `field`, the items come in an object. */
export function page({ url }: Call, items: Json[], field?: string, more: Json = {}): Answer {
  const size = Math.min(100, Number(url.searchParams.get("per_page") ?? 30));
  const number = Number(url.searchParams.get("page") ?? 1);
  const last = Math.ceil(items.length / size);
  const link = (to: number, relation: string) => {
    const target = new URL(url);
    target.searchParams.set("page", String(to));
    return `<${target}>; rel="${relation}"`;
  };
  const shown = items.slice((number - 1) * size, number * size);
  return [
    200,
    field ? { total_count: items.length, [field]: shown, ...more } : shown,
    number < last ? { link: `${link(number + 1, "next")}, ${link(last, "last")}` } : {},
  ];
}

export function match(routes: Routes, route: string) {
  for (const [pattern, answer] of Object.entries(routes)) {
    const found = new RegExp(`^${pattern.replace(/:\w+/g, "([^/]+)")}$`).exec(route);
    if (found) return { answer, key: decodeURIComponent(found[1] ?? ""), subkey: found[2] ?? "" };
  }
  return undefined;
}

export interface Limit {
  kind: "primary" | "secondary";
  /** Without it, a secondary limit has no header at all. */
  seconds?: number;
  /** How many requests it refuses. The default is one. */
  times?: number;
  status?: 403 | 429;
  /** Only this route is limited, such as `GET /collaborators/ada/permission`. */
  route?: string;
}

export function limited({ kind, seconds, status = 403 }: Limit, isGraphql: boolean): Answer {
  if (kind === "secondary") {
    const message = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.";
    return [status, { message }, seconds === undefined ? {} : { "retry-after": String(seconds) }];
  }
  const message = "API rate limit exceeded for user ID 1.";
  const reset = String(Math.floor(Date.now() / 1000) + (seconds ?? 3600));
  const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset };
  return isGraphql ? [200, { errors: [{ type: "RATE_LIMITED", message }] }, headers] : [status, { message }, headers];
}
