import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { Hono } from "hono";
import { etag } from "hono/etag";
import { getMimeType } from "hono/utils/mime";

const PUBLIC = fileURLToPath(new URL("../../../public/", import.meta.url));
const SERVED = /\.(html|js|css|svg)$/;

/** Serves the dashboard's static files, which hold no secrets and so need no token. */
export function dashboardRoutes(): Hono {
  const names = readdirSync(PUBLIC, { recursive: true, encoding: "utf8" }).filter((name) => SERVED.test(name));
  const files: [route: string, path: string][] = [
    ...names.map((name): [string, string] => [name === "index.html" ? "/" : `/${name}`, PUBLIC + name]),
    ["/lib/marked.js", createRequire(import.meta.url).resolve("marked")],
  ];
  const routes = new Hono();
  for (const [route, path] of files) {
    // A browser keeps each file, and asks only whether it has changed.
    const headers = { "content-type": getMimeType(path) ?? "text/plain", "cache-control": "no-cache" };
    routes.get(route, etag(), (context) => context.body(readFileSync(path, "utf8"), 200, headers));
  }
  return routes;
}
