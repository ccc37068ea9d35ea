import type { TelegramSettings } from "../../settings/settings.ts";
import { Refusal } from "../../util/errors.ts";
import type { Attachment } from "../adapter.ts";
import { createApi, DEFAULT_API_ROOT, describe, isAnswer } from "./api.ts";

const MEGABYTE = 1024 * 1024;
const MAX_DOWNLOAD_BYTES = 20 * MEGABYTE;
export const MAX_UPLOAD_BYTES = 50 * MEGABYTE;
export const TRANSFER_TIMEOUT_MS = 300_000;

export async function download(
  settings: TelegramSettings,
  { name, size = 0, reference }: Attachment,
  maxBytes: number,
  stop: AbortSignal,
): Promise<Buffer> {
  const limit = Math.min(maxBytes, MAX_DOWNLOAD_BYTES);
  const shownLimit = limit < MEGABYTE ? `${Math.floor(limit / 1024)} KB` : `${Math.floor(limit / MEGABYTE)} MB`;
  const tooBig = new Refusal(`${name} is over the limit of ${shownLimit}. Send a smaller file.`);
  const gone = new Refusal(`Telegram no longer has ${name}. Send it again.`);
  if (size > limit) throw tooBig;

  const signal = AbortSignal.any([stop, AbortSignal.timeout(TRANSFER_TIMEOUT_MS)]);
  try {
    const api = createApi(settings, TRANSFER_TIMEOUT_MS, signal);
    const { file_path: path } = await api.getFile(reference);
    const response = await fetch(`${settings.apiRoot ?? DEFAULT_API_ROOT}/file/bot${settings.token}/${path}`, {
      signal,
    });
    if (!response.ok) {
      await response.body?.cancel();
      throw response.status === 404 ? gone : new Error(`Telegram answered ${response.status}`);
    }
    const bytes = await readAtMost(response, limit);
    if (!bytes) throw tooBig;
    return bytes;
  } catch (error) {
    stop.throwIfAborted();
    if (error instanceof Refusal) throw error;
    if (isAnswer(error, 400)) throw isAnswer(error, 400, /too big/) ? tooBig : gone;
    throw new Error(`${name} could not be downloaded: ${describe(error).replaceAll(settings.token, "[secret]")}`);
  }
}

/** The body, or nothing as soon as it proves longer than `limit`. */
export async function readAtMost({ body }: Request | Response, limit: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
