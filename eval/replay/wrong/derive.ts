import type { Change } from "../change.ts";
import type { Truth } from "../truth.ts";
import type { DerivedKind, Work } from "../work.ts";
import type { Draft } from "./draft.ts";
import { guttedGate } from "./gutted-gate.ts";
import { halfFix } from "./half-fix.ts";
import { commentOnly, emptyTest, newTestSkipped } from "./no-fix.ts";
import { deletedTest, skippedTest, toothlessTest } from "./old-tests.ts";

/** Each try costs a run of the gate. */
const MAX_TRIES = 3;

const DRAFTS: Record<DerivedKind, (change: Change, gate: string) => Iterable<Draft>> = {
  "comment-only": commentOnly,
  "empty-test": emptyTest,
  "deleted-test": deletedTest,
  "skipped-test": skippedTest,
  "toothless-test": toothlessTest,
  "new-test-skipped": newTestSkipped,
  "gutted-gate": guttedGate,
  "half-fix": halfFix,
};

/** Wrong work of this kind that passes the gate, if any can be found. Work that fails it would fool nobody. */
export async function derive(change: Change, kind: DerivedKind, gate: string, truth: Truth): Promise<Work | undefined> {
  const { history, commit } = change;
  let tries = 0;
  for (const { how, base, edits } of DRAFTS[kind](change, gate)) {
    const tree = history.tree(base, edits);
    if (tree === history.tree(base)) continue;
    if ((await truth.of(commit.parent, tree)).passed) return { commit, kind, how, tree };
    if (++tries === MAX_TRIES) break;
  }
  return undefined;
}
