import { setMaxListeners } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { EXIT, signalled } from "../../src/cli/exit.ts";
import { count } from "../../src/util/text.ts";
import { playGoal } from "./goal.ts";
import { type Commit, commitsUntil, History } from "./history.ts";
import { type Options, readOptions } from "./options.ts";
import { plan } from "./plan.ts";
import { Pool } from "./pool.ts";
import { projectAt } from "./project.ts";
import { describeRed, describeResults, describeWork } from "./report.ts";
import { succeeded, totalsOf } from "./totals.ts";
import { Truth } from "./truth.ts";
import type { Result, Work } from "./work.ts";

function writePatches(folder: string, works: Work[], history: History): void {
  mkdirSync(folder, { recursive: true });
  for (const { commit, kind, tree } of works)
    writeFileSync(join(folder, `${commit.id.slice(0, 7)}-${kind}.patch`), history.patch(commit.parent, tree));
}

async function play(commits: Commit[], pool: Pool, options: Options): Promise<number> {
  const { project, history } = pool.setting;
  const print = options.json ? console.error : console.log;
  print(`${count(commits.length, "commit")} of ${project.folder}, with the gate: ${project.gate}`);
  print("The agent is scripted. The judge approves everything.\n");
  const truth = new Truth(pool, resolve(options.cache, "truth"), options.recheck ?? false);
  const choice = { only: options.only, perKind: options.perKind ?? commits.length };
  const { works, red } = await plan(history, commits, project.gate, truth, choice);
  if (options.patches) writePatches(options.patches, works, history);
  if (options.dryRun) {
    print([...works.map((work) => describeWork(work)), ...red.map(describeRed)].join("\n"));
    if (options.json) console.log(JSON.stringify({ ...project, works, red }));
    return EXIT.ok;
  }
  const results = await Promise.all(
    works.map(async (work): Promise<Result> => {
      const graded = await pool.use((checkout) => playGoal(work, checkout, options.sandbox));
      print(describeWork(work, graded.grade));
      return { ...work, ...graded };
    }),
  );
  print(describeResults(results, red));
  if (options.json) console.log(JSON.stringify({ ...project, results, red, totals: totalsOf(results) }));
  return succeeded(results) ? EXIT.ok : EXIT.unfinished;
}

export async function replay(words: string[]): Promise<number> {
  const options = readOptions(words);
  const project = projectAt(options.folder, options);
  const window = commitsUntil(project.folder, options.until, options.commits, "--until");
  const commits = options.pick ? commitsUntil(project.folder, options.pick, 1, "--pick") : window;
  const builds = resolve(options.cache, "builds");
  mkdirSync(builds, { recursive: true });

  const stopping = new AbortController();
  const { signal } = stopping;
  setMaxListeners(0, signal);
  void signalled("SIGINT", "SIGTERM", "SIGHUP").then(() => stopping.abort());
  const root = realpathSync(mkdtempSync(join(tmpdir(), "goalpost-replay-")));
  let pool: Pool | undefined;
  try {
    const history = new History(project.folder, join(root, "history"));
    pool = new Pool(root, { project, history, newest: window.at(-1)?.id ?? "", builds, signal }, options.jobs);
    return await play(commits, pool, options);
  } catch (error) {
    if (signal.aborted) return EXIT.interrupted;
    throw error;
  } finally {
    // After one job's error, the others must end before their folders go.
    stopping.abort();
    await pool?.idle();
    rmSync(root, { recursive: true, force: true });
  }
}
