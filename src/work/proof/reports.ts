import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { StartResult } from "../../goal/goal.ts";
import type { Run } from "../../proof/claim.ts";
import { parseJson } from "../../util/text.ts";
import { inspect } from "../../workspace/paths.ts";
import type { Folder } from "../folder.ts";

type Occasion = "start" | "check";

const reportsSchema = z.record(
  z.string(),
  z.object({
    tests: z.record(z.string(), z.enum(["passed", "failed", "skipped"])),
    unloaded: z.array(z.string()),
    isCutShort: z.boolean().optional(),
  }),
);

/** Tests by name are too many for the chat's record, so they wait for the proof in the chat's own folder. */
export function keepReports(folder: Folder, occasion: Occasion, runs: readonly Run[]): void {
  const reports = runs.flatMap((run) => (run.report ? [[keyOf(run), run.report]] : []));
  if (reports.length > 0) writeFileSync(fileOf(folder, occasion), JSON.stringify(Object.fromEntries(reports)));
}

/** Undefined if a report is no longer kept. The proof then runs the gates again. */
export function withReports(folder: Folder, occasion: Occasion, results: readonly StartResult[]): Run[] | undefined {
  const file = fileOf(folder, occasion);
  const isNeeded = results.some(({ tests }) => tests) && inspect(file);
  const reports = reportsSchema.safeParse(isNeeded && parseJson(readFileSync(file, "utf8"))).data ?? {};
  const runs = results.map((result) => ({ output: "", ...result, report: reports[keyOf(result)] }));
  return runs.every(({ tests, report }) => report || !tests) ? runs : undefined;
}

function fileOf({ home }: Folder, occasion: Occasion): string {
  return join(home, `tests-at-${occasion}.json`);
}

function keyOf({ startedAt, command }: StartResult): string {
  return `${startedAt} ${command}`;
}
