import { basename } from "node:path/posix";
import { isDeepStrictEqual } from "node:util";
import * as toml from "smol-toml";

type Table = Record<string, unknown>;

/** These follow their manifest, and say nothing of how the work is checked. */
const LOCK_FILE =
  /(^|\/)(package-lock\.json|pnpm-lock\.yaml|go\.sum|[^/]*\.lock|[^/]*(requirements|constraints)[^/]*(\/[^/]+)?\.(txt|in))$/;
/** The keys that say what a package is and needs. Any other key may say how it is checked. */
const DECLARING_KEYS: Record<string, RegExp> = {
  "package.json":
    /^(\w*[dD]ependencies\w*|name|version|description|keywords|license|author|contributors|repository|engines|type|main|module|browser|types|bin|exports|imports|files|workspaces|sideEffects)$/,
  "Cargo.toml": /^(package|[\w-]*dependencies|features|target|workspace|bin|example)$/,
  "pyproject.toml": /^(project|build-system|dependency-groups)$/,
};
/** Matches `<dependencies>…</dependencies>` in a `pom.xml`. */
const DECLARED_IN_POM = /<(dependencies|modules|version)>[\s\S]*?<\/\1>|\s/g;

/**
 * A file of settings as it would be if the work had only declared things in it, such as a dependency or a source file.
 * Undefined if the two kinds of change cannot be told apart, so that the whole file must be put back.
 */
export function withOldSettings(
  path: string,
  before: string,
  now: string,
  files: readonly string[],
): string | undefined {
  const name = basename(path);
  const keys = DECLARING_KEYS[name];
  if (keys) return merged(before, now, keys, name.endsWith(".json") ? JSON : toml);
  const settingsIn = (text: string): string | undefined => {
    if (name === "pom.xml") return text.replace(DECLARED_IN_POM, "");
    if (name === "go.mod") return text.match(/.*=>.*/g)?.join() ?? "";
    return /^((GNU)?[Mm]akefile|CMakeLists\.txt)$/.test(name) ? withoutFiles(text, files) : undefined;
  };
  return settingsIn(now) !== undefined && settingsIn(now) === settingsIn(before) ? now : undefined;
}

export function isLockFile(path: string): boolean {
  return LOCK_FILE.test(path);
}

function merged(
  before: string,
  now: string,
  declaring: RegExp,
  format: { parse(text: string): Table; stringify(table: Table): string },
): string | undefined {
  try {
    const [old, current] = [format.parse(before), format.parse(now)];
    const table = Object.fromEntries([
      ...Object.entries(old).filter(([key]) => !declaring.test(key)),
      ...Object.entries(current).filter(([key]) => declaring.test(key)),
    ]);
    if (table.package) table.package = withOldTargets(old.package, table.package);
    return isDeepStrictEqual(table, { ...current }) ? now : format.stringify(table);
  } catch {
    return undefined;
  }
}

/** Cargo's `[package]` also says which tests are found, as with `autotests = false`. */
function withOldTargets(before: unknown, now: unknown): unknown {
  const entriesOf = (table: unknown, areTargets: boolean): [string, unknown][] =>
    Object.entries(Object(table)).filter(([key]) => key.startsWith("auto") === areTargets);
  const [old, current] = [entriesOf(before, true), entriesOf(now, true)];
  return isDeepStrictEqual(old, current) ? now : Object.fromEntries([...entriesOf(now, false), ...old]);
}

/** Drops the words that name these files, so that `OBJECTS = main.o stack.o` reads as it did before `stack.c`. */
function withoutFiles(text: string, files: readonly string[]): string {
  const stemOf = (word: string): string => basename(word).replace(/\.\w+$/, "");
  const stems = new Set(files.map(stemOf));
  return text
    .split(/[\s()]+/)
    .filter((word) => !stems.has(stemOf(word)))
    .join(" ");
}
