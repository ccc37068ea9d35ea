import { homedir } from "node:os";
import { resolve } from "node:path";
import { inspect } from "../paths.ts";
import type { Surroundings } from "../process/prepare.ts";

const MAX_WORDS = 60;
const MAX_BASES = 4;
const MAX_WORD_LENGTH = 300;

/** The paths that some text may name. One that ends in `$` stands for all that begin so, as in `part$i`. */
export function pathsIn(text: string, { folder, scratchpad }: Surroundings): string[] {
  const spelled = text.replace(/\$\{?GOALPOST_SCRATCHPAD\}?/g, scratchpad).replace(/(?<=\s)~(?=\/)/g, homedir());
  const words = [...spelled.matchAll(/"([^"$\n]+)"|'([^'\n]+)'/g), ...spelled.matchAll(/([\p{L}\p{N}_./@+-]+\$?)/gu)]
    .map(([, first, second]) => first ?? second ?? "")
    // A bare variable says nothing of a name, so `out/$i` names only its folder.
    .map((word) => word.replace(/\/\$$/, "/"))
    .filter((word) => word.length <= MAX_WORD_LENGTH);
  const bases = [...spelled.matchAll(/\bcd\s+["']?([^\s"';&|]+)/g)].map(([, to = ""]) => resolve(folder, to));
  const paths = [...new Set(words)]
    .slice(0, MAX_WORDS)
    .flatMap((word) => [folder, ...bases.slice(0, MAX_BASES)].map((base) => resolve(base, word)));
  return [...new Set(paths)];
}

export interface NamedPaths {
  /** What a command names that did not exist when it began, and that it presumably makes. */
  absent: string[];
  /** These stay the user's, even if the command replaces them with new files, as `sed -i` does. */
  present: string[];
}

export function namedPaths(command: string, where: Surroundings): NamedPaths {
  const named: NamedPaths = { absent: [], present: [] };
  for (const path of pathsIn(command, where)) named[inspect(path) ? "present" : "absent"].push(path);
  return named;
}
