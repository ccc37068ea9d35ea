import { constants, gunzipSync, inflateRawSync } from "node:zlib";

const MAX_UNPACKED_BYTES = 16 * 1024 * 1024;
const GZIP = Buffer.from([0x1f, 0x8b, 0x08]);
const ZIP_ENTRY = Buffer.from("PK\x03\x04");
const ZIP_HEADER_BYTES = 30;
/** Matches base64 of six bytes or more, on one line or wrapped. */
const BASE64 = /[A-Za-z\d+/]{8}[A-Za-z\d+/\r\n]*/g;

/** What a piece of a file holds in compressed form: the start of a gzip stream, or the zip entries that begin in it. */
export function unpack(piece: Buffer): Buffer {
  const parts: Buffer[] = [];
  let room = MAX_UNPACKED_BYTES;
  const add = (inflate: typeof gunzipSync, start: number): void => {
    try {
      const part = inflate(piece.subarray(start), { finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength: room });
      parts.push(part);
      room -= part.length;
    } catch (error) {
      // Any other error means that the bytes were not compressed after all.
      if (error instanceof RangeError) room = 0;
    }
  };
  if (piece.subarray(0, GZIP.length).equals(GZIP)) add(gunzipSync, 0);
  for (let at = piece.indexOf(ZIP_ENTRY); at >= 0 && room > 0; at = piece.indexOf(ZIP_ENTRY, at + 1)) {
    const end = at + ZIP_HEADER_BYTES;
    // The header ends with the lengths of the name and the extra field, which the contents follow.
    if (end < piece.length) add(inflateRawSync, end + piece.readUInt16LE(end - 4) + piece.readUInt16LE(end - 2));
  }
  return Buffer.concat(parts);
}

/** What a text holds in base64, as a Kubernetes secret or a Basic login does. Other long words decode to noise. */
export function decodeBase64In(text: string): string {
  return (text.match(BASE64) ?? []).map((run) => Buffer.from(run, "base64").toString()).join("\n");
}
