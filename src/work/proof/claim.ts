import type { Goal } from "../../goal/goal.ts";
import { inFocus } from "../../goal/plan.ts";
import { uncheckedBy } from "../../project/look.ts";
import type { Claim, FolderFiles, ProofHost } from "../../proof/claim.ts";
import { type Job, Overtaken } from "../job.ts";
import type { Compared } from "../results.ts";
import { withReports } from "./reports.ts";

export async function hostOf(job: Job): Promise<ProofHost> {
  const { signal, approve, show, mask } = job;
  return {
    ...{ workspace: await job.folder.workspace(), signal, approve, show, mask },
    during(work) {
      if (job.isOvertaken()) return Promise.reject(new Overtaken());
      job.setInCommand(true);
      return job.checkpoints.guardingGit(work).finally(() => job.setInCommand(false));
    },
  };
}

/** That the goal is done. The gates' runs in the folder count for the result only if the two are the same. */
export async function claimOf(job: Job, goal: Goal, compared: Compared): Promise<Claim> {
  const { contract, gateResults, atStart = [] } = goal;
  const onThisBase = contract.gates.flatMap(
    ({ command }) => atStart.find((run) => run.command === command && run.tree === compared.from) ?? [],
  );
  const onBase = onThisBase.length === contract.gates.length ? withReports(job.folder, "start", onThisBase) : undefined;
  const isInFolder = !contract.setup && !compared.exact && gateResults.length === contract.gates.length;
  let files: Promise<FolderFiles> | undefined;
  return {
    ...compared,
    terms: inFocus(goal).contract,
    files: () => (files ??= folderFiles(job, goal, compared)),
    uncheckedBy: uncheckedBy(compared),
    known: { onBase, onResult: isInFolder ? withReports(job.folder, "check", gateResults) : undefined },
  };
}

/** Files under `.git` count as delivered. */
async function folderFiles(
  { checkpoints: keeper, folder, signal }: Job,
  goal: Goal,
  compared: Compared,
): Promise<FolderFiles> {
  const [checkpoints, workspace] = [await keeper.open(), await folder.workspace()];
  const files = await workspace.listFiles(signal);
  const recorded = new Set(await checkpoints.files(compared.snapshot));
  const changes = await checkpoints.changes(await keeper.requireBaseline(), compared.snapshot);
  // Checkpoints use the ignore rules from the goal's start, while a commit would use the current rules.
  const added = changes.filter(({ kind }) => kind === "added").map(({ path }) => path);
  for (const path of await checkpoints.ignoredNow(added)) recorded.delete(path);
  if (compared.shipped) for (const { path } of compared.changes) recorded.add(path);
  const isDelivered = (path: string): boolean => recorded.has(path) || /(^|\/)\.git(\/|$)/.test(path);
  // The gates write their own files again. A background process hides who wrote a file.
  const until = workspace.processes.running().length > 0 ? Infinity : (goal.gateResults[0]?.startedAt ?? Infinity);
  return {
    ignored: files.filter(({ path }) => !isDelivered(path)),
    delivered: files.map(({ path }) => path).filter(isDelivered),
    workedOn: { since: goal.equipped?.installedAt ?? goal.createdAt, until },
  };
}
