import { z } from "zod";
import { readRecord, rewriteRecord } from "../records.ts";
import type { Repository } from "./repository.ts";

const names = z.array(z.string()).default([]);
const summarySchema = z.object({
  /** The newest snapshot. */
  tree: z.string().optional(),
  /** Set while the index changes, so that a crash cannot leave the index and this summary out of step unnoticed. */
  isStale: z.boolean().optional(),
  /** Running totals, which can be too high since deleted files are never subtracted. */
  files: z.number().default(0),
  bytes: z.number().default(0),
  /** The snapshot at which the ignore rules were copied. */
  start: z.string().optional(),
  /** The total size of the versions of large files that were stored since `start`. */
  largeBytes: z.number().default(0),
  /** Files that the user's git tracks although a rule ignores them. */
  forced: names,
  /** The `forced` files that the index lacks. They are ignored, so a scan would not notice their return. */
  missing: names,
  /** Files that had only just changed, whose mode may have changed again without git noticing. */
  recent: names,
  standIns: z.array(z.tuple([z.string(), z.string()])).default([]),
  modes: z.array(z.tuple([z.string(), z.number()])).default([]),
});

/** What is known of the index, so that a scan need only look at what has changed. */
export type Summary = z.infer<typeof summarySchema>;

export function emptySummary(): Summary {
  return summarySchema.parse({});
}

export function readSummary(repository: Repository): Summary {
  return summarySchema.safeParse(readRecord(repository.file("summary.json"))).data ?? emptySummary();
}

export function writeSummary(repository: Repository, summary: Summary): Promise<void> {
  return rewriteRecord(repository.file("summary.json"), summary);
}
