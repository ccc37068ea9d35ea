import { foldersOf } from "../../../util/file-names.ts";
import { inspect } from "../../paths.ts";
import type { Span } from "../types.ts";
import type { Kept } from "./index.ts";
import { isLog } from "./made.ts";
import { type Run, Runs, stepsOf } from "./runs.ts";
import { isSameFile, type KeptFile } from "./vault.ts";

/** An ignored file or folder that is no longer as some spans found it. */
export interface IgnoredChange {
  name: string;
  runs: Run<KeptFile>[];
  now: KeptFile | undefined;
}

/** What the spans did to ignored files that differ in the state `now`, by default the newest. */
export function ignoredChanges(kept: Kept, spans: readonly Span[], now = kept.last): IgnoredChange[] {
  const all = new Runs<KeptFile>(isSameFile);
  for (const step of stepsOf(kept, spans)) {
    if (step.from.ignored === step.to.ignored) continue;
    const from = new Map(kept.ignoredIn(step.from).files);
    // In a folder that was not listed in full, a file that seems new may have been there all along.
    const isCertain = (name: string): boolean =>
      from.has(name) || ![".", ...foldersOf(name)].some((each) => from.has(each));
    all.add(step, from, new Map(kept.ignoredIn(step.to).files.filter(([name]) => isCertain(name))));
  }
  const present = new Map(all.size > 0 ? kept.ignoredIn(kept.stateOf(now)).files : []);
  return [...all].flatMap(([name, allRuns]) => {
    const file = present.get(name);
    const runs = isLog(name) ? allRuns.slice(-1).filter(({ after }) => !after && !file) : allRuns;
    // A file can leave the list and still be there: it is recorded now, or its folder is no longer listed in full.
    const found = !file && now === kept.last ? inspect(kept.repository.locate(name)) : undefined;
    if (found && found.mtimeMs === runs[0]?.before?.time) return [];
    return runs.some(({ before }) => !isSameFile(before, file)) ? [{ name, runs, now: file }] : [];
  });
}

/** Every ignored file that differs between the span's two ends. */
export function namesChangedBy(kept: Kept, span: Span): string[] {
  const runs = new Runs<KeptFile>(isSameFile);
  for (const step of stepsOf(kept, [span])) {
    runs.add(step, new Map(kept.ignoredIn(step.from).files), new Map(kept.ignoredIn(step.to).files));
  }
  return [...runs.keys()].sort();
}
