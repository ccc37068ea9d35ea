import { createHash, randomUUID } from "node:crypto";
import { stripVTControlCharacters as withoutColour } from "node:util";
import damerauLevenshtein from "damerau-levenshtein";

export { withoutColour };

/** The start of `text`, at most `limit` long, never ending inside a surrogate pair. */
export function head(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** The end of `text`, at most `limit` long, never starting inside a surrogate pair. */
export function tail(text: string, limit: number): string {
  return text.length <= limit ? text : `…${text.slice(1 - limit).replace(/^[\udc00-\udfff]/, "")}`;
}

/** At most `limit` bytes, never ending inside a UTF-8 character. */
export function cutBetweenCharacters(bytes: Buffer, limit: number): Buffer {
  // A character has up to three bytes after its first, and each of those starts with the bits 10.
  const end = [limit, limit - 1, limit - 2, limit - 3].find((at) => ((bytes[at] ?? 0) & 0xc0) !== 0x80);
  return bytes.subarray(0, end ?? limit);
}

export function oneLine(text: string, limit: number): string {
  return head(text.replace(/\s+/g, " ").trim(), limit);
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export function fingerprint(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}

export function randomId(): string {
  return randomUUID().slice(-10);
}

/** Returns undefined if `text` is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** `text` itself if it is at most `limit` long; else its start and its end. */
export function bothEnds(text: string, limit: number): string {
  return text.length <= limit ? text : head(text, Math.floor(limit / 2)) + tail(text, Math.floor(limit / 2));
}

/**
 * For comparing only. Removes what differs between two runs of the same work: colours, timings, dates, addresses,
 * temporary names, build progress, the line that `tail` cut, and the order in which parallel tests finish.
 */
export function withoutNoise(output: string): string {
  return withoutColour(output)
    .replace(/^….*\n|^ *(Compiling|Finished|Blocking) .*\n/gm, "")
    .replace(/\d{4}-\d\d-\d\d[T ]?|\d\d?[:_]\d\d[:_]\d\d([._,]\d+)?Z?/g, "#")
    .replace(/(?<![\d.])\d+(\.\d+)? ?(ns|[µu]s|ms|s|secs?|seconds?|m|mins?|minutes?)(?![a-z])/gi, "#")
    .replace(/\b(duration\w*|elapsed|time|took|pid|seed|node)\b\W{1,3}\d+(\.\d+)?/gi, "$1 #")
    .replace(/\b0x[\da-f]{6,}\b|\b[\da-f]{8}-[\da-f-]{27}\b|\b1\d{9}(\d{3}){0,3}\b|\/tmp\/\S+/gi, "#")
    .replace(/\b0x[\da-f]*\.{3}|\(cached\)|\(\d+\)(?= panicked)|(?<=goroutine )\d+/g, "#")
    .trim()
    .split("\n")
    .sort()
    .join("\n");
}

/** The candidate that `word` is most likely a typo of. Swapping two letters, common on a phone, is one edit. */
export function nearest(word: string, candidates: readonly string[], maxEdits: number): string | undefined {
  return candidates
    .filter((candidate) => Math.abs(candidate.length - word.length) <= maxEdits)
    .map((candidate) => ({ candidate, edits: damerauLevenshtein(word, candidate).steps }))
    .filter(({ edits }) => edits <= maxEdits)
    .sort((a, b) => a.edits - b.edits)[0]?.candidate;
}
