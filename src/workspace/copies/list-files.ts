import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { inspect } from "../paths.ts";
import { type ListedFile, NoCopy } from "../types.ts";

const MAX_FILES = 600_000;
const ENTRIES_BETWEEN_PAUSES = 500;

/** Does not follow links, and leaves out the `hidden` paths and unreadable entries. */
export async function listFiles(folder: string, hidden: readonly string[], signal: AbortSignal): Promise<ListedFile[]> {
  const files: ListedFile[] = [];
  const waiting = namesIn(folder);
  let entries = 0;
  for (let path = waiting.pop(); path !== undefined; path = waiting.pop()) {
    const absolute = join(folder, path);
    const found = hidden.includes(absolute) ? undefined : inspect(absolute);
    if (found?.isDirectory()) for (const name of namesIn(absolute)) waiting.push(`${path}/${name}`);
    else if (found) files.push({ path, size: found.size, changedAt: found.ctimeMs, isLink: found.isSymbolicLink() });
    if (++entries > MAX_FILES) throw new NoCopy(`the folder holds over ${MAX_FILES} files`);
    if (entries % ENTRIES_BETWEEN_PAUSES === 0) await letOthersRun(undefined, { signal });
  }
  return files;
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
