import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../../util/text.ts";
import { writeRecord } from "../../workspace/records.ts";
import type { OldRecord, OldTrace } from "./format-1-shapes.ts";

const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/**
 * The earliest checkpoints have no journal of who changed what. Instead, each trace has the snapshots before and after
 * its turn, and the record has the last undo. This writes the journal from those, and touches no project.
 */
export function writeJournal(home: string, record: OldRecord, traces: readonly OldTrace[]): void {
  const { goal, turn: open, inbox, checkpoints: { baseline, undone, undoing } = {} } = record;
  const parent = join(home, "checkpoints");
  if (!baseline || !existsSync(parent)) return;
  const turns: Pick<OldTrace, "kind" | "turn" | "before" | "after">[] = traces.filter(({ before }) => before);
  if (open?.snapshot) turns.push({ kind: open.kind, before: open.snapshot, turn: (goal?.spent.turns ?? 0) + 1 });
  // Only the last traces are kept, so one span stands for all the turns before them.
  if ((turns[0]?.turn ?? 1) > 1) turns.unshift({ kind: "goal", before: baseline, turn: 1 });
  let number = 0;
  const spans = turns.map(({ kind, before = baseline, after, turn }, index) => {
    if (kind === "goal") number = turn ?? number;
    const author = { id: `format-1-${index}`, kind: kind === "goal" ? "goal" : "user", turn: number };
    return {
      author,
      from: before,
      to: after ?? turns[index + 1]?.before ?? undone,
      isUnsure: !after,
      isUnfinished: false,
    };
  });
  if (undone && undoing) {
    const author = { id: fingerprint(undoing.id), kind: "undo", turn: number };
    const isUnfinished = inbox.some(({ id }) => id === undoing.id);
    spans.push({ author, from: undone, to: undoing.snapshot, isUnsure: false, isUnfinished });
  }
  // The chat has one repository for each folder that it has worked in.
  for (const repository of readdirSync(parent).map((name) => join(parent, name))) {
    const has = (id: string): boolean =>
      id === EMPTY_TREE || existsSync(join(repository, "objects", id.slice(0, 2), id.slice(2)));
    const file = join(repository, "journal.json");
    if (existsSync(file) || !has(baseline)) continue;
    const kept = spans.filter(({ from, to }) => from !== to && has(from) && has(to ?? from));
    // A turn that was cut off has no end yet. Like any span that a crash leaves open, it ends at the next snapshot.
    const openIn = kept.some(({ to }) => !to) ? "format-1" : undefined;
    const ended = kept.map((span) => ({ ...span, to: span.to ?? span.from }));
    const result = {
      goal: goal?.id,
      from: baseline,
      to: ended.findLast(({ author }) => author.kind !== "undo")?.to ?? baseline,
    };
    writeRecord(file, { spans: ended, openIn, results: goal?.status === "complete" ? [result] : [] });
  }
}
