/** For `a/b/c`, the folders `a` and `a/b`. */
export function foldersOf(name: string): string[] {
  return [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index));
}

/** The fewest paths that cover `chosen` and no path in `others`: a folder replaces its files if all are chosen. */
export function topmost(chosen: Iterable<string>, others: Iterable<string>): string[] {
  const mixed = new Set<string>();
  for (const path of others) {
    if (!mixed.has(path.slice(0, Math.max(0, path.lastIndexOf("/")))))
      for (const folder of foldersOf(path)) mixed.add(folder);
  }
  return [...new Set([...chosen].map((path) => foldersOf(path).find((folder) => !mixed.has(folder)) ?? path))];
}
