import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf } from "../util/errors.ts";

/** Writes a small JSON file that another process sees whole or not at all. */
export function writeRecord(file: string, record: object): void {
  renameSync(draft(file, record), file);
}

/** `writeRecord` for a file that changes often. Async, since ext4 flushes on a replace, which would block all chats. */
export async function rewriteRecord(file: string, record: object): Promise<void> {
  await rename(draft(file, record), file);
}

function draft(file: string, record: object): string {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(`${file}.new`, JSON.stringify(record));
  } catch (error) {
    // A full disk leaves an empty file.
    rmSync(`${file}.new`, { force: true });
    throw error;
  }
  return `${file}.new`;
}

/** Returns an empty object when the file is missing or damaged. */
export function readRecord(file: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(readFileSync(file, "utf8")) };
  } catch (error) {
    if (error instanceof SyntaxError || codeOf(error) === "ENOENT") return {};
    throw error;
  }
}

export function recordsIn(folder: string): string[] {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return readdirSync(folder)
    .filter((name) => name.endsWith(".json"))
    .map((name) => join(folder, name));
}
