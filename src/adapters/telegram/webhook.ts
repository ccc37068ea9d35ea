import type { Update } from "grammy/types";
import { z } from "zod";
import { messageOf } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { isSameSecret, MEGABYTE, readAtMost } from "../http.ts";
import type { Receiver } from "./receiver.ts";

const MAX_UPDATE_BYTES = MEGABYTE;
const updateSchema = z.looseObject({ update_id: z.number() });

/** Returns the HTTP status to answer with. Telegram delivers the update again unless the status is 200. */
export async function receiveWebhook(
  request: Request,
  secret: string,
  receiver: Receiver | undefined,
  log: Log,
): Promise<number> {
  const offered = request.headers.get("x-telegram-bot-api-secret-token") ?? "";
  if (!isSameSecret(offered, secret)) return 401;
  if (!receiver) return 503;
  let update: Update;
  try {
    const body = await readAtMost(request, MAX_UPDATE_BYTES);
    if (!body) return 413;
    update = updateSchema.parse(JSON.parse(body.toString()));
  } catch {
    return 400;
  }
  try {
    await receiver.receive(update);
    return 200;
  } catch (error) {
    log.error({ error: messageOf(error) }, "A Telegram update could not be stored");
    return 500;
  }
}
