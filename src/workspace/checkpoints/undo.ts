import { rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, messageOf, Refusal } from "../../util/errors.ts";
import { foldersOf } from "../../util/file-names.ts";
import { inspect } from "../paths.ts";
import type { Journal } from "./journal.ts";
import { addedRepositories, type Changed, changedRepositories, lossesOf } from "./kept/history-losses.ts";
import { HistoryRestoration } from "./kept/history-restore.ts";
import { namesChangedBy } from "./kept/ignored-changes.ts";
import type { Kept } from "./kept/index.ts";
import { isWorthUndoing } from "./kept/losses.ts";
import { USUAL_MODE } from "./modes.ts";
import { readable } from "./repository.ts";
import { Restoration, removeTemporaries } from "./restore.ts";
import { privateTwinOf, removeOldCopies } from "./saved.ts";
import { readSummary } from "./summary.ts";
import type { HistoryUndone, Span, Undone, UndoRequest } from "./types.ts";
import { historiesOf, planUndo, type Reversal, type UndoPlan } from "./undo-plan.ts";

export interface UndoParts {
  kept: Kept;
  journal: Journal;
  /** Holds a folder of copies for each undo. */
  savedFolder: string;
  snapshot(): Promise<string>;
}

/** Reverts the agent's changes. An undo is itself a span, so the next undo can revert it in the same way. */
export async function undo(parts: UndoParts, request: UndoRequest): Promise<Undone> {
  const { kept, journal } = parts;
  const last = journal.spans.at(-1);
  const isRepeat = last?.author.id === request.id;
  if (last?.isUnfinished) {
    await rollBack(parts, last);
    if (!isRepeat) return { outcome: "rolled_back" };
  }
  // The command runs again when a crash came before its answer was stored.
  const wasDone = last && isRepeat && !last.isUnfinished;
  const spans = journal.spans.slice(0, wasDone ? -1 : undefined);
  const first = request.turn === undefined ? await startOfLast(kept, spans) : journal.startOf(request.turn);
  if (first === undefined) return { outcome: "no_checkpoint" };
  const author = spans[first]?.author;
  if (author && author.kind !== "undo" && author.turn <= (request.settledTurn ?? -1))
    throw new Refusal(
      `That would take back part of a finished step, so nothing was undone. The steps so far end with turn ${request.settledTurn}.`,
      "Say what to change, and the agent proposes a step for it. Or send /goal clear first.",
    );
  const saved = join(parts.savedFolder, request.id);

  const now = await parts.snapshot();
  const plan = await planUndo(kept, spans.slice(first), now);
  const contested = plan.reversals.filter(({ isContested }) => isContested).map(({ name }) => readable(name));
  if (contested.length > 0 && !request.contested && !wasDone) return { outcome: "contested", author, files: contested };
  const keeps = request.contested === "keep" || wasDone;
  const reversals = plan.reversals.filter(({ isContested }) => !(keeps && isContested));
  const span = wasDone ? last : await spanOf(parts, reversals, now, request.id);
  const repositories = changedRepositories(kept, spans.slice(first));
  if (!wasDone && (reversals.length > 0 || (await isAnyLost(kept, repositories))))
    await carryOut(parts, { ...plan, reversals }, span, saved);
  // History comes last, since it only adds, and so needs no rolling back.
  const history: HistoryUndone = {
    back: [],
    notBack: [],
    staying: [],
    added: addedRepositories(kept, spans.slice(first)),
  };
  for (const changed of repositories) await new HistoryRestoration(kept, changed, history).carryOut();
  return {
    outcome: "done",
    author,
    from: span.from,
    to: span.to,
    kept: keeps ? contested : [],
    unrecorded: plan.unrecorded.map(readable),
    made: plan.made.map(readable),
    ignored: namesChangedBy(kept, span).map(readable),
    history,
    saved: [saved, privateTwinOf(saved)].find((each) => inspect(each)),
  };
}

/** The index of the first span of the last turn or undo that changed something. A gate's changes alone do not count. */
async function startOfLast(kept: Kept, spans: readonly Span[]): Promise<number | undefined> {
  for (const span of spans.toReversed()) {
    const { author, from, to, modes } = span;
    if (author.kind === "gate") continue;
    const counts = author.kind === "undo" || from !== to || modes.length > 0 || (await isWorthUndoing(kept, span));
    if (counts) return spans.findIndex((each) => each.author.id === author.id);
  }
  return undefined;
}

async function isAnyLost(kept: Kept, repositories: readonly Changed[]): Promise<boolean> {
  for (const changed of repositories) if ((await lossesOf(kept, changed)).length > 0) return true;
  return false;
}

async function spanOf({ kept, journal }: UndoParts, reversals: Reversal[], now: string, id: string): Promise<Span> {
  const { repository } = kept;
  const present = new Map(readSummary(repository).modes);
  const recorded = reversals.filter(({ isIgnored }) => !isIgnored);
  const names = new Set(recorded.flatMap(({ name }) => [name, ...foldersOf(name).map((folder) => `${folder}/`)]));
  const entries = recorded.map(({ name, wanted }) => [name, typeof wanted === "string" ? wanted : undefined] as const);
  const ignored = reversals
    .filter(({ isIgnored }) => isIgnored)
    .map(({ name, wanted }) => [name, typeof wanted === "object" ? wanted : undefined] as const);
  return {
    author: { id, kind: "undo", turn: journal.spans.at(-1)?.author.turn ?? 0 },
    from: now,
    to: await repository.treeWith(now, entries),
    modes: [...names].map((name) => [name, present.get(name) ?? USUAL_MODE]),
    kept: kept.last ? { from: kept.last, to: kept.stateWith(ignored) } : undefined,
  };
}

async function carryOut(parts: UndoParts, plan: UndoPlan, span: Span, saved: string): Promise<void> {
  const { kept, journal } = parts;
  const restoration = new Restoration(kept, plan.reversals, plan.modes);
  try {
    await removeOldCopies(parts.savedFolder);
    await restoration.prepare();
    await restoration.saveCopies(saved);
    // Saved before any file changes, so that the undo can be rolled back after a crash or a full disk.
    journal.add({ ...span, isUnfinished: true });
    await journal.save();
  } catch (error) {
    await Promise.all([restoration.cleanUp(), rm(saved, { recursive: true, force: true })]);
    throw new Refusal(`No file was changed. ${explain(error)}`);
  }
  try {
    await restoration.carryOut().finally(() => restoration.cleanUp());
    journal.finishUndo(true);
    await journal.save();
  } catch (error) {
    await rollBack(parts, span).catch(() => {
      throw new Refusal(`The undo stopped partway. ${explain(error)} The next /undo puts every file back as it was.`);
    });
    throw new Refusal(`The undo failed, and every file is as it was before. ${explain(error)}`);
  }
}

/** Reverts the changes of an unfinished undo, and drops that undo from the journal. */
async function rollBack({ kept, journal, snapshot }: UndoParts, span: Span): Promise<void> {
  const { repository } = kept;
  await removeTemporaries(repository, [
    ...(await historiesOf(repository, [span])).keys(),
    ...namesChangedBy(kept, span),
  ]);
  const { reversals, modes } = await planUndo(kept, [span], await snapshot());
  const own = reversals.filter(({ isContested }) => !isContested);
  const restoration = new Restoration(kept, own, modes);
  await restoration.prepare();
  await restoration.carryOut().finally(() => restoration.cleanUp());
  journal.finishUndo(false);
  await journal.save();
}

function explain(error: unknown): string {
  if (error instanceof Refusal) return error.message;
  return codeOf(error) === "ENOSPC" ? "The disk is full, so make room first." : `Mend this first: ${messageOf(error)}.`;
}
