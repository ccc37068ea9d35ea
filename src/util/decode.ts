import { isUtf8 } from "node:buffer";
import { createRequire } from "node:module";

/** The detector takes 60 MiB, so it is loaded only for a file that is not plain UTF-8. */
const load = createRequire(import.meta.url);
const ENCODINGS = ["ascii", "utf-8", "utf-16", "utf-16-le", "utf-16-be", "cp1252"];

/** Reads a file as editors save it: UTF-8, UTF-16 or Windows-1252, with any line ending. */
export function decodeText(bytes: Buffer): string {
  // UTF-16 without a byte order mark can be valid UTF-8 too, but then it has NULs.
  const text = isUtf8(bytes) && !bytes.includes(0) ? new TextDecoder().decode(bytes) : detectAndDecode(bytes);
  return text.replace(/\r\n?/g, "\n");
}

function detectAndDecode(bytes: Buffer): string {
  const { chardet }: typeof import("jschardet") = load("jschardet");
  const { decode }: typeof import("iconv-lite") = load("iconv-lite");
  const { encoding } = chardet.detect(bytes, {
    includeEncodings: ENCODINGS,
    maxBytes: bytes.length + 1,
    compatNames: false,
  });
  return decode(bytes, encoding ?? "utf-8");
}
