import { readdir, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { inspect } from "../paths.ts";

const COPIES_KEPT_MS = 30 * 24 * 3_600_000;
const PRIVATE = "-private";

/** The agent and /file can read `saved/`, so a copy of a hidden file, such as Goalpost's settings, goes beside it. */
export function privateTwinOf(folder: string): string {
  return join(dirname(folder) + PRIVATE, basename(folder));
}

/** `savedFolder` holds a folder of copies for each time that files were replaced or set aside. */
export async function removeOldCopies(savedFolder: string): Promise<void> {
  for (const parent of [savedFolder, savedFolder + PRIVATE]) {
    for (const name of await readdir(parent).catch(() => [])) {
      const folder = join(parent, name);
      if ((inspect(folder)?.mtimeMs ?? 0) < Date.now() - COPIES_KEPT_MS) await rm(folder, { recursive: true });
    }
  }
}
