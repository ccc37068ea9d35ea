import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { keepNewest } from "./retention.ts";

const REMEMBERED_UPLOADS = 1000;

export function digestOf(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("hex").slice(0, 16);
}

/** Remembers the contents of a user's file out of the agent's reach, since the agent may move or copy the file. */
export async function noteUpload(home: string, bytes: Buffer): Promise<void> {
  const folder = join(home, "upload-digests");
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, digestOf(bytes)), "");
  await keepNewest(folder, REMEMBERED_UPLOADS);
}

export function wasUploaded(home: string, bytes: Buffer): boolean {
  return existsSync(join(home, "upload-digests", digestOf(bytes)));
}
