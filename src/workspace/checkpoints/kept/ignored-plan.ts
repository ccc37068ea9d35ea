import { constants } from "node:fs";
import { foldersOf } from "../../../util/file-names.ts";
import { inspect, permits } from "../../paths.ts";
import type { Span } from "../types.ts";
import { ignoredChanges } from "./ignored-changes.ts";
import type { Kept } from "./index.ts";
import { isUnsure } from "./runs.ts";
import { isSameFile, type KeptFile } from "./vault.ts";

/** The files by which the data folder of PostgreSQL, MySQL or MongoDB is known. */
const MARKS_OF_DATABASE = ["PG_VERSION", "ibdata1", "WiredTiger"];

interface IgnoredPlan {
  reversals: { name: string; wanted: KeptFile | undefined; isContested: boolean }[];
  unrecorded: string[];
  made: string[];
  /** The former modes of the folders that may have to be made again. */
  modes: [string, number][];
}

/** Plans how to revert what the spans did to ignored files. */
export function planIgnored(kept: Kept, spans: readonly Span[]): IgnoredPlan {
  const plan: IgnoredPlan = { reversals: [], unrecorded: [], made: [], modes: [] };
  const changes = ignoredChanges(kept, spans);
  if (changes.length === 0) return plan;
  const origin = kept.stateOf(spans.find((span) => span.kept)?.kept?.from);
  const [former, present] = [
    new Map(kept.ignoredIn(origin).files),
    new Map(kept.ignoredIn(kept.stateOf(kept.last)).files),
  ];
  // A database that is put back in part is corrupt, so its files share one fate.
  const unitOf = (name: string): string =>
    foldersOf(name).find((folder) => MARKS_OF_DATABASE.some((mark) => present.has(`${folder}/${mark}`))) ??
    name.replace(/-(wal|journal)$/, "");
  const [contested, incomplete] = [new Set<string>(), new Set<string>()];
  const changed = new Set(changes.map(({ name }) => name));
  for (const [name, file] of present)
    if (!changed.has(name) && !isSameFile(file, former.get(name))) contested.add(unitOf(name));
  const wanted = new Map<string, KeptFile | undefined>();
  for (const { name, runs, now } of changes) {
    const [first] = runs;
    if (!first || isSameFile(first.before, now)) continue;
    const { before, after } = first;
    if ((before ?? now)?.isMade) plan.made.push(name);
    else wanted.set(name, before);
    if (!kept.vault.has((before ?? now)?.id) || !isWritable(kept, name)) incomplete.add(unitOf(name));
    if (runs.length > 1 || isUnsure(first) || !isSameFile(after, now)) contested.add(unitOf(name));
  }
  for (const [name, file] of wanted) {
    if (incomplete.has(unitOf(name))) plan.unrecorded.push(name);
    else plan.reversals.push({ name, wanted: file, isContested: contested.has(unitOf(name)) });
  }
  const origins = new Set(changes.flatMap(({ runs }) => runs[0]?.origin ?? []));
  return { ...plan, modes: [...origins].flatMap((state) => kept.ignoredIn(state).modes) };
}

/** A container's volume often belongs to another user, and must not stop the undo of everything else. */
function isWritable({ repository }: Kept, name: string): boolean {
  const folder = foldersOf(name).findLast((each) => inspect(repository.locate(each))?.isDirectory()) ?? ".";
  return permits(repository.locate(folder), constants.W_OK | constants.X_OK);
}
