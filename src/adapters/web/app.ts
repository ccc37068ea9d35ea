import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import type { Log } from "../../util/log.ts";
import type { Adapter, Host } from "../adapter.ts";
import { isSameSecret } from "../http.ts";
import { dashboardRoutes } from "./dashboard.ts";
import { listRoutes } from "./lists.ts";
import { reviewRoutes } from "./reviews.ts";
import { sendingRoutes } from "./sending.ts";
import { sessionRoutes } from "./sessions.ts";
import type { Uploads } from "./uploads.ts";
import type { Answers, Metric, Overview } from "./view.ts";

const [SELF, NONE] = [["'self'"], ["'none'"]];
const POLICY = {
  defaultSrc: NONE,
  scriptSrc: SELF,
  styleSrc: SELF,
  // An image that the agent sent is fetched with the token, and then shown from memory.
  imgSrc: [...SELF, "blob:"],
  connectSrc: SELF,
  baseUri: NONE,
  formAction: NONE,
  frameAncestors: NONE,
  requireTrustedTypesFor: ["'script'"],
};

export const DASHBOARD_IS_OFF =
  "The dashboard and HTTP API are off. To turn them on, set GOALPOST_HTTP_TOKEN to the output of `openssl rand -hex 24`.";

interface Options {
  token: string | undefined;
  overview: Overview;
  adapters: readonly Adapter[];
  uploads: Uploads;
  log: Log;
  /** Returns undefined while the gateway starts or stops. */
  host(): Host | undefined;
}

export function createApp({ token, overview, adapters, uploads, log, host }: Options): Hono {
  const app = new Hono();
  // Whether a whole domain is HTTPS-only is for whoever runs its proxy to say.
  app.use(secureHeaders({ contentSecurityPolicy: POLICY, strictTransportSecurity: false }));
  app.use((context, next) => {
    context.header("cache-control", "no-store");
    return next();
  });

  app.get("/healthz", async (context) => {
    const checks = await overview.health();
    const ok = Object.values(checks).every(Boolean);
    return context.json({ ok, checks }, ok ? 200 : 503);
  });
  for (const { webhook } of adapters) {
    // Compared as text, since a colon or a star in a route would be a pattern.
    if (webhook)
      app.post("*", ({ req }, next) => (new URL(req.url).pathname === webhook.path ? webhook.handle(req.raw) : next()));
  }
  if (!token) return app.notFound((context) => context.json({ error: DASHBOARD_IS_OFF }, 404));

  app.route("/", dashboardRoutes());

  // Every route from here on needs the token.
  app.use(async (context, next) => {
    const offered = /^Bearer +(.+)$/i.exec(context.req.header("authorization") ?? "")?.[1];
    if (offered && isSameSecret(offered, token)) return next();
    const error = "Send the value of GOALPOST_HTTP_TOKEN in the header Authorization: Bearer <token>.";
    return context.json({ error }, 401, { "www-authenticate": "Bearer" });
  });
  app.get("/metrics", (context) =>
    context.body(overview.metrics().map(exposition).join(""), 200, { "content-type": "text/plain; version=0.0.4" }),
  );
  app.get("/api/commands", (context) =>
    context.json({ commands: host()?.commands ?? [] } satisfies Answers["commands"]),
  );
  app.route("/api", listRoutes(overview));
  app.route("/api", sendingRoutes(overview, uploads, host));
  app.route("/api/sessions", sessionRoutes(overview));
  app.route("/api/sessions", reviewRoutes(overview));

  app.notFound((context) => context.json({ error: "There is no such route. docs/reference/api.md lists them." }, 404));
  app.onError((err, context) => {
    if (err instanceof HTTPException) return context.json({ error: err.message }, err.status);
    log.error({ err, path: context.req.path }, "An HTTP request failed");
    return context.json({ error: "The gateway cannot do that now. Try again; its log has the cause." }, 503);
  });
  return app;
}

/** A hosting platform stops the old gateway only once the new one is healthy. Telegram resends updates after a 503. */
export function createStandbyApp(isStoreUp: () => boolean): Hono {
  const error = "This gateway stands by until the one that is using the store stops. Try again shortly.";
  return new Hono()
    .get("/healthz", (context) => {
      const ok = isStoreUp();
      return context.json({ ok, standby: true, checks: { store: ok } }, ok ? 200 : 503, {
        "cache-control": "no-store",
      });
    })
    .notFound((context) => context.json({ error }, 503));
}

function exposition({ name, type, help, value, label }: Metric): string {
  const samples =
    typeof value === "number"
      ? [`${name} ${value}\n`]
      : Object.entries(value).map(([key, number]) => `${name}{${label}="${key}"} ${number}\n`);
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${samples.join("")}`;
}
