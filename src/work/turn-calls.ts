import type { CallRecord, StartedCall } from "../agent/agent.ts";
import type { Author } from "../workspace/checkpoints/types.ts";
import type { Job } from "./job.ts";

/**
 * A turn's tool calls, and whether each changed a file. The built-in agent works only between an approval and a call's
 * end, so edits at other times are the user's. An installed agent may write at any moment, so it owns every edit.
 */
export class TurnCalls {
  readonly all: CallRecord[] = [];
  underway: StartedCall | undefined;
  private snapshotBefore: string | undefined;

  constructor(
    private readonly job: Job,
    private readonly author: () => Author,
  ) {}

  async beforeTurn(): Promise<void> {
    if (this.job.worker.hasOwnTools) await this.beginWork();
  }

  /** Every built-in tool that can change a file asks for approval first. */
  async afterApproval(): Promise<void> {
    if (!this.job.worker.hasOwnTools) await this.beginWork();
  }

  async afterCall(call: CallRecord): Promise<void> {
    const { job, snapshotBefore: before } = this;
    this.underway = undefined;
    this.all.push(call);
    let after: string | undefined;
    if (!job.worker.hasOwnTools) {
      job.setInCommand(false);
      after = await job.checkpoints.endWork();
    } else if (!job.signal.aborted) after = await this.beginWork();
    if (before && after && after !== before) call.changedFiles = true;
  }

  /** A call that a stop has ended never reports a result, though it may have changed files. */
  afterStop(): void {
    if (!this.underway) return;
    const output = "The turn was stopped before this call ended.";
    this.all.push({ ...this.underway, output, failed: true, fingerprint: "" });
  }

  private async beginWork(): Promise<string | undefined> {
    this.job.setInCommand(true);
    this.snapshotBefore = await this.job.checkpoints.beginWork(this.author(), this.job.signal);
    return this.snapshotBefore;
  }
}
