import { lstat, readdir, rm } from "node:fs/promises";
import { join } from "node:path";

/** Deletes a folder's entries, except the newest `kept` and the paths in `inUse`. */
export async function keepNewest(folder: string, kept: number, inUse: readonly string[] = []): Promise<void> {
  const paths = (await readdir(folder)).map((name) => join(folder, name)).filter((path) => !inUse.includes(path));
  if (paths.length <= kept) return;
  const dated = await Promise.all(paths.map(async (path) => ({ path, at: (await lstat(path)).mtimeMs })));
  const oldest = dated.sort((a, b) => b.at - a.at).slice(kept);
  await Promise.all(oldest.map(({ path }) => rm(path, { force: true, recursive: true })));
}
