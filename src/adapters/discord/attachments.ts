import type { APIAttachment } from "discord.js";
import type { Attachment } from "../adapter.ts";
import { fileFrom, tooLarge } from "../http.ts";

export function toAttachment({ filename, size, url, content_type, waveform }: APIAttachment): Attachment {
  const isPhoto = /^image\/(png|jpeg|gif|webp)/.test(content_type ?? "");
  return { kind: waveform ? "voice" : isPhoto ? "photo" : "document", name: filename, size, reference: url };
}

/** `reference` is Discord's signed URL, which needs no token. Redirects are not followed. */
export async function download(attachment: Attachment, maxBytes: number, signal: AbortSignal): Promise<Buffer> {
  const { name, size = 0, reference } = attachment;
  if (size > maxBytes) throw tooLarge(name, maxBytes);
  // With `redirect: "error"`, Node.js can collect the request while its body is read, and then ignores the signal.
  return fileFrom("Discord", await fetch(reference, { signal, redirect: "manual" }), name, maxBytes);
}
