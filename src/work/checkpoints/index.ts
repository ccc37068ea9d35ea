import type { Contract } from "../../goal/terms.ts";
import { Refusal } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import type { Author, Checkpoints, FileChange, Undone, UndoRequest } from "../../workspace/types.ts";
import type { ChatPort } from "../chat-port.ts";
import type { Folder } from "../folder.ts";
import { Keeper } from "./keeper.ts";
import { type Comparison, Protection } from "./protection.ts";
import { warnOfUnmatched } from "./unmatched.ts";

export type { Comparison };

const TURNS_BETWEEN_PRUNES = 50;
const UNDO_NOTE = "[The user put files back with /undo. Read a file again before you rely on it.]";

export interface Compared {
  checkpoints: Checkpoints;
  from: string;
  to: string;
  changes: FileChange[];
}

/** The checkpoints of a chat's goal: who changed what, and taking it back. Protected files are left to `Protection`. */
export class GoalCheckpoints {
  /** The work that changes are put down to. It stays while a background process may go on changing files. */
  private work: { author: Author; isOver: boolean } | undefined;
  private readonly keeper: Keeper;
  private readonly protection: Protection;

  constructor(
    private readonly chat: ChatPort,
    private readonly folder: Folder,
    private readonly log: Log,
  ) {
    this.keeper = new Keeper(chat, folder);
    this.protection = new Protection(this.keeper, chat, folder, log);
  }

  /** Why they do not work, if they do not. */
  get problem(): string | undefined {
    return this.keeper.state.off;
  }

  /** What the agent's next turn must know of an /undo. It is empty if there was none. */
  get noteForAgent(): string {
    return this.keeper.state.undone ? UNDO_NOTE : "";
  }

  async forgetNoteForAgent(): Promise<void> {
    if (this.keeper.state.undone) await this.keeper.store({ undone: undefined });
  }

  /** With `contested`, it answers the last undo's question. The caller stores `state` along with its reply. */
  async undo(request: UndoRequest): Promise<{ undone: Undone; turn?: number; state: unknown }> {
    const { traceCount } = this.chat.state();
    const { asked } = this.keeper.state;
    if (request.contested && asked?.traceCount !== traceCount) {
      throw new Refusal("That question is over, so nothing was undone. Send /undo to start again.");
    }
    const turn = request.contested ? asked?.turn : request.turn;
    await this.keeper.requireBaseline();
    this.folder.lock();
    const undone = await (await this.keeper.open()).undo({ ...request, turn });
    const state = { ...this.keeper.state, asked: undone.outcome === "contested" ? { turn, traceCount } : undefined };
    if (undone.outcome === "done" && (undone.from !== undone.to || undone.saved)) state.undone = undone.from;
    return { undone, turn, state };
  }

  /** Takes the goal's first snapshot if there is none. */
  async prepare(signal: AbortSignal): Promise<void> {
    const { goal } = this.chat.state();
    if (!goal) return;
    // A goal that protects files tries again on resume, since it cannot finish without checkpoints.
    if (!this.keeper.state.baseline && (!this.keeper.state.off || this.keeper.protects))
      await this.keeper.start(signal);
    const isPruneDue = goal.spent.turns > 0 && goal.spent.turns % TURNS_BETWEEN_PRUNES === 0;
    await this.keeper.attempt(signal, async (checkpoints, baseline) => {
      if (isPruneDue) await checkpoints.prune([baseline, this.keeper.state.offered ?? baseline]);
    });
  }

  /** Makes the folder as it is now the goal's start. */
  startAgain(signal: AbortSignal): Promise<void> {
    return this.keeper.start(signal);
  }

  /** What changes from now until `endWork` is put down to `author`. Resolves to the snapshot before it. */
  beginWork(author: Author, signal: AbortSignal): Promise<string | undefined> {
    this.work = { author, isOver: false };
    return this.keeper.attempt(signal, (checkpoints) => checkpoints.attribute(author, false, signal));
  }

  /** Takes no signal, since the changes of work that was stopped must be put down to it too. */
  async endWork(): Promise<string | undefined> {
    const { work } = this;
    if (!work || work.isOver) return undefined;
    work.isOver = true;
    const { processes } = await this.folder.workspace();
    const running = processes.running();
    const attribute = (author?: Author): Promise<string | undefined> =>
      this.keeper.attempt(undefined, (checkpoints) => checkpoints.attribute(author, true));
    if (running.length === 0) return attribute();
    Promise.all(running.map(({ pid }) => processes.exited(pid)))
      .then(() => (this.work === work ? attribute() : undefined))
      .catch((err) => this.log.warn({ err, folder: this.folder.path }, "No checkpoint was taken"));
    return attribute(work.author);
  }

  /** The snapshots around a turn's changes. They are equal if it made none, and absent without checkpoints. */
  async around(turnId: string): Promise<{ before?: string; after?: string }> {
    const { baseline } = this.keeper.state;
    const spans = baseline ? (await this.keeper.open()).spansOf(turnId) : [];
    return { before: spans[0]?.from ?? baseline, after: spans.at(-1)?.to ?? baseline };
  }

  /** The goal's first snapshot, the one that the last comparison saw, and what differs between them. */
  lastComparison(): Promise<Compared | undefined> {
    return this.keeper.attempt(undefined, async (checkpoints) => {
      const range = checkpoints.resultOf(this.chat.state().goal?.id ?? "");
      return range && { ...range, checkpoints, changes: await checkpoints.changes(range.from, range.to) };
    });
  }

  /** The files that differ from this snapshot now. There are none if that cannot be told. */
  async changedSince(snapshot: string | undefined, signal: AbortSignal): Promise<string[]> {
    if (!snapshot || !this.hasBaseline) return [];
    const checkpoints = await this.keeper.open();
    const changes = await checkpoints
      .snapshot(signal)
      .then((now) => checkpoints.changes(snapshot, now))
      .catch(() => []);
    return changes.map(({ path }) => path);
  }

  get hasBaseline(): boolean {
    return this.keeper.state.baseline !== undefined;
  }

  requireBaseline(): Promise<string> {
    return this.keeper.requireBaseline();
  }

  async warnOfUnmatched(contract: Contract, baseline = this.keeper.state.baseline): Promise<string | undefined> {
    if (!baseline || contract.protect.length === 0) return undefined;
    return warnOfUnmatched(await this.keeper.open(), baseline, contract);
  }

  requireWorking(signal: AbortSignal): Promise<void> {
    return this.protection.requireWorking(signal);
  }

  compare(signal: AbortSignal, snapshot?: string): Promise<Comparison | undefined> {
    return this.protection.compare(signal, snapshot);
  }

  compareAgain(signal: AbortSignal): Promise<Comparison | undefined> {
    return this.protection.compareAgain(signal);
  }

  pauseForUser(comparison: Comparison | undefined): Promise<boolean> {
    return this.protection.pauseForUser(comparison);
  }

  askAboutUsersEdits(signal: AbortSignal): Promise<void> {
    return this.protection.askAboutUsersEdits(signal);
  }

  acceptUsersEdits(signal: AbortSignal): Promise<string[] | undefined> {
    return this.protection.acceptUsersEdits(signal);
  }

  saveOriginals(changed: readonly FileChange[]): Promise<string[]> {
    return this.protection.saveOriginals(changed);
  }
}
