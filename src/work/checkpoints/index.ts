import { Refusal } from "../../util/errors.ts";
import type { Author, Checkpoints, FileChange, Undone, UndoRequest } from "../../workspace/checkpoints/types.ts";
import { Keeper } from "./keeper.ts";
import { Protection } from "./protection.ts";

const TURNS_BETWEEN_PRUNES = 50;
const UNDO_NOTE = "[The user put files back with /undo. Read a file again before you rely on it.]";

export interface Compared {
  checkpoints: Checkpoints;
  from: string;
  to: string;
  changes: FileChange[];
}

/** The checkpoints of a chat's goal: who changed what, and taking it back. Protected files are left to `Protection`. */
export class GoalCheckpoints extends Keeper {
  /** The work that file changes are attributed to. Kept while a background process may still change files. */
  private work: { author: Author; isOver: boolean } | undefined;
  readonly protection = new Protection(this);

  /** Why checkpoints do not work, or undefined if they work. */
  get problem(): string | undefined {
    return this.state.off;
  }

  /** The note that tells the agent's next turn of an /undo, or "" if there was no /undo. */
  get noteForAgent(): string {
    return this.state.undone ? UNDO_NOTE : "";
  }

  async forgetNoteForAgent(): Promise<void> {
    if (this.state.undone) await this.store({ undone: undefined });
  }

  /** With `contested`, the request answers the last undo's question. The caller stores `state` along with its reply. */
  async undo(request: UndoRequest): Promise<{ undone: Undone; turn?: number; state: unknown }> {
    const { traceCount } = this.chat.state();
    const { asked } = this.state;
    if (request.contested && asked?.traceCount !== traceCount) {
      throw new Refusal("That question is over, so nothing was undone. Send /undo to start again.");
    }
    const turn = request.contested ? asked?.turn : request.turn;
    await this.requireBaseline();
    this.folder.lock();
    const undone = await (await this.open()).undo({ ...request, turn });
    const state = { ...this.state, asked: undone.outcome === "contested" ? { turn, traceCount } : undefined };
    if (undone.outcome === "done" && (undone.from !== undone.to || undone.saved)) state.undone = undone.from;
    return { undone, turn, state };
  }

  /** Takes the goal's first snapshot if the goal has no baseline yet. */
  async prepare(signal: AbortSignal): Promise<void> {
    const { goal } = this;
    if (!goal) return;
    // A goal that protects files tries again on resume, since it cannot finish without checkpoints.
    if (!this.state.baseline && (!this.state.off || this.protects)) await this.start(signal);
    const isPruneDue = goal.spent.turns > 0 && goal.spent.turns % TURNS_BETWEEN_PRUNES === 0;
    await this.attempt(signal, async (checkpoints, baseline) => {
      if (isPruneDue) await checkpoints.prune([baseline, this.state.offered ?? baseline]);
    });
  }

  /** Attributes all changes until `endWork` to `author`. Resolves to the snapshot before the work. */
  beginWork(author: Author, signal: AbortSignal): Promise<string | undefined> {
    this.work = { author, isOver: false };
    return this.attempt(signal, (checkpoints) => checkpoints.attribute(author, false, signal));
  }

  /** Takes no signal, since the changes of stopped work must be attributed too. */
  async endWork(): Promise<string | undefined> {
    const { work } = this;
    if (!work || work.isOver) return undefined;
    work.isOver = true;
    const { processes } = await this.folder.workspace();
    const running = processes.running();
    const attribute = (author?: Author): Promise<string | undefined> =>
      this.attempt(undefined, (checkpoints) => checkpoints.attribute(author, true));
    if (running.length === 0) return attribute();
    Promise.all(running.map(({ pid }) => processes.exited(pid)))
      .then(() => (this.work === work ? attribute() : undefined))
      .catch((err) => this.log.warn({ err, folder: this.folder.path }, "No checkpoint was taken"));
    return attribute(work.author);
  }

  /** The snapshots around a turn's changes: equal if the turn changed no file, and absent without checkpoints. */
  async around(turnId: string): Promise<{ before?: string; after?: string }> {
    const { baseline } = this.state;
    const spans = baseline ? (await this.open()).spansOf(turnId) : [];
    return { before: spans[0]?.from ?? baseline, after: spans.at(-1)?.to ?? baseline };
  }

  /** The goal's first snapshot, the last comparison's snapshot, and what differs between them. */
  lastComparison(): Promise<Compared | undefined> {
    return this.attempt(undefined, async (checkpoints) => {
      const range = checkpoints.resultOf(this.goal?.id ?? "");
      return range && { ...range, checkpoints, changes: await checkpoints.changes(range.from, range.to) };
    });
  }

  /** The files that differ from this snapshot now. Empty if the comparison fails. */
  async changedSince(snapshot: string | undefined, signal: AbortSignal): Promise<string[]> {
    if (!snapshot || !this.hasBaseline) return [];
    const checkpoints = await this.open();
    const changes = await checkpoints
      .snapshot(signal)
      .then((now) => checkpoints.changes(snapshot, now))
      .catch(() => []);
    return changes.map(({ path }) => path);
  }

  get hasBaseline(): boolean {
    return this.state.baseline !== undefined;
  }
}
