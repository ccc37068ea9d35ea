import { firstFew, someOf } from "../../goal/views/phrases.ts";
import { head } from "../../util/text.ts";
import type { HistoryLoss, Losses } from "../../workspace/checkpoints/types.ts";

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
export function describeHistory(losses: readonly HistoryLoss[]): string {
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
    }[kind];
    return `${what}${place && ` in ${head(place, 100)}`}${as ? ` (as ${as}, since you have moved it)` : ""}`;
  });
  return firstFew([...new Set(phrases)], NAMED_LOSSES);
}
