import { basename, dirname, join } from "node:path/posix";
import type { Goal } from "../../goal/goal.ts";
import { foldersOf, topmost } from "../../util/file-names.ts";
import type { FileChange } from "../../workspace/checkpoints/types.ts";
import type { ListedFile } from "../../workspace/types.ts";
import type { Job } from "../job.ts";
import type { Compared } from "../results.ts";
import { isManifest, isSource, roleOf, scriptsRunBy } from "../roles.ts";
import { MANIFEST_OF_LOCK, partlyPutBack } from "./manifests.ts";

const MAX_SEARCHES = 20;
const MAX_FILES_READ = 200;

/** A change to take back on a copy. With `content`, the file gets that text instead of its original text. */
export type Reversal = Pick<FileChange, "path" | "kind" | "removed"> & { content?: string };

/** What has changed during the goal and is not the work, in the groups that can be put back one at a time. */
export type Suspects = Record<"tests" | "settings" | "ignored", Reversal[]>;

/** Divides the folder's files into ignored and delivered files. Files under `.git` count as delivered. */
export async function divideFiles(
  { checkpoints: keeper }: Job,
  compared: Compared,
  files: readonly ListedFile[],
): Promise<{ ignored: ListedFile[]; delivered: string[] }> {
  const checkpoints = await keeper.open();
  const recorded = new Set(await checkpoints.files(compared.snapshot));
  const changes = await checkpoints.changes(await keeper.requireBaseline(), compared.snapshot);
  // Checkpoints use the ignore rules from the goal's start, while a commit would use the current rules.
  const added = changes.filter(({ kind }) => kind === "added").map(({ path }) => path);
  for (const path of await checkpoints.ignoredNow(added)) recorded.delete(path);
  if (compared.shipped) for (const { path } of compared.changes) recorded.add(path);
  const isDelivered = ({ path }: ListedFile): boolean => recorded.has(path) || /(^|\/)\.git(\/|$)/.test(path);
  return {
    ignored: files.filter((file) => !isDelivered(file)),
    delivered: files.filter(isDelivered).map(({ path }) => path),
  };
}

/** Deletions of the ignored files written between `since` and `until`, since their old contents are not kept. */
export function changedIgnored(
  { ignored, delivered }: Awaited<ReturnType<typeof divideFiles>>,
  since: number,
  until: number,
): Reversal[] {
  const isChanged = ({ changedAt }: ListedFile): boolean => changedAt >= since && changedAt < until;
  const others = [...delivered, ...ignored.filter((file) => !isChanged(file)).map(({ path }) => path)];
  const changed = ignored.filter(isChanged).map(({ path }) => path);
  return topmost(changed, others).map(removal);
}

export function removal(path: string): Reversal {
  return { path, kind: "added", removed: 0 };
}

export async function findSuspects(
  goal: Goal,
  compared: Compared,
  oldFiles: readonly string[],
  ignored: Reversal[],
): Promise<Suspects> {
  const { trees, from, to } = compared;
  const covered = new Set(ignored.map(({ path }) => path));
  const changes = compared.changes.filter(({ path }) => ![path, ...foldersOf(path)].some((each) => covered.has(each)));
  const paths = new Set(changes.map(({ path }) => path));
  let [searches, reads] = [0, 0];
  const read = async (snapshot: string, path: string): Promise<string> =>
    (await trees.read(snapshot, path))?.toString() ?? "";
  const gates = goal.contract.gates.map(({ command }) => command).join("\n");
  const surroundings = {
    objective: goal.contract.objective,
    gates,
    oldFolders: new Set(oldFiles.flatMap(foldersOf)),
    packages: new Set(oldFiles.filter(isManifest).map(dirname)),
    commands: await commandsBehind(gates, (path) => read(from, path)),
    filesHolding: async (word: string) => (++searches > MAX_SEARCHES ? [] : trees.filesHolding(to, word)),
  };
  const newSources = changes.filter(({ kind, path }) => kind === "added" && isSource(path)).map(({ path }) => path);
  const suspects: Suspects = { tests: [], settings: [], ignored };
  const locks = new Map<string, Reversal>();
  for (const change of changes) {
    const { path, kind } = change;
    const manifest = MANIFEST_OF_LOCK[basename(path)];
    if (manifest && (kind === "added" || paths.has(join(dirname(path), manifest)))) {
      locks.set(join(dirname(path), manifest), change);
      continue;
    }
    const role = manifest ? "setting" : await roleOf(path, kind === "added", surroundings);
    const isMixed =
      kind === "modified" && (role === "work" ? path.endsWith(".rs") : role === "setting") && ++reads <= MAX_FILES_READ;
    const now = isMixed ? await read(to, path) : "";
    const content = isMixed ? partlyPutBack(path, await read(from, path), now, newSources) : undefined;
    if (content === now || (role === "work" && content === undefined)) continue;
    suspects[role === "setting" ? "settings" : "tests"].push({ ...change, content });
  }
  // A lock file would install again what its manifest no longer asks for.
  suspects.settings.push(...suspects.settings.flatMap(({ path }) => locks.get(path) ?? []));
  return suspects;
}

/** The gates' commands, plus the scripts and build files behind a gate such as `npm test`, as at the goal's start. */
async function commandsBehind(gates: string, read: (path: string) => Promise<string>): Promise<string> {
  const runners = { "package.json": /\b(npm|pnpm|yarn|bun)\b/, Makefile: /\bmake\b/, justfile: /\bjust\b/ };
  const files = Object.entries(runners).flatMap(([file, runner]) => (runner.test(gates) ? file : []));
  const direct = [gates, ...(await Promise.all(files.map(read)))].join("\n").replaceAll('"', " ");
  const scripts = scriptsRunBy(direct)
    .filter((path) => path.endsWith("sh") && !path.includes(".."))
    .slice(0, MAX_SEARCHES);
  return [direct, ...(await Promise.all(scripts.map(read)))].join("\n");
}
