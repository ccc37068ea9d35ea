import type { Image } from "../../model/model.ts";

/** Encoded as base64, a file of this size stays under the 5 MB that the strictest providers accept. */
export const MAX_IMAGE_FILE_BYTES = 3_500_000;

const SIGNATURES: Record<string, RegExp> = {
  "image/png": /^89504e470d0a1a0a/,
  "image/jpeg": /^ffd8ff/,
  "image/gif": /^474946383[79]61/,
  "image/webp": /^52494646.{8}57454250/,
};

/** Detects the type by content, since one mislabelled image in the history makes a provider refuse later requests. */
export function imageOf(bytes: Buffer): Image | undefined {
  const start = bytes.toString("hex", 0, 12);
  const mediaType = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
  return mediaType && bytes.length <= MAX_IMAGE_FILE_BYTES
    ? { mediaType, base64: bytes.toString("base64") }
    : undefined;
}
