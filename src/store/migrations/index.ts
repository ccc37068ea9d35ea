import { join } from "node:path";
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import { FolderLocks } from "../../workspace/folder-locks.ts";
import { FORMAT, MIGRATION_KEY, needsMigration, readFormat } from "../format.ts";
import { type Store, StoreInUse, skipDamaged } from "../store.ts";
import { CONVERSIONS, type Source } from "./format-1.ts";

const BACKUP = "format-1:";
const PAGE = 200;

export interface MigrationOptions extends Pick<Source, "homeOf"> {
  dataDir: string;
  /** This process holds the gateway's lock already. */
  hasLock: boolean;
}

/**
 * Brings a store of format 1 to today's format. The store has no transactions, so every step can be repeated:
 *
 * 1. Back up each value that will change. The store still has format 1, and an older Goalpost can still open it.
 * 2. Raise the format. From here on an older Goalpost refuses the store, and this one finishes the work at any start.
 * 3. Write each value anew, from its backup.
 * 4. Remove the backups.
 */
export async function migrate(store: Store, { dataDir, homeOf, hasLock }: MigrationOptions): Promise<void> {
  try {
    if (!hasLock) await store.lockGateway(() => {});
  } catch (error) {
    if (!(error instanceof StoreInUse)) throw error;
    if (await needsMigration(store)) throw stillInUse("a gateway");
    return;
  }
  try {
    if ((await readFormat(store)) < FORMAT) {
      const [terminal] = new FolderLocks(join(dataDir, "terminals")).holders();
      if (terminal) throw stillInUse(`a goalpost chat or run (${terminal})`);
      await backUp(store);
      await store.write(MIGRATION_KEY, "converting");
      await store.write("format", FORMAT);
    }
    if ((await store.read(MIGRATION_KEY, z.string())) === "converting") {
      await convert(store, homeOf);
      await store.write(MIGRATION_KEY, "converted");
    }
    await forEachKey(store, BACKUP, (key) => store.remove(key));
    await store.remove(MIGRATION_KEY);
  } finally {
    if (!hasLock) await store.unlockGateway();
  }
}

function stillInUse(user: string): Refusal {
  return new Refusal(`The store must be upgraded to format ${FORMAT}, but ${user} is using it. Stop that one first.`);
}

async function backUp(store: Store): Promise<void> {
  // An older Goalpost may have changed the store since an earlier attempt was cut off.
  await forEachKey(store, BACKUP, (key) => store.remove(key));
  // A machine's writes land only while its fence holds its session, so after this no older machine can write.
  await forEachKey(store, "machine:", async (key) => store.write(key, `${await store.read(key, z.string())}0`));
  for (const { prefix, schema } of CONVERSIONS)
    await forEachKey(store, prefix, async (key) => {
      const value = await store.read(key, z.unknown()).catch(skipDamaged);
      // A damaged value stays as it is, and is reported when it is used.
      if (schema.safeParse(value).success) await store.write(BACKUP + key, value);
    });
}

async function convert(store: Store, homeOf: Source["homeOf"]): Promise<void> {
  const read: Source["read"] = async (key, schema) => {
    const value =
      (await store.read(BACKUP + key, z.unknown())) ?? (await store.read(key, z.unknown()).catch(skipDamaged));
    return schema.safeParse(value).data;
  };
  for (const { prefix, newKey, schema, convert } of CONVERSIONS)
    await forEachKey(store, BACKUP + prefix, async (backup) => {
      const name = backup.slice((BACKUP + prefix).length);
      const old = await store.read(backup, schema);
      const key = newKey?.(old, name) ?? prefix + name;
      await store.write(key, await convert(old, { name, read, homeOf }));
      if (key !== prefix + name) await store.remove(prefix + name);
    });
}

async function forEachKey(store: Store, prefix: string, use: (key: string) => Promise<void>): Promise<void> {
  const keys = await store.keys(prefix);
  for (let start = 0; start < keys.length; start += PAGE) await Promise.all(keys.slice(start, start + PAGE).map(use));
}
