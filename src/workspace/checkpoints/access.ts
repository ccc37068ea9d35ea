import { mkdirSync, renameSync, rmSync } from "node:fs";
import PQueue from "p-queue";
import { Refusal } from "../../util/errors.ts";
import { realPath } from "../paths.ts";
import { Journal } from "./journal.ts";
import { EMPTY_TREE, GitFailed, type Repository } from "./repository.ts";
import { readSummary } from "./summary.ts";
import { CheckpointsLost } from "./types.ts";

/** Lets one piece of work at a time use the repository, and tells a failure that heals from real damage. */
export class Access {
  readonly queue = new PQueue({ concurrency: 1 });

  constructor(
    private readonly repository: Repository,
    private readonly process: string,
  ) {}

  journal(): Journal {
    return new Journal(this.repository, this.process);
  }

  /** Runs `work` alone, and saves its journal. If git fails, it runs again on a new index, since the index is only a cache. */
  exclusively<T>(snapshots: string[], work: (journal: Journal) => Promise<T>): Promise<T> {
    const { repository } = this;
    return this.queue.add(async () => {
      await repository.giveWay();
      this.prepare(snapshots);
      const attempt = (): Promise<T> => {
        const journal = this.journal();
        return work(journal).finally(() => journal.save());
      };
      return attempt().catch(async (error) => {
        if (!(error instanceof GitFailed)) throw error;
        rmSync(repository.file("index"), { force: true });
        return attempt().catch((again) => this.checkForDamage(again, snapshots));
      });
    });
  }

  prepare(snapshots: readonly string[] = []): void {
    const { repository } = this;
    const { folder } = repository;
    repository.findGit();
    if (!snapshots.every((id) => repository.has(id))) throw new CheckpointsLost();
    if (realPath(folder) !== folder) throw new Refusal(`Checkpoints are off: ${folder} is now a symbolic link.`);
    mkdirSync(folder, { recursive: true });
    repository.prepare();
  }

  private async checkForDamage(failure: unknown, snapshots: string[]): Promise<never> {
    const { repository } = this;
    const check = ["fsck", "--no-dangling", readSummary(repository).tree ?? EMPTY_TREE, ...snapshots];
    const isDamaged =
      failure instanceof GitFailed && (await repository.git(check).catch((error) => error)) instanceof GitFailed;
    if (!isDamaged) throw failure;
    // The last damaged repository is kept, since it may still hold the only copy of a file.
    rmSync(`${repository.path}.damaged`, { recursive: true, force: true });
    renameSync(repository.path, `${repository.path}.damaged`);
    throw new CheckpointsLost();
  }
}
