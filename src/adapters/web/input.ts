import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import { Refusal } from "../../util/errors.ts";
import type { ChatView, Overview } from "./view.ts";

const CHAT_ID = /^[a-z]{1,16}:[\w.:-]{1,64}$/;

export async function existingChat(overview: Overview, context: Context): Promise<ChatView> {
  return (await overview.chat(idOf(context))) ?? fail(404, `There is no chat ${idOf(context)}.`);
}

/** A web chat is created by its first message. A chat of any other platform must exist already. */
export async function addressedChat(overview: Overview, context: Context): Promise<string> {
  return idOf(context).startsWith("web:") ? idOf(context) : (await existingChat(overview, context)).id;
}

export function idOf(context: Context): string {
  const given = context.req.param("id") ?? "";
  const id = given.includes(":") ? given : `web:${given}`;
  return CHAT_ID.test(id) ? id : fail(400, "A chat's name is 1 to 64 letters, digits, dots, dashes or underscores.");
}

export function numberOf(name: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  return /^\d{1,15}$/.test(text) ? Number(text) : fail(400, `${name} must be a whole number, 0 or more.`);
}

export function limitOf(context: Context, { usual, most }: { usual: number; most: number }): number {
  const limit = numberOf("limit", context.req.query("limit")) ?? usual;
  return limit >= 1 && limit <= most ? limit : fail(400, `limit must be from 1 to ${most}.`);
}

export function bodyOfAtMost(maxSize: number, refusal: string): MiddlewareHandler {
  const onError = (context: Context): never => {
    // The rest of the body stays unread, so the connection cannot carry another request.
    context.header("connection", "close");
    return fail(413, refusal);
  };
  return bodyLimit({ maxSize, onError });
}

export function refusedAs(status: 400 | 404 | 409): (error: unknown) => never {
  return (error) => {
    throw error instanceof Refusal ? new HTTPException(status, { message: error.message }) : error;
  };
}

export function fail(status: HTTPException["status"], message: string): never {
  throw new HTTPException(status, { message });
}
