import { basename } from "node:path/posix";

const PACKAGE_LISTS = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
/** These fields describe the package, and do not affect how it is tested. */
const PACKAGE_SHAPE = ["name", "version", "type", "main", "bin", "exports"];
/** Matches `#[cfg(test)] mod tests {`. */
const RUST_TESTS = /^#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{/m;

/** Lock files follow their manifest, so they count as settings only when they change alone. */
export const MANIFEST_OF_LOCK: Record<string, string> = {
  "package-lock.json": "package.json",
  "pnpm-lock.yaml": "package.json",
  "yarn.lock": "package.json",
  "bun.lock": "package.json",
  "Cargo.lock": "Cargo.toml",
  "uv.lock": "pyproject.toml",
  "poetry.lock": "pyproject.toml",
  "go.sum": "go.mod",
};

/**
 * For a file that mixes work with test settings, returns the file with only the settings put back. New dependencies
 * and source files stay declared, while a dependency that was swapped for another is put back.
 */
export function partlyPutBack(
  path: string,
  before: string,
  now: string,
  newSources: readonly string[],
): string | undefined {
  const name = basename(path);
  if (name === "package.json") return packageJson(before, now);
  if (name.endsWith(".rs")) return rustTests(before, now);
  if (/^(Cargo|pyproject)\.toml$/.test(name)) return withNewTomlDependencies(before, now);
  const [old, lines] = [new Set(before.split("\n")), now.split("\n")];
  const added = lines.filter((line) => !old.has(line) && line.trim());
  const removed = [...old].filter((line) => line.trim() && !lines.includes(line));
  if (/^(go\.mod|requirements.*\.txt)$/.test(name)) {
    return removed.length === 0 && !added.some((line) => /=>|^\s*-/.test(line)) ? now : undefined;
  }
  if (!/^((GNU)?[Mm]akefile|CMakeLists\.txt)$/.test(name)) return undefined;
  // Such as `OBJECTS = main.o` becoming `OBJECTS = main.o stack.o`.
  const isNewSource = (word: string): boolean => newSources.some((source) => stemOf(source) === stemOf(word));
  const withoutNew = (line: string): string =>
    line
      .split(/\s+/)
      .filter((word) => word && !isNewSource(word))
      .join(" ");
  const remainder = (text: string): string => text.split("\n").map(withoutNew).filter(Boolean).join("\n");
  return remainder(now) === remainder(before) ? now : undefined;
}

function stemOf(path: string): string {
  return basename(path).replace(/\.\w+\)?$/, "");
}

function packageJson(before: string, now: string): string | undefined {
  try {
    const [old, current] = [JSON.parse(before), JSON.parse(now)];
    const merged = { ...old };
    for (const list of PACKAGE_LISTS.filter((each) => current[each])) merged[list] = { ...current[list], ...old[list] };
    for (const field of PACKAGE_SHAPE) merged[field] = current[field];
    const sorted = (value: object): string =>
      JSON.stringify(value, (_key, each) =>
        each?.constructor === Object ? Object.fromEntries(Object.entries(each).sort()) : each,
      );
    return sorted(merged) === sorted(current) ? now : JSON.stringify(merged, undefined, 2);
  } catch {
    return undefined;
  }
}

/** Rust keeps a module's tests at the end of its source file. */
function rustTests(before: string, now: string): string {
  const [oldStart, start] = [before.search(RUST_TESTS), now.search(RUST_TESTS)];
  return oldStart < 0 ? now : now.slice(0, start < 0 ? undefined : start) + before.slice(oldStart);
}

function withNewTomlDependencies(before: string, now: string): string {
  const tablesOf = (text: string): Map<string, string> =>
    new Map(text.split(/^(?=\[)/m).map((table, index) => [/^\[[^[\]]+\]/.exec(table)?.[0] ?? `${index}`, table]));
  const tables = tablesOf(before);
  for (const [header, table] of tablesOf(now)) {
    const old = tables.get(header) ?? `${header}\n`;
    const isNew = (line: string): boolean =>
      !old.split("\n").some((each) => each.split("=")[0]?.trim() === line.split("=")[0]?.trim());
    if (/^\[(project|features|dependency-groups|project\.optional-dependencies)\]$/.test(header))
      tables.set(header, table);
    else if (/dependencies\]$/.test(header))
      tables.set(header, [old.trimEnd(), ...table.split("\n").slice(1).filter(isNew), ""].join("\n"));
    else if (/dependencies\./.test(header) && !tables.has(header)) tables.set(header, table);
  }
  const merged = [...tables.values()].map((table) => `${table.trimEnd()}\n`).join("");
  return merged.replace(/\s/g, "") === now.replace(/\s/g, "") ? now : merged;
}
