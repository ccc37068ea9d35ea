import { readdir } from "node:fs/promises";

/** The names of the folders in `path` that are not hidden. Empty if `path` cannot be read. */
export async function visibleFolders(path: string): Promise<string[]> {
  const entries = await readdir(path, { withFileTypes: true }).catch(() => []);
  return entries.filter((entry) => entry.isDirectory() && !entry.name.startsWith(".")).map(({ name }) => name);
}
