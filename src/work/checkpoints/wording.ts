import { summariseChanges } from "../../goal/changes.ts";
import { plainContract } from "../../goal/terms.ts";
import { firstFew, someOf } from "../../goal/views/phrases.ts";
import { describeChanges } from "../../goal/views/receipt.ts";
import { code, literal } from "../../util/markdown.ts";
import { head } from "../../util/text.ts";
import type { FileChange, HistoryLoss, Losses, Undone } from "../../workspace/checkpoints/types.ts";

const NAMED_LOSSES = 8;

/** Plain sentences, which name files and never quote them. */
export function describeLosses({ files, history }: Losses): { warnings: string[]; notes: string[] } {
  const sentence = (start: string, wanted: (file: Losses["files"][number]) => boolean): string[] => {
    const paths = files.filter(wanted).map(({ path }) => path);
    return paths.length > 0 ? [`${start}: ${someOf(paths.sort(), String)}.`] : [];
  };
  return {
    warnings: [
      ...sentence("Ignored files were deleted", ({ kind, isKept }) => kind === "deleted" && isKept),
      ...sentence("Ignored files were changed", ({ kind, isKept }) => kind === "changed" && isKept),
      ...sentence(
        "Ignored files were deleted or changed that were too large or unreadable to keep",
        ({ kind, isKept }) => kind !== "rewritten" && !isKept,
      ),
      ...(history.length > 0 ? [`Git has lost ${describeHistory(history)}.`] : []),
    ],
    notes: sentence("Gates or background processes wrote to ignored files", ({ kind }) => kind === "rewritten"),
  };
}

/** Whether /undo can bring back something that `describeLosses` warns of. */
export function isMendable({ files, history }: Losses): boolean {
  return history.length > 0 || files.some(({ kind, isKept }) => isKept && kind !== "rewritten");
}

/** Such as `the branch draft, the tag v1`. */
function describeHistory(losses: readonly HistoryLoss[]): string {
  const phrases = losses.map(({ place, kind, name: whole, as }) => {
    const name = head(whole, 100);
    const what = {
      repository: place ? "the repository" : "the whole repository (.git)",
      branch: `the branch ${name}`,
      commits: `commits of ${name}`,
      tag: `the tag ${name}`,
      stash: `the stash entry "${name}"`,
      detached: `the detached commit ${name}`,
      staged: "what you had staged",
      head: `${name} as the current branch`,
    }[kind];
    return `${what}${place && ` in ${head(place, 100)}`}${as ? ` (as ${as}, since you may have moved it)` : ""}`;
  });
  return firstFew([...new Set(phrases)], NAMED_LOSSES);
}

/** The answer to /undo, in Markdown. `name` is what was undone, such as `turn 2`. */
export function describeUndone(undone: Undone & { outcome: "done" }, name: string, changes: FileChange[]): string {
  const { kept, unrecorded, made, ignored, history, saved } = undone;
  const notBack = [
    kept.length > 0 && `Kept as you have them: ${someOf(kept)}.`,
    unrecorded.length > 0 && `Not back, as too large, unreadable or read-only: ${someOf(unrecorded)}.`,
    made.length > 0 && `Not back, as an install or a build makes them: ${someOf(made)}. Run that again.`,
    history.notBack.length > 0 && `Not back in git: ${literal(describeHistory(history.notBack))}.`,
    history.added.length > 0 && `New repositories stay, in case they hold work: ${someOf(history.added)}.`,
  ].filter(Boolean);
  const whole = hasChangedAny(undone)
    ? `The files are back as they were before ${name}.`
    : `Nothing is left to undo since before ${name}.`;
  const hasChangedFiles = changes.length + ignored.length > 0 || saved !== undefined;
  const lines = [
    notBack.length > 0 ? `Not everything is as it was before ${name}.` : whole,
    ...notBack,
    changes.length > 0 && describeChanges(summariseChanges(changes, plainContract(""))),
    ignored.length > 0 && `Ignored files put back or removed: ${someOf(ignored)}.`,
    history.back.length > 0 && `Back in git: ${literal(describeHistory(history.back))}.`,
    history.staying.length > 0 && `What the agent committed stays in git, on ${someOf(history.staying)}.`,
    saved && `What this replaced is kept for 30 days in ${code(saved)}.`,
    hasChangedFiles && `Send /undo again to take this back${history.back.length > 0 ? ", except in git" : ""}.`,
  ];
  return lines.filter(Boolean).join("\n");
}

export function hasChangedAny({ from, to, saved, ignored, history }: Undone & { outcome: "done" }): boolean {
  return from !== to || saved !== undefined || ignored.length + history.back.length > 0;
}
