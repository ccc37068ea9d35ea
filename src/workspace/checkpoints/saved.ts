import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { inspect } from "../paths.ts";

const COPIES_KEPT_MS = 30 * 24 * 3_600_000;

/** `savedFolder` holds a folder of copies for each time that files were replaced or set aside. */
export async function removeOldCopies(savedFolder: string): Promise<void> {
  for (const name of await readdir(savedFolder).catch(() => [])) {
    const folder = join(savedFolder, name);
    if ((inspect(folder)?.mtimeMs ?? 0) < Date.now() - COPIES_KEPT_MS) await rm(folder, { recursive: true });
  }
}
