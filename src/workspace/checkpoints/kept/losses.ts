import { mkdir } from "node:fs/promises";
import { join, posix } from "node:path";
import { foldersOf } from "../../../util/file-names.ts";
import { inspect, realPath } from "../../paths.ts";
import { bytesOf, readable } from "../repository.ts";
import type { Author, Losses, Span } from "../types.ts";
import { changedRepositories, isGone, lossesOf, placeOf } from "./history-losses.ts";
import { rebuild } from "./history-restore.ts";
import { type IgnoredChange, ignoredChanges } from "./ignored-changes.ts";
import type { Kept } from "./index.ts";
import { isUnsure, type Run } from "./runs.ts";
import { isLink, isSameFile, type KeptFile } from "./vault.ts";

/** What the spans took from the user that is still missing in the state `now`, by default the newest. */
export async function findLosses(kept: Kept, spans: readonly Span[], now = kept.last): Promise<Losses> {
  const losses: Losses = { files: [], history: [] };
  for (const change of ignoredChanges(kept, spans, now)) {
    const run = harmfulRun(change);
    if (!run) continue;
    // A file that a background process writes to also changes while the agent's commands run.
    const isByAgent = !change.runs.some(isUnsure) && run.spans.some(({ author }) => isAgent(author));
    const kind = !change.now ? "deleted" : isByAgent ? "changed" : "rewritten";
    losses.files.push({ path: readable(change.name), kind, isKept: kept.vault.has(run.before?.id) });
  }
  for (const changed of changedRepositories(kept, spans, now)) losses.history.push(...(await lossesOf(kept, changed)));
  return losses;
}

/** Whether a bare /undo should stop at this span. A turn that only built, logged or committed has nothing to take back. */
export async function isWorthUndoing(kept: Kept, span: Span): Promise<boolean> {
  const changes = ignoredChanges(kept, [span], span.kept?.to);
  if (changes.some(({ now }) => !now?.isMade)) return true;
  return (await findLosses(kept, [span], span.kept?.to)).history.length > 0;
}

/** Copies into `folder` what the spans took from the user, before they pass out of an undo's reach. */
export async function setAside(kept: Kept, spans: readonly Span[], folder: string): Promise<void> {
  for (const change of ignoredChanges(kept, spans)) {
    const run = harmfulRun(change);
    if (!run?.before || !kept.vault.has(run.before.id)) continue;
    // Gates that rewrite a database would leave a copy of it with every goal.
    if (change.now && run.spans.every(({ author }) => author.kind === "gate")) continue;
    // Two versions may be a link and a file behind it, and no copy may be written through a link.
    if (isLink(run.before)) continue;
    const copy = kept.savedCopyOf(change.name, folder);
    // A file and a folder may have had the same name at different times.
    if (inspect(bytesOf(copy)) || foldersOf(copy).some((each) => inspect(bytesOf(each))?.isFile())) continue;
    await mkdir(bytesOf(posix.dirname(copy)), { recursive: true, mode: 0o700 });
    await kept.vault.copyOut(run.before, bytesOf(copy));
  }
  for (const changed of changedRepositories(kept, spans)) {
    if ((await lossesOf(kept, changed)).length === 0) continue;
    const name = placeOf(kept, changed.first).replace(/\W+/g, "-");
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await rebuild(
      kept,
      isGone(changed) ? changed.lastGood : changed.first,
      join(realPath(folder), `history${name && `-${name}`}.git`),
    );
  }
}

function isAgent({ kind }: Author): boolean {
  return kind === "goal" || kind === "user";
}

/** The newest run that replaced or removed something of the user's. What the agent made is the agent's to change. */
function harmfulRun({ runs, now }: IgnoredChange): Run<KeptFile> | undefined {
  return runs.findLast(({ before, after }, index) => {
    const earlier = runs[index - 1];
    const isUsers = before && !before.isMade && !(earlier && isSameFile(earlier.after, before));
    return isUsers && !isSameFile(before, now) && !isSameFile(before, after);
  });
}
