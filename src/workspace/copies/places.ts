import { execFile } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { randomId } from "../../util/text.ts";
import { identify } from "../process/identity.ts";
import { readRecord, recordsIn, writeRecord } from "../records.ts";

/** A record beside each copy names its owning process, so that the next start can remove copies left by a crash. */
export function newCopyFolder(dataDir: string): string {
  const folder = join(dataDir, "copies", randomId());
  writeRecord(`${folder}.json`, { owner: process.pid, identity: identify(process.pid) });
  mkdirSync(folder, { mode: 0o700 });
  return folder;
}

/** Never rejects. A copy that cannot be removed keeps its record, so the next start tries again. */
export async function removeCopyFolder(folder: string): Promise<void> {
  // An overlay leaves a folder with no permissions, and so do some build tools.
  const command = 'chmod -R u+rwX "$0"; rm -rf "$0"';
  await promisify(execFile)("/bin/sh", ["-c", command, folder], { env: { PATH: "/usr/bin:/bin" } })
    .catch(() => rm(folder, { recursive: true, force: true }))
    .then(
      () => rmSync(`${folder}.json`, { force: true }),
      () => {},
    );
}

export async function removeAbandonedCopies(dataDir: string): Promise<void> {
  for (const file of recordsIn(join(dataDir, "copies"))) {
    const { owner, identity } = readRecord(file);
    if (!identity || identify(Number(owner)) !== identity) await removeCopyFolder(file.slice(0, -".json".length));
  }
}
