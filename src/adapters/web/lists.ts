import { type Context, Hono } from "hono";
import { fail, limitOf, numberOf } from "./input.ts";
import type { Answers, ChatView, Listed, Overview } from "./view.ts";

const PAGE = { usual: 50, most: 200 };

/** The two lists: `/sessions` has each chat's goal in full, and `/chats` has the dashboard's short rows. */
export function listRoutes(overview: Overview): Hono {
  const routes = new Hono();
  const pageOf = async (context: Context, listed: Listed[]): Promise<{ page: ChatView[]; next: number | null }> => {
    const offset = numberOf("offset", context.req.query("offset")) ?? 0;
    const end = offset + limitOf(context, PAGE);
    const chats = await Promise.all(listed.slice(offset, end).map(({ id }) => overview.chat(id)));
    return { page: chats.filter((chat) => chat !== undefined), next: end < listed.length ? end : null };
  };

  routes.get("/sessions", async (context) => {
    const listed = (await overview.list()).filter(({ hasGoal }) => hasGoal);
    const { page, next } = await pageOf(context, listed);
    const all = await Promise.all(page.map(async (chat) => ({ id: chat.id, goal: await chat.goal() })));
    const sessions = all.flatMap(({ id, goal }) => (goal ? [{ id, goal }] : []));
    return context.json({ sessions, total: listed.length, next } satisfies Answers["sessions"]);
  });

  routes.get("/chats", async (context) => {
    const filter = context.req.query("filter") ?? "all";
    if (filter !== "all" && filter !== "needs" && filter !== "running")
      return fail(400, "filter must be all, needs or running.");
    const all = await overview.list();
    const inGroup = (name: Listed["group"]): Listed[] => all.filter(({ group }) => group === name);
    const counts = { all: all.length, needs: inGroup("needs").length, running: inGroup("running").length };
    const { page, next } = await pageOf(context, filter === "all" ? all : inGroup(filter));
    return context.json({ chats: page.map((chat) => chat.row()), counts, next } satisfies Answers["chats"]);
  });
  return routes;
}
