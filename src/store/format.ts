import { z } from "zod";
import { Refusal } from "../util/errors.ts";
import type { Store } from "./store.ts";

/** Raise this with the first change to a stored shape after a release, and add the step to `migrations/`. */
export const FORMAT = 2;
/** Present while a migration is unfinished. */
export const MIGRATION_KEY = "migration";

/** Marks an empty store as today's, and refuses a store that a newer Goalpost has written. */
export async function readFormat(store: Store): Promise<number> {
  const format = await store.read("format", z.int().positive());
  if (format === undefined) await store.write("format", FORMAT);
  else if (format > FORMAT)
    throw new Refusal(`The store has format ${format}, and this Goalpost reads ${FORMAT}. Upgrade Goalpost.`);
  return format ?? FORMAT;
}

export async function needsMigration(store: Store): Promise<boolean> {
  return (await readFormat(store)) < FORMAT || (await store.read(MIGRATION_KEY, z.string())) !== undefined;
}
