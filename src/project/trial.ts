import { hasFailed, hasFailingTests, MAX_FAILING } from "../goal/goal.ts";
import type { Gate } from "../goal/terms.ts";
import type { Claim, ProofHost, Run } from "../proof/claim.ts";
import { ignoredOf, NOTHING_IGNORED } from "../proof/files/ignored.ts";
import { withoutInstalls } from "../proof/files/installed.ts";
import { runGates } from "../proof/gates.ts";
import { Trials } from "../proof/trials.ts";
import { fingerprint, oneLine } from "../util/text.ts";
import type { Workspace } from "../workspace/types.ts";
import { installCommand, isDue, runInstall } from "./install.ts";
import type { ProjectChecks } from "./stored.ts";
import type { Check, Suggestions } from "./suggestions.ts";
import type { Survey, Tried } from "./survey.ts";

const CHECK_MS = 10 * 60_000;
/** No check is begun after this time. */
const TRIAL_MS = 30 * 60_000;
const LOOK_MS = 30_000;
/** A missing tool or network may be back by then. */
const RETRY_AFTER_MS = 10 * 60_000;
/** Matches a line that names a cause, such as `sh: 1: pnpm: not found` or `error: no matching package`. */
const CAUSE = /not found|no such|cannot find|No module named|\berror\b/i;
/** Prints the same as long as no file that git tracks has changed. */
const TRACKED_STATE = "git diff --no-ext-diff --no-textconv 2>/dev/null | cksum";

export interface Trial {
  survey: Survey;
  /** The checks' runs. There are none if an earlier trial has served. */
  runs: Run[];
  /** The user has not been told of this outcome. */
  isNews: boolean;
}

/** The stored trial if it holds for this base, and else a new one. Only then is `claimOf` called. */
export function surveyOnce(
  stored: ProjectChecks,
  suggested: Suggestions,
  base: { tree: string; setup?: Gate; claimOf(): Promise<Claim> },
  host: ProofHost,
): Promise<Trial> {
  return stored.inTurn(host.signal, async () => {
    const earlier = await stored.read();
    const areSame = earlier?.plan === fingerprintOf(suggested, base.setup);
    const mayHavePassed = earlier?.tried.some(
      ({ outcome, purpose }) => outcome === "cannot_start" || (purpose === "install" && outcome !== "passes"),
    );
    if (areSame && earlier.tree === base.tree && !(mayHavePassed && Date.now() > earlier.at + RETRY_AFTER_MS))
      return { survey: earlier, runs: [], isNews: false };
    const { survey, runs } = await trySuggestions(suggested, await base.claimOf(), host, areSame ? earlier : undefined);
    await stored.write(survey);
    return { survey, runs, isNews: !earlier || gistOf(earlier) !== gistOf(survey) };
  });
}

/** Installs and runs the checks on a copy of the claim's base. With a set-up in its terms, that is the install. */
export async function trySuggestions(
  suggested: Suggestions,
  claim: Claim,
  host: ProofHost,
  earlier?: Survey,
): Promise<Omit<Trial, "isNews">> {
  const { setup } = claim.terms;
  const { signal, workspace } = host;
  const installs = setup ? [] : suggested.installs.filter((install) => isDue(install, workspace.folder));
  const commands = [
    ...installs.map((install) => installCommand(install, workspace.folder)),
    ...suggested.checks.flatMap(({ commands }) => commands),
  ];
  if (commands.length > 0) await host.approve(commands.join("\n"), undefined);
  const [tried, runs]: [Tried[], Run[]] = [[], []];
  const lastAt = Date.now() + TRIAL_MS;
  const onCopy = async (copy: Workspace): Promise<Run[]> => {
    const noteInstall = (run: Run | undefined): void => void (run && tried.push(triedOf(run, "install")));
    host.show("installing the project's dependencies on a copy");
    if (setup) noteInstall((await runGates(copy, [setup], signal))[0]);
    for (const install of installs) noteInstall(await runInstall(copy, install, signal));
    for (const check of suggested.checks) {
      const { purpose, commands, behind } = check;
      if (behind && !tried.some(({ command, outcome }) => command === behind && outcome === "old_failures")) continue;
      const slow = earlier?.tried.find(({ command, outcome }) => outcome === "too_slow" && commands.includes(command));
      if (slow || Date.now() > lastAt)
        tried.push(slow ?? { command: commands[0] ?? "", purpose, outcome: "too_slow", timeMs: 0 });
      else tried.push(...(await tryCheck(copy, check, host, runs)));
    }
    if (tried.some(({ purpose, outcome }) => purpose === "install" && outcome !== "passes")) blameInstall(tried);
    return runs;
  };
  const ignored = setup ? await ignoredOf(claim) : NOTHING_IGNORED;
  if (commands.length > 0 || (setup && suggested.installs.length > 0))
    await new Trials(claim, host, ignored).onCopy(withoutInstalls(claim.changes), ignored.removed, onCopy);
  const survey = {
    tree: claim.from,
    plan: fingerprintOf(suggested, setup),
    at: Date.now(),
    tried,
    remarks: suggested.remarks,
  };
  return { survey, runs };
}

/** The first command that can be a gate, after the usual one if that cannot. */
async function tryCheck(
  copy: Workspace,
  { purpose, commands }: Check,
  { signal, show }: ProofHost,
  runs: Run[],
): Promise<Tried[]> {
  const trackedState = async (): Promise<string> =>
    (await copy.run(TRACKED_STATE, { timeoutMs: LOOK_MS, signal })).output;
  const unusable: Tried[] = [];
  for (const command of commands) {
    show(`trying the project's check: ${command}`);
    const before = await trackedState();
    // A test that fails only by chance must not be excused for the whole goal.
    const attempts = (first: Run): number => (hasFailingTests(first) && !first.timedOut ? 2 : 1);
    const [run] = await runGates(copy, [{ command, attempts: 1, timeoutMs: CHECK_MS }], signal, { attempts });
    if (!run) continue;
    runs.push(run);
    const tried = triedOf(run, purpose);
    if (!run.timedOut && before !== (await trackedState())) tried.outcome = "rewrites";
    if (tried.outcome === "passes" || tried.outcome === "old_failures") return [...unusable.slice(0, 1), tried];
    unusable.push(tried);
    if (run.timedOut) break;
  }
  return unusable.slice(0, 1);
}

/** Without its dependencies, a check's failure says nothing about the code, and its output only repeats the install's. */
function blameInstall(tried: readonly Tried[]): void {
  for (const each of tried)
    if (each.purpose !== "install" && (each.outcome === "fails" || each.outcome === "cannot_start"))
      Object.assign(each, { outcome: "cannot_start", reason: undefined });
}

export function triedOf(run: Run, purpose: Tried["purpose"]): Tried {
  const { command, timeMs = 0, tests, failing = [], timedOut, couldNotStart, output } = run;
  const known = { command, purpose, timeMs, tests: tests?.ran };
  if (!hasFailed(run)) return { ...known, outcome: "passes" };
  if (timedOut) return { ...known, outcome: "too_slow" };
  // Among too many failures to name, a new one could hide.
  const isExcusable = tests?.ran && failing.length > 0 && failing.length < MAX_FAILING;
  if (isExcusable && purpose === "test") return { ...known, outcome: "old_failures", failing };
  // A heading or a bare code, as Maven and npm print first, does not name the cause.
  const lines = output.split("\n").filter((line) => line.trim() && !/^npm error code|:\s*$/.test(line));
  const reason = oneLine(lines.find((line) => CAUSE.test(line)) ?? lines.at(-1) ?? "", 160);
  return { ...known, outcome: couldNotStart ? "cannot_start" : "fails", reason };
}

function fingerprintOf({ installs, checks, remarks }: Suggestions, setup: Gate | undefined): string {
  return fingerprint(JSON.stringify([installs.map(({ command }) => command), checks, remarks, setup?.command]));
}

/** What the user would want to hear of again, if it changed. */
function gistOf({ tried, remarks }: Survey): string {
  const notable = tried.filter(({ purpose, outcome }) => purpose !== "install" || outcome !== "passes");
  return JSON.stringify([
    notable.map(({ command, outcome, failing }) => [command, outcome, failing?.toSorted()]),
    remarks,
  ]);
}
