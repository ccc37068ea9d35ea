import type { APIAttachment } from "discord.js";
import { Refusal } from "../../util/errors.ts";
import type { Attachment } from "../adapter.ts";

const EXPIRED_STATUSES = [403, 404, 410];

export function toAttachment({ filename, size, url, content_type, waveform }: APIAttachment): Attachment {
  const isPhoto = /^image\/(png|jpeg|gif|webp)/.test(content_type ?? "");
  return { kind: waveform ? "voice" : isPhoto ? "photo" : "document", name: filename, size, reference: url };
}

/** `reference` is the signed address that Discord gave. It needs no token, and a redirect is not followed. */
export async function download(attachment: Attachment, maxBytes: number, signal: AbortSignal): Promise<Buffer> {
  const { name, size = 0, reference } = attachment;
  const tooLarge = new Refusal(
    `${name} is over the limit of ${maxBytes.toLocaleString("en")} bytes. Send a smaller file.`,
  );
  if (size > maxBytes) throw tooLarge;
  const response = await fetch(reference, { signal, redirect: "error" });
  if (!response.ok) {
    await response.body?.cancel();
    if (EXPIRED_STATUSES.includes(response.status)) throw new Refusal(`Discord no longer has ${name}. Send it again.`);
    throw new Error(`Discord answered ${response.status} for ${name}`);
  }
  const parts: Uint8Array[] = [];
  let total = 0;
  for await (const part of response.body ?? []) {
    total += part.length;
    if (total > maxBytes) throw tooLarge;
    parts.push(part);
  }
  return Buffer.concat(parts);
}
