import type { TelegramSettings } from "../../settings/settings.ts";
import { Refusal } from "../../util/errors.ts";
import { abortsAfter } from "../../util/time-limit.ts";
import type { Attachment } from "../adapter.ts";
import { expired, fileFrom, MEGABYTE, TRANSFER_TIMEOUT_MS, tooLarge } from "../http.ts";
import { createApi, DEFAULT_API_ROOT, describe, isAnswer } from "./api.ts";

const MAX_DOWNLOAD_BYTES = 20 * MEGABYTE;

export async function download(
  settings: TelegramSettings,
  { name, size = 0, reference }: Attachment,
  maxBytes: number,
  stop: AbortSignal,
): Promise<Buffer> {
  const { token, apiRoot = DEFAULT_API_ROOT } = settings;
  const limit = Math.min(maxBytes, MAX_DOWNLOAD_BYTES);
  if (size > limit) throw tooLarge(name, limit);
  const signal = AbortSignal.any([stop, abortsAfter(TRANSFER_TIMEOUT_MS)]);
  try {
    const { file_path: path } = await createApi(settings, TRANSFER_TIMEOUT_MS, signal).getFile(reference);
    return await fileFrom("Telegram", await fetch(`${apiRoot}/file/bot${token}/${path}`, { signal }), name, limit);
  } catch (error) {
    stop.throwIfAborted();
    if (error instanceof Refusal) throw error;
    if (isAnswer(error, 400, /too big/)) throw tooLarge(name, limit);
    if (isAnswer(error, 400)) throw expired("Telegram", name);
    throw new Error(`${name} could not be downloaded: ${describe(error).replaceAll(token, "[secret]")}`);
  }
}
