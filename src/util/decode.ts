import { isUtf8 } from "node:buffer";
import iconv from "iconv-lite";

/** A byte-order mark, a NUL in the first character (`A\0`), or a 16-bit space or line feed that follows no ASCII word. */
const UTF_16 = /^(\xff\xfe|\xfe\xff|.?\0)|(?<![ -~]{4})(\0[ \n]|[ \n]\0)/s;
/** As far as iconv-lite looks to find the byte order. */
const SAMPLE_BYTES = 200;

/**
 * Reads a file as editors save it: UTF-8, UTF-16 or Windows-1252, with any line ending. The encoding is named here
 * because detectors do not fit: chardet misreads short UTF-8, and jschardet adds 57 MiB to every start.
 */
export function decodeText(bytes: Buffer): string {
  const isUtf16 = UTF_16.test(bytes.toString("latin1", 0, SAMPLE_BYTES));
  return iconv.decode(bytes, isUtf16 ? "utf-16" : isUtf8(bytes) ? "utf-8" : "windows-1252").replace(/\r\n?/g, "\n");
}
