import type { Line } from "./wire.ts";

const MAX_REDIRECTS = 20;

/** A fetch that keeps the key and the user's own headers at their server. Fetch would take most of them to any host. */
export function keepingHeadersHome({ settings, fetch }: Pick<Line, "settings" | "fetch">): Line["fetch"] {
  const names = ["authorization", "x-api-key", ...Object.keys(settings.headers ?? {})];
  return async (address, options = {}) => {
    let url = new URL(String(address));
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await fetch(url, { ...options, redirect: "manual" });
      // The other redirects would turn a POST into a GET, which no model answers.
      const followed = options.body ? [307, 308] : [301, 302, 303, 307, 308];
      const location = response.headers.get("location");
      if (!location || !followed.includes(response.status)) return response;
      await response.body?.cancel();
      const next = new URL(location, url);
      if (next.origin !== url.origin) {
        const headers = new Headers(options.headers);
        for (const name of names) headers.delete(name);
        return fetch(next, { ...options, headers });
      }
      url = next;
    }
    throw new Error(`The server redirected the request more than ${MAX_REDIRECTS} times`);
  };
}
