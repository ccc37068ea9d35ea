import type { HttpBindings } from "@hono/node-server";
import { Hono } from "hono";
import { EventStreams } from "./events.ts";
import { addressedChat, existingChat, fail, idOf, numberOf, refusedAs } from "./input.ts";
import type { Answers, Overview } from "./view.ts";

/** Makes a browser save a file and never render it, whatever the agent wrote in it. */
const DOWNLOAD = { "content-type": "application/octet-stream", "content-disposition": "attachment" };

/** A chat as it is now: its state, its events and its files. */
export function sessionRoutes(overview: Overview): Hono<{ Bindings: HttpBindings }> {
  const routes = new Hono<{ Bindings: HttpBindings }>();
  const streams = new EventStreams(overview);

  routes.get("/:id", async (context) => {
    const chat = await existingChat(overview, context);
    const spent = (context.req.queries("button") ?? []).filter(chat.isSpent);
    return context.json({ ...(await chat.details()), spent } satisfies Answers["chat"]);
  });

  routes.get("/:id/goal", async (context) => {
    const goal = await (await overview.chat(idOf(context)))?.goal();
    return context.json(goal ?? fail(404, `The chat ${idOf(context)} has no goal.`));
  });

  routes.get("/:id/events", async (context) => {
    const lastId = numberOf("Last-Event-ID", context.req.header("last-event-id") || undefined);
    const stream = await streams.open(await addressedChat(overview, context), lastId, context.env.outgoing);
    // The second header keeps nginx from holding events back.
    return context.body(stream, 200, { "content-type": "text/event-stream", "x-accel-buffering": "no" });
  });

  routes.get("/:id/files/:file", async (context) => {
    const chat = await existingChat(overview, context);
    const bytes = await chat.file(context.req.param("file")).catch(refusedAs(404));
    return context.body(new Uint8Array(bytes), 200, DOWNLOAD);
  });

  routes.get("/:id/folders", async (context) => {
    const folders = await overview.folders(await addressedChat(overview, context));
    return context.json({ folders } satisfies Answers["folders"]);
  });
  return routes;
}
