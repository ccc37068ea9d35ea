import { basename } from "node:path";
import type { Entry } from "./entry.ts";
import type { Printed } from "./output/reader.ts";
import { SCRIPT } from "./output/tree.ts";

/** How many words at the end of two names are compared to tell that they name one test. */
const COMPARED_WORDS = 6;

/** The printed tests, without each report of which a hook has recorded most. The hook also knows the files. */
export function withoutRepeats(printed: readonly Printed[], recorded: readonly Entry[]): Entry[] {
  const endings = new Set(printed.some(({ mayRepeat }) => mayRepeat) ? recorded.flatMap(endingsOf) : []);
  const isRecorded = ({ parts }: Entry): boolean => {
    // ava puts a shortened file name before this mark.
    const title = parts.join(" ").split(" › ").at(-1) ?? "";
    return endings.has(lastWords(title).join(" ")) || (SCRIPT.test(title) && endings.has(basename(title)));
  };
  return printed
    .filter(({ entries, mayRepeat }) => !mayRepeat || entries.filter(isRecorded).length * 2 <= entries.length)
    .flatMap(({ entries, owner = "" }) => entries.map(({ parts, outcome }) => ({ parts: [owner, ...parts], outcome })));
}

function endingsOf({ parts }: Entry): string[] {
  const words = lastWords(parts.join(" "));
  return [basename(parts[0] ?? ""), ...words.map((_, start) => words.slice(start).join(" "))];
}

function lastWords(name: string): string[] {
  // Matches the ` > ` in `cart > adds`, and any other space.
  return name
    .trim()
    .split(/[\s>]+/)
    .slice(-COMPARED_WORDS);
}
