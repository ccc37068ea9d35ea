import { protectedFiles } from "../../goal/protect.ts";
import { Refusal } from "../../util/errors.ts";
import { CheckpointsLost, type FileChange } from "../../workspace/checkpoints/types.ts";
import type { Keeper } from "./keeper.ts";

const SAVED_ORIGINALS = 10;

export interface Comparison {
  snapshot: string;
  changes: FileChange[];
  /** The protected files among `changes`. */
  violated: FileChange[];
}

/** A goal's protected files: which have changed, and what the user says of their own edits to them. */
export class Protection {
  constructor(private readonly keeper: Keeper) {}

  /** Refuses `protect:` where no snapshot can be taken. */
  async requireWorking(signal: AbortSignal): Promise<void> {
    const checkpoints = await this.keeper.open();
    const isInUse = this.keeper.state.baseline || this.keeper.goal?.status === "active";
    await (isInUse ? checkpoints.snapshot(signal) : checkpoints.start(signal)).catch((error) => {
      if (error instanceof CheckpointsLost) return;
      throw error instanceof Refusal ? new Refusal(`protect: needs checkpoints. ${error.message}`) : error;
    });
  }

  /** Compares the goal's start with `snapshot`, or by default with the folder as it is now. */
  compare(signal: AbortSignal, snapshot?: string): Promise<Comparison | undefined> {
    const { id = "", contract } = this.keeper.goal ?? {};
    return this.keeper.attempt(signal, async (checkpoints, baseline) => {
      const now = snapshot ?? (await checkpoints.snapshot(signal));
      const changes = await checkpoints.noteResult(id, baseline, now);
      const inBulk = this.keeper.protects ? await checkpoints.filesInLeftOutFolders() : [];
      const hidden = inBulk.map((path): FileChange => ({ path, kind: "added", added: 0, removed: 0 }));
      return { snapshot: now, changes, violated: contract ? protectedFiles([...changes, ...hidden], contract) : [] };
    });
  }

  /** The protected files that have changed since the last comparison. */
  async compareAgain(signal: AbortSignal): Promise<Comparison | undefined> {
    const { id = "", contract } = this.keeper.goal ?? {};
    return this.keeper.attempt(signal, async (checkpoints, baseline) => {
      const snapshot = await checkpoints.snapshot(signal);
      const changes = await checkpoints.changes(checkpoints.resultOf(id)?.to ?? baseline, snapshot);
      return { snapshot, changes, violated: contract ? protectedFiles(changes, contract) : [] };
    });
  }

  /** Pauses the goal, and resolves to true, if the user must say which version of the protected files is right. */
  async pauseForUser(comparison: Comparison | undefined): Promise<boolean> {
    const { goal } = this.keeper;
    if (!goal || !this.keeper.protects) return false;
    if (!comparison && !this.keeper.areLost) {
      throw new Refusal(
        `the protected files cannot be checked. ${this.keeper.state.off ?? "No checkpoint could be taken"}`,
      );
    }
    const files = comparison && (await this.usersEdits(comparison, this.keeper.state.offered));
    if (files?.length === 0) return false;
    await this.keeper.store(
      { offered: comparison?.snapshot },
      { report: { type: "protection_in_doubt", goalId: goal.id, files } },
    );
    return true;
  }

  /**
   * Puts the user's versions of files into the baseline: of the protected files, or else of all that only the user has
   * changed. Resolves to their paths, or to undefined if checkpoints started afresh.
   */
  async acceptUsersEdits(signal: AbortSignal): Promise<string[] | undefined> {
    const comparison = await this.compare(signal);
    if (!comparison && this.keeper.areLost) return void (await this.keeper.start(signal));
    const baseline = await this.keeper.requireBaseline();
    if (!comparison) return [];
    const checkpoints = await this.keeper.open();
    const guarded = await this.usersEdits(comparison);
    const files = guarded.length > 0 ? guarded : (await checkpoints.separate(baseline, comparison.snapshot)).users;
    if (files.length > 0)
      await this.keeper.store({ baseline: await checkpoints.combine(baseline, comparison.snapshot, files) });
    return files;
  }

  async askAboutUsersEdits(signal: AbortSignal): Promise<void> {
    if (this.keeper.protects) await this.pauseForUser(await this.compare(signal));
  }

  /** Saves copies for the agent, which cannot read the checkpoints and without git has no way to restore a file. */
  async saveOriginals(changed: readonly FileChange[]): Promise<string[]> {
    const { folder, log } = this.keeper;
    const workspace = await folder.workspace();
    const saved: string[] = [];
    for (const { path } of changed.filter(({ kind }) => kind !== "added").slice(0, SAVED_ORIGINALS)) {
      try {
        const original = await workspace.checkpoints.read(await this.keeper.requireBaseline(), path);
        if (original) saved.push(`${path}: ${workspace.saveOutput(original)}`);
      } catch (err) {
        log.warn({ err, folder: folder.path }, "A protected file's original was not saved");
      }
    }
    return saved;
  }

  /** The protected files that the user changed, except files that are unchanged since the snapshot `offered`. */
  private async usersEdits({ snapshot, violated }: Comparison, offered?: string): Promise<string[]> {
    if (violated.length === 0) return [];
    const checkpoints = await this.keeper.open();
    const paths = violated.map(({ path }) => path);
    const since = offered && new Set((await checkpoints.changes(offered, snapshot)).map(({ path }) => path));
    return (await checkpoints.changedByUser(paths, snapshot)).filter((path) => !since || since.has(path));
  }
}
