import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { hasFailed } from "../goal/goal.ts";
import { GATE_TIMEOUT_MS, type Gate } from "../goal/terms.ts";
import { editCopy } from "../workspace/copies/index.ts";
import { riskOf } from "../workspace/sandbox/risk.ts";
import { NoCopy, type Workspace } from "../workspace/types.ts";
import type { Claim, ProofHost, Run } from "./claim.ts";
import type { Ignored } from "./files/ignored.ts";
import type { Reversal } from "./files/sort.ts";
import { runGates, variedBetween } from "./gates.ts";

/** The old code may hang, so a gate gets this multiple of its known run time, and at least `LEAST_MS`. */
const SLOWDOWN = 10;
const LEAST_MS = 30_000;
const BUILD_MS = 2 * GATE_TIMEOUT_MS;

export interface Trial {
  putBack: readonly Reversal[];
  /** How often a gate that has failed like this runs, until it passes. */
  attempts?(first: Run): number;
  /** The ignored files stay as the work has left them. With a set-up they never do. */
  keepsIgnored?: boolean;
  onRun?(run: Run): void;
  /** In place of the gates. */
  commands?: readonly Gate[];
}

/** Runs the gates on copies of the result, on which some of the change is put back. */
export class Trials {
  /** The tests, or else the gates, that have both passed and failed on the same files. */
  readonly flaky = new Set<string>();
  /** The gates that have passed on some copy. Only their failure on another copy says something about its files. */
  readonly passedOnCopy = new Set<string>();
  private readonly longestMs = new Map<string, number>();
  private readonly earlier = new Map<string, Run>();
  private approval: Promise<void> | undefined;

  constructor(
    private readonly claim: Pick<Claim, "terms" | "exact" | "unpackBase">,
    private readonly host: ProofHost,
    readonly ignored: Ignored,
  ) {}

  /** Takes in runs that were made elsewhere. */
  note(runs: readonly Run[], wereOnCopy: boolean): void {
    for (const run of runs) {
      for (const name of run.flaky ?? []) this.flaky.add(name);
      if (hasFailed(run)) continue;
      if (wereOnCopy) this.passedOnCopy.add(run.command);
      this.longestMs.set(run.command, Math.max(this.longestMs.get(run.command) ?? 0, run.timeMs ?? Infinity));
    }
  }

  /** Runs the gates, or other commands, on the result as it is. */
  onResult(commands?: readonly Gate[]): Promise<Run[]> {
    const { setup } = this.claim.terms;
    const activity = commands
      ? "running the judge's checks"
      : setup
        ? `on a fresh copy: ${setup.command}`
        : "running the gates on the result";
    return this.run(activity, {
      putBack: [],
      commands,
      keepsIgnored: !this.ignored.build,
      attempts: (first) => (first.tests?.failed ? 2 : 1),
    });
  }

  /** Gives one run for each gate. If the set-up or the build fails, each of them is that failure, as `instead` says. */
  async run(activity: string, { putBack, attempts, keepsIgnored, commands, onRun }: Trial): Promise<Run[]> {
    const { host, ignored } = this;
    const { setup, gates } = this.claim.terms;
    const isPrepared = setup !== undefined || !keepsIgnored;
    const preparation = isPrepared ? (setup ?? (await this.build())) : undefined;
    const limited = (commands ?? gates).map((gate) => {
      const longest = Math.max(LEAST_MS, SLOWDOWN * (this.longestMs.get(gate.command) ?? Infinity));
      return { ...gate, timeoutMs: putBack.length > 0 ? Math.min(gate.timeoutMs, longest) : gate.timeoutMs };
    });
    host.show(activity);
    const stale = ignored.outputOf(putBack.filter(({ kind }) => kind === "added").map(({ path }) => path));
    const runs = await this.onCopy(putBack, isPrepared ? [...ignored.removed, ...stale] : [], async (copy) => {
      const [instead] = await runGates(copy, preparation ? [preparation] : [], host.signal);
      if (!instead || !hasFailed(instead))
        return runGates(copy, limited, host.signal, { attempts, endsRun: (run) => void onRun?.(run) });
      const { exitCode, timedOut, output } = instead;
      const failure = { exitCode, timedOut, output, instead, ...(setup && { couldNotStart: true }) };
      return (limited.length > 0 ? limited : [instead]).map(({ command }): Run => ({ command, ...failure }));
    });
    this.note(runs, true);
    this.compareWithEarlier(JSON.stringify([putBack, isPrepared]), runs);
    return runs;
  }

  /** Two copies that were made alike have the same files. */
  private compareWithEarlier(files: string, runs: readonly Run[]): void {
    for (const run of runs) {
      const earlier = this.earlier.get(`${files} ${run.command}`);
      for (const name of earlier ? variedBetween(earlier, run) : []) this.flaky.add(name);
      this.earlier.set(`${files} ${run.command}`, run);
    }
  }

  private async build(): Promise<Gate | undefined> {
    const { build: command } = this.ignored;
    if (!command) return undefined;
    this.approval ??= this.host.approve(command, riskOf(command, this.host.workspace));
    await this.approval;
    return { command, attempts: 1, timeoutMs: BUILD_MS };
  }

  /** Runs `use` on a copy of the result, on which `putBack` is as on the base and `removed` is missing. */
  onCopy(putBack: readonly Reversal[], removed: string[], use: (copy: Workspace) => Promise<Run[]>): Promise<Run[]> {
    const { workspace, signal, during } = this.host;
    const { exact, unpackBase } = this.claim;
    const restored = putBack.filter(({ kind }) => kind !== "added");
    const fill = async (folder: string): Promise<void> => {
      const paths = restored.map(({ path }) => path);
      const [lost] = await unpackBase(paths, folder);
      if (lost) throw new NoCopy(`the checkpoints left out ${lost}, so it cannot be put back`);
      for (const { path, content } of restored) {
        if (content === undefined) continue;
        rmSync(join(folder, path), { force: true });
        mkdirSync(dirname(join(folder, path)), { recursive: true });
        writeFileSync(join(folder, path), content);
      }
    };
    // A folder is removed before its contents, so that no link is followed on the way.
    const without = putBack.map(({ path }) => path).sort();
    const options = { ...exact, without: [...removed, ...(exact?.without ?? [])], signal };
    return during(() =>
      workspace.withCopy(options, async (copy) => {
        await editCopy(copy, { without, fill: restored.length > 0 ? fill : undefined, signal });
        return use(copy);
      }),
    );
  }
}
