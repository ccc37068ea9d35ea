import { type Context, Hono } from "hono";
import { fail, limitOf, numberOf } from "./input.ts";
import type { Answers, ChatView, Filter, Listed, ListedEntry, Overview } from "./view.ts";

const PAGE = { usual: 50, most: 200 };

/** `/sessions` has each chat's goal in full, `/chats` has a short row for each chat, or with `by=entry` the digest. */
export function listRoutes(overview: Overview): Hono {
  const routes = new Hono();
  /** Leaves out whatever has gone since it was listed. */
  const pageOf = async <Item extends { id: string }, Line>(
    context: Context,
    listed: Item[],
    lineOf: (chat: ChatView, item: Item) => Promise<Line | undefined>,
  ): Promise<{ lines: Line[]; next: number | null }> => {
    const offset = numberOf("offset", context.req.query("offset")) ?? 0;
    const end = offset + limitOf(context, PAGE);
    const read = async (item: Item): Promise<Line | undefined> => {
      const chat = await overview.chat(item.id);
      return chat && lineOf(chat, item);
    };
    const lines = await Promise.all(listed.slice(offset, end).map(read));
    return { lines: lines.filter((line) => line !== undefined), next: end < listed.length ? end : null };
  };

  routes.get("/sessions", async (context) => {
    const listed = (await overview.list()).filter(({ hasGoal }) => hasGoal);
    const { lines: sessions, next } = await pageOf(context, listed, async (chat) => {
      const goal = await chat.goal();
      return goal && { id: chat.id, goal };
    });
    return context.json({ sessions, total: listed.length, next } satisfies Answers["sessions"]);
  });

  routes.get("/chats", async (context) => {
    const by = context.req.query("by") ?? "chat";
    if (by !== "chat" && by !== "entry") fail(400, "by must be chat or entry.");
    const all: (Listed | ListedEntry)[] = await (by === "chat" ? overview.list() : overview.digest());
    const { listed, counts } = filtered(context, all);
    const { lines: chats, next } = await pageOf(context, listed, async (chat, item) => {
      if (!("key" in item)) return chat.row();
      const row = await chat.entry(item.key);
      return row && { ...row, key: item.key, heading: item.heading };
    });
    return context.json({ chats, counts, next } satisfies Answers["chats"]);
  });
  return routes;
}

function filtered<Item extends Pick<Listed, "group">>(
  context: Context,
  all: Item[],
): { listed: Item[]; counts: Record<Filter, number> } {
  const filter = context.req.query("filter") ?? "all";
  if (filter !== "all" && filter !== "needs" && filter !== "running")
    return fail(400, "filter must be all, needs or running.");
  const inGroup = (name: Listed["group"]): Item[] => all.filter(({ group }) => group === name);
  const counts = { all: all.length, needs: inGroup("needs").length, running: inGroup("running").length };
  return { listed: filter === "all" ? all : inGroup(filter), counts };
}
