import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, messageOf, Refusal } from "../../util/errors.ts";
import { foldersOf } from "../../util/file-names.ts";
import { inspect } from "../paths.ts";
import type { Journal } from "./journal.ts";
import { USUAL_MODE } from "./modes.ts";
import { type Repository, readable } from "./repository.ts";
import { Restoration, removeTemporaries } from "./restore.ts";
import { readSummary } from "./summary.ts";
import type { Span, Undone, UndoRequest } from "./types.ts";
import { historiesOf, planUndo, type Reversal, type UndoPlan } from "./undo-plan.ts";

const COPIES_KEPT_MS = 30 * 24 * 3_600_000;

export interface UndoParts {
  repository: Repository;
  journal: Journal;
  /** Holds a folder of copies for each undo. */
  savedFolder: string;
  snapshot(): Promise<string>;
}

/** Reverts the agent's changes. An undo is itself a span, so the next undo can revert it in the same way. */
export async function undo(parts: UndoParts, request: UndoRequest): Promise<Undone> {
  const { repository, journal } = parts;
  const last = journal.spans.at(-1);
  const isRepeat = last?.author.id === request.id;
  if (last?.isUnfinished) {
    await rollBack(parts, last);
    if (!isRepeat) return { outcome: "rolled_back" };
  }
  // The command runs again when a crash came before its answer was stored.
  const wasDone = last && isRepeat && !last.isUnfinished;
  const spans = journal.spans.slice(0, wasDone ? -1 : undefined);
  const first = request.turn === undefined ? startOfLast(spans) : journal.startOf(request.turn);
  if (first === undefined) return { outcome: "no_checkpoint" };
  const author = spans[first]?.author;
  const saved = join(parts.savedFolder, request.id);
  const done = ({ from, to }: Span, kept: string[] = [], unrecorded: string[] = []): Undone => {
    return { outcome: "done", author, from, to, kept, unrecorded, saved: inspect(saved) && saved };
  };
  if (wasDone) return done(last);

  const now = await parts.snapshot();
  const plan = await planUndo(repository, spans.slice(first), now);
  const contested = plan.reversals.filter(({ isContested }) => isContested).map(({ name }) => readable(name));
  if (contested.length > 0 && !request.contested) return { outcome: "contested", author, files: contested };
  const keeps = request.contested === "keep";
  const reversals = plan.reversals.filter(({ isContested }) => !(keeps && isContested));
  const span = await spanOf(parts, reversals, now, request.id);
  if (reversals.length > 0) await carryOut(parts, { ...plan, reversals }, span, saved);
  return done(span, keeps ? contested : [], plan.unrecorded.map(readable));
}

/** The index of the first span of the last turn or undo that changed a file. A gate's changes alone do not count. */
function startOfLast(spans: readonly Span[]): number | undefined {
  const last = spans.findLast(({ author }) => author.kind !== "gate");
  return last && spans.findIndex(({ author }) => author.id === last.author.id);
}

async function spanOf(
  { repository, journal }: UndoParts,
  reversals: Reversal[],
  now: string,
  id: string,
): Promise<Span> {
  const present = new Map(readSummary(repository).modes);
  const names = new Set(reversals.flatMap(({ name }) => [name, ...foldersOf(name).map((folder) => `${folder}/`)]));
  const entries = reversals.map(({ name, wanted }) => [name, wanted] as const);
  return {
    author: { id, kind: "undo", turn: journal.spans.at(-1)?.author.turn ?? 0 },
    from: now,
    to: await repository.treeWith(now, entries),
    modes: [...names].map((name) => [name, present.get(name) ?? USUAL_MODE]),
  };
}

async function carryOut(parts: UndoParts, plan: UndoPlan, span: Span, saved: string): Promise<void> {
  const { repository, journal } = parts;
  const restoration = new Restoration(repository, plan.reversals, plan.modes);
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
async function rollBack({ repository, journal, snapshot }: UndoParts, span: Span): Promise<void> {
  await removeTemporaries(repository, (await historiesOf(repository, [span])).keys());
  const { reversals, modes } = await planUndo(repository, [span], await snapshot());
  const own = reversals.filter(({ isContested }) => !isContested);
  const restoration = new Restoration(repository, own, modes);
  await restoration.prepare();
  await restoration.carryOut().finally(() => restoration.cleanUp());
  journal.finishUndo(false);
  await journal.save();
}

async function removeOldCopies(savedFolder: string): Promise<void> {
  for (const name of await readdir(savedFolder).catch(() => [])) {
    const folder = join(savedFolder, name);
    if ((inspect(folder)?.mtimeMs ?? 0) < Date.now() - COPIES_KEPT_MS) await rm(folder, { recursive: true });
  }
}

function explain(error: unknown): string {
  if (error instanceof Refusal) return error.message;
  return codeOf(error) === "ENOSPC" ? "The disk is full, so make room first." : `Mend this first: ${messageOf(error)}.`;
}
