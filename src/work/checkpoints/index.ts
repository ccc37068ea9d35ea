import { join } from "node:path";
import { isUnfinished } from "../../goal/goal.ts";
import { doneSteps } from "../../goal/plan.ts";
import { Refusal } from "../../util/errors.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import type { Author, Undone, UndoRequest } from "../../workspace/checkpoints/types.ts";
import { inspect } from "../../workspace/paths.ts";
import { ByProducts } from "./by-products.ts";
import { changedSince } from "./changed-since.ts";
import { Keeper } from "./keeper.ts";
import { Protection } from "./protection.ts";
import { Safeguards } from "./safeguards.ts";
import { describeUndone, hasChangedAny } from "./wording.ts";

const TURNS_BETWEEN_PRUNES = 50;
const MAX_STRAY_FILES = 100;
const UNDO_NOTE = "[The user put files back with /undo. Read a file again before you rely on it.]";
const GUARD_NOTE = "[A change to git's hooks or config was taken back. Only the user may change them.]";

/** The checkpoints of a chat's goal: who changed what, and taking it back. Protected files are left to `Protection`. */
export class GoalCheckpoints extends Keeper {
  /** The work that file changes are attributed to. Kept while a background process may still change files. */
  private work: { author: Author; isOver: boolean } | undefined;
  /** While gates run: the snapshot before them, and the by-products that were there. */
  private beforeGates: { snapshot: string; untouched: string[] } | undefined;
  readonly byProducts = new ByProducts(this.folder);
  readonly protection = new Protection(this);
  readonly safeguards = new Safeguards(this);

  /** Why checkpoints do not work, or undefined if they work. */
  get problem(): string | undefined {
    return this.state.off;
  }

  /** The note that tells the agent's next turn what was changed behind its back, or "" if nothing was. */
  get noteForAgent(): string {
    const { undone, tellsOfGuard } = this.state;
    return [undone && UNDO_NOTE, tellsOfGuard && GUARD_NOTE].filter(Boolean).join("\n");
  }

  async forgetNoteForAgent(): Promise<void> {
    if (this.noteForAgent) await this.store({ undone: undefined, tellsOfGuard: undefined });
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
    // What the undo puts back is the user's, although a background process may be keeping the watch on.
    this.work = undefined;
    await this.safeguards.guardGit(false);
    const undone = await (await this.open()).undo({ ...request, turn });
    const state = { ...this.state, asked: undone.outcome === "contested" ? { turn, traceCount } : undefined };
    if (undone.outcome === "done" && hasChangedAny(undone))
      Object.assign(state, { undone: undone.from, toldOfLosses: undefined });
    return { undone, turn, state };
  }

  async describeUndone(undone: Undone & { outcome: "done" }, name: string): Promise<string> {
    return describeUndone(undone, name, await (await this.open()).changes(undone.from, undone.to));
  }

  /** Takes the goal's first snapshot if the goal has no baseline yet. */
  async prepare(signal: AbortSignal): Promise<void> {
    const { goal } = this;
    // A goal that protects files tries again on resume, since it cannot finish without checkpoints.
    if (isUnfinished(goal) && !this.state.baseline && (!this.state.off || this.protects)) await this.start(signal);
    const turns = goal && goal.status !== "complete" ? goal.spent.turns : this.chat.state().traceCount;
    const isPruneDue = turns > 0 && turns % TURNS_BETWEEN_PRUNES === 0;
    await this.attempt(signal, async (checkpoints, baseline) => {
      const ofStep = doneSteps(goal).at(-1)?.outcome.snapshot ?? baseline;
      if (isPruneDue) await checkpoints.prune([baseline, this.state.offered ?? baseline, ofStep]);
    });
  }

  /** Attributes all changes until `endWork` to `author`. Resolves to the snapshot before the work. */
  async beginWork(author: Author, signal: AbortSignal): Promise<string | undefined> {
    this.work = { author, isOver: false };
    // Outside a goal, a chat needs checkpoints only once its agent is about to change something.
    if (!isUnfinished(this.goal) && !this.state.baseline && !this.state.off) await this.start(signal);
    const snapshot = await this.attribute(author, false, signal);
    // What a background process of the agent's writes meanwhile could not be told from what the gates write.
    const isAlone = author.kind === "gate" && (await this.folder.runningProcesses()).length === 0;
    this.beforeGates = snapshot && isAlone ? { snapshot, untouched: this.byProducts.untouched() } : undefined;
    return snapshot;
  }

  /** For commands on a copy of the project, which can share the project's repository. */
  async guardingGit<Result>(work: () => Promise<Result>): Promise<Result> {
    const { safeguards } = this;
    const [{ isWatching }, before] = [safeguards, this.work];
    await safeguards.guardGit(true);
    // A background process that kept the watch on may end meanwhile.
    return work().finally(() => safeguards.guardGit(isWatching && before === this.work));
  }

  /** A kill in the middle of a command leaves its changes to git's hooks and config in place until this is called. */
  async settleGit(): Promise<void> {
    if (!this.work && this.chat.state().checkpoints) await this.safeguards.guardGit(false);
  }

  /** Takes no signal, since the changes of stopped work must be attributed too. */
  async endWork(): Promise<string | undefined> {
    const { work } = this;
    if (!work || work.isOver) return undefined;
    work.isOver = true;
    const { processes } = await this.folder.workspace();
    const running = processes.running();
    const attribute = (author?: Author): Promise<string | undefined> => this.attribute(author, true);
    if (running.length === 0) {
      const snapshot = await attribute();
      await this.noteByProducts(snapshot);
      return snapshot;
    }
    Promise.all(running.map(({ pid }) => processes.exited(pid)))
      .then(() => {
        if (this.work !== work) return undefined;
        this.work = undefined;
        return attribute();
      })
      .catch((err) => this.log.warn({ err, folder: this.folder.path }, "No checkpoint was taken"));
    return attribute(work.author);
  }

  /** The snapshots around a turn's changes: equal if the turn changed no file, and absent without checkpoints. */
  async around(turnId: string): Promise<{ before?: string; after?: string }> {
    const { baseline } = this.state;
    const spans = baseline ? (await this.open()).spansOf(turnId) : [];
    return { before: spans[0]?.from ?? baseline, after: spans.at(-1)?.to ?? baseline };
  }

  /** An installed agent owns every change in its turn, so only the time can tell that a new file is the user's. */
  async noteStrayFiles(
    { before, after }: { before?: string; after?: string },
    quietTimes: readonly [number, number][],
  ): Promise<void> {
    const changes =
      before && after ? await this.attempt(undefined, (checkpoints) => checkpoints.changes(before, after)) : [];
    const stray = (changes ?? [])
      .filter(({ kind }) => kind === "added")
      .map(({ path }): [string, number] => [path, this.birthOf(path)])
      .filter(([, birth]) => quietTimes.some(([from, to]) => birth > from && birth < to));
    if (stray.length > 0) await this.store({ stray: [...(this.state.stray ?? []), ...stray].slice(-MAX_STRAY_FILES) });
  }

  /** A result leaves these out. One that has been written anew since is the agent's. */
  get strayFiles(): string[] {
    return (this.state.stray ?? [])
      .filter(([path, birth]) => [birth, 0].includes(this.birthOf(path)))
      .map(([path]) => path);
  }

  /** The snapshot of the goal's last comparison. */
  async lastChecked(): Promise<string | undefined> {
    return this.hasBaseline ? (await this.open()).resultOf(this.goal?.id ?? "")?.to : undefined;
  }

  /** What the agent has changed for plain messages, outside any goal. Undefined if that is nothing. */
  async messageWork(signal: AbortSignal): Promise<{ from: string; to: string } | undefined> {
    const { messageWork } = this.chat.state();
    if (!messageWork || !this.hasBaseline) return undefined;
    const checkpoints = await this.open();
    const to = await checkpoints.snapshot(signal);
    const { base: from } = await checkpoints.separate(messageWork.snapshot, to, messageWork.turnId);
    return from === to ? undefined : { from, to };
  }

  /** The files that differ from this snapshot now. Empty if the comparison fails. */
  async changedSince(snapshot: string | undefined, signal: AbortSignal): Promise<string[]> {
    return snapshot && this.hasBaseline ? changedSince(await this.open(), snapshot, signal) : [];
  }

  get hasBaseline(): boolean {
    return this.state.baseline !== undefined;
  }

  private async noteByProducts(after: string | undefined): Promise<void> {
    const { beforeGates } = this;
    this.beforeGates = undefined;
    if (!beforeGates || !after) return;
    const { snapshot, untouched } = beforeGates;
    if (after === snapshot && untouched.length === 0) return;
    await this.attempt(undefined, async (checkpoints) => {
      const added = (await checkpoints.differences(snapshot, after)).filter(({ before }) => !before);
      this.byProducts.note(
        untouched,
        added.map(({ name }) => readable(name)),
      );
    });
  }

  private birthOf(path: string): number {
    return inspect(join(this.folder.path, path))?.birthtimeMs ?? 0;
  }

  private async attribute(
    author: Author | undefined,
    isUnsure: boolean,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    // Hooks are taken back before the snapshot, or an undo could restore them. The snapshot may find new repositories.
    await this.safeguards.guardGit(this.safeguards.isWatching);
    return this.attempt(signal, (checkpoints) => checkpoints.attribute(author, isUnsure, signal)).finally(() =>
      this.safeguards.guardGit(author !== undefined),
    );
  }
}
