import { createHash, timingSafeEqual } from "node:crypto";
import { Refusal } from "../util/errors.ts";

export const MEGABYTE = 1024 * 1024;
/** For one upload or download: 20 MB over a slow line. */
export const TRANSFER_TIMEOUT_MS = 300_000;
const EXPIRED_STATUSES = [403, 404, 410];

export function tooLarge(name: string, limit: number): Refusal {
  const shown = limit < MEGABYTE ? `${Math.floor(limit / 1024)} KB` : `${Math.floor(limit / MEGABYTE)} MB`;
  return new Refusal(`${name} is over the limit of ${shown}. Send a smaller file.`);
}

export function expired(platform: string, name: string): Refusal {
  return new Refusal(`${platform} no longer has ${name}. Send it again.`);
}

/** Reads the file from a platform's response to a download. */
export async function fileFrom(platform: string, response: Response, name: string, limit: number): Promise<Buffer> {
  if (!response.ok) {
    await response.body?.cancel();
    if (EXPIRED_STATUSES.includes(response.status)) throw expired(platform, name);
    throw new Error(`${platform} answered ${response.status}`);
  }
  const bytes = await readAtMost(response, limit);
  if (!bytes) throw tooLarge(name, limit);
  return bytes;
}

/** Returns the body, or undefined as soon as the body exceeds `limit` bytes. */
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

/** Compares digests, since a constant-time comparison needs two values of the same length. */
export function isSameSecret(offered: string, secret: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(offered), digest(secret));
}
