import type { Finding } from "../../goal/findings.ts";
import { type GateResult, hasFailed } from "../../goal/goal.ts";
import { MAX_CHECKS, type Verdict } from "../../goal/terms.ts";
import { Refusal } from "../../util/errors.ts";
import { riskOf } from "../../workspace/sandbox/risk.ts";
import { asGate } from "../checks.ts";
import type { Claim, ProofHost } from "../claim.ts";
import { ignoredOf, NOTHING_IGNORED } from "../files/ignored.ts";
import { withoutReport } from "../gates.ts";
import { Trials } from "../trials.ts";

/** The judge's checks during one verdict: those that the goal has kept, and those that the judge adds or withdraws. */
export class KeptChecks {
  readonly withdrawals: Finding[] = [];
  private readonly runs = new Map<string, GateResult>();
  private readonly kept: Set<string>;

  constructor(
    private readonly host: ProofHost,
    private readonly claim: Claim | undefined,
    kept: readonly string[] = [],
  ) {
    this.kept = new Set(kept);
  }

  get all(): GateResult[] {
    return [...this.runs.values()];
  }

  get passing(): string[] {
    return this.all.filter((run) => !hasFailed(run)).map(({ command }) => command);
  }

  /** For the goal to store. Beyond the limit, those that pass by now go first. */
  get outcome(): { kept: string[]; failing: GateResult[] } {
    const failing = this.all.filter(hasFailed).slice(0, MAX_CHECKS.kept);
    const kept = [...failing.map(({ command }) => command), ...this.passing.filter((check) => this.kept.has(check))];
    return { kept: kept.slice(0, MAX_CHECKS.kept), failing };
  }

  runKept(): Promise<void> {
    return this.run([...this.kept]);
  }

  /** The judge often shortens a long command, so its start is enough to withdraw it. */
  async take({ checks = [], withdrawn = [] }: Verdict): Promise<void> {
    for (const { check, reason } of withdrawn) {
      const start = check.replace(/\s*(…|\.{3})$/, "");
      const [command, other] = this.runs.has(check)
        ? [check]
        : [...this.runs.keys()].filter((each) => each.startsWith(start));
      if (!command || other) continue;
      this.runs.delete(command);
      this.withdrawals.push({ kind: "withdrawn", command, reason });
    }
    await this.run(checks.filter((check) => !this.runs.has(check) && !withdrawn.some((each) => each.check === check)));
  }

  /** A new check that cannot run is dropped. A kept one has not passed, so it goes on counting as failed. */
  private async run(commands: readonly string[]): Promise<void> {
    const { host, claim } = this;
    const notRun =
      (refused: readonly string[]) =>
      (error: unknown): void => {
        if (host.signal.aborted || !(error instanceof Refusal)) throw error;
        for (const command of refused.filter((each) => this.kept.has(each)))
          this.runs.set(command, { command, exitCode: null, timedOut: false, output: error.message });
      };
    const allowed: string[] = [];
    for (const command of commands)
      await host.approve(command, riskOf(command, host.workspace)).then(() => allowed.push(command), notRun([command]));
    if (allowed.length === 0) return;
    const runAll = async (): Promise<void> => {
      const trials = claim
        ? new Trials(claim, host, await ignoredOf(claim))
        : new Trials({ terms: { objective: "", gates: [] }, unpackBase: async () => [] }, host, NOTHING_IGNORED);
      for (const run of await trials.onResult(allowed.map(asGate))) {
        if (!run.instead || this.kept.has(run.command)) this.runs.set(run.command, withoutReport(run));
      }
    };
    await runAll().catch(notRun(allowed));
  }
}
