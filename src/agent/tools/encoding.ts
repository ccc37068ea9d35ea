import { isUtf8 } from "node:buffer";
import { Refusal } from "../../util/errors.ts";

export const HOW_TO_CONVERT = "The file tools work in UTF-8, so use shell and iconv for other characters than ASCII.";

/** UTF-16 without a byte-order mark can be valid UTF-8 too, so zero bytes are checked as well. */
export function isUtf8Text(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

/** Only ASCII may be added to a file in a legacy encoding, since only ASCII has the same bytes there as in UTF-8. */
export function refuseMixing(path: string, existing: Buffer, added: string): void {
  if (existing.includes(0)) throw new Refusal(`${path} is binary or UTF-16. Change it with shell.`);
  if (!isUtf8(existing) && Buffer.byteLength(added) !== added.length)
    throw new Refusal(`Nothing was changed: ${path} is not UTF-8, and would hold two encodings. ${HOW_TO_CONVERT}`);
}
