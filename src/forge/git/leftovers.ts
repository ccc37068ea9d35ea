import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { fingerprint, randomId } from "../../util/text.ts";
import { inspect, isInside, realPath } from "../../workspace/paths.ts";
import { identify } from "../../workspace/process/identity.ts";

/** Matches what git removes when it ends in good order, such as `refs/heads/main.lock` or `objects/pack/tmp_pack_a1`. */
const LEFTOVER = /\.lock$|^(packed-refs\.new|gc\.pid)$|^objects\/(.*\/)?(tmp_|\.tmp-)[^/]*$/;
/** Matches the folders of a git folder in which git takes locks. Other folders may hold files of the user's. */
const SEARCHED = /^(refs|logs|objects|info|reftable)(\/|$)/;
/** Matches `.goalpost-<pid>-<that process's identity>-<random>`. */
const DRAFT = /^\.goalpost-(\d+)-([\da-f]{12})-[\da-f]{10}$/;
const LSOF_TIMEOUT_MS = 10_000;

/**
 * Removes the locks and temporary files of a git that was killed, and resolves to whether there were any. Nothing says
 * which git holds a lock, so all stay while any git runs in `folder`.
 */
export async function removeLeftovers(gitFolder: string, folder: string = gitFolder): Promise<boolean> {
  const paths = inspect(gitFolder)?.isDirectory() ? await leftoversIn(gitFolder, "") : [];
  const found = paths.map((path) => ({ path, before: inspect(path) }));
  if (found.length === 0 || runsGit(folder)) return false;
  // A git that has started since the search makes a new file. Another user's git cannot be seen.
  const stale = found.filter(
    ({ path, before }) => before && before.uid === process.getuid?.() && inspect(path)?.ctimeMs === before.ctimeMs,
  );
  for (const { path } of stale) rmSync(path, { recursive: true, force: true });
  return stale.length > 0;
}

/** Gives `work` a path in `parent` for a temporary folder. After a kill, `removeDrafts` removes that folder. */
export async function withDraft<Result>(parent: string, work: (draft: string) => Promise<Result>): Promise<Result> {
  const draft = join(parent, `.goalpost-${process.pid}-${fingerprint(identify(process.pid) ?? "")}-${randomId()}`);
  return work(draft).finally(() => rm(draft, { recursive: true, force: true }));
}

/** Removes the temporary folders in `parent` whose process has died. */
export async function removeDrafts(parent: string): Promise<void> {
  for (const name of await readdir(parent).catch(() => [])) {
    const [, pid, identity] = DRAFT.exec(name) ?? [];
    if (pid && fingerprint(identify(Number(pid)) ?? "") !== identity)
      await rm(join(parent, name), { recursive: true, force: true });
  }
}

/** Whether a git of any program works in `folder`, or names `folder` in its arguments or its environment. */
export function runsGit(folder: string): boolean {
  const real = realPath(folder);
  if (process.platform !== "linux") {
    const options = { encoding: "utf8", timeout: LSOF_TIMEOUT_MS } as const;
    const { error, stdout } = spawnSync("lsof", ["-w", "-c", "git", "-Fn"], options);
    return error !== undefined || stdout.split("\n").some((line) => isInside(line.slice(1), real));
  }
  return readdirSync("/proc").some((pid) => {
    const read = (name: string): string => readFileSync(`/proc/${pid}/${name}`, "utf8");
    try {
      if (!/^\d+$/.test(pid) || !/^git(-|\n)/.test(read("comm"))) return false;
      const named = read("cmdline") + (/(^|\0)GIT_DIR=[^\0]*/.exec(read("environ"))?.[0] ?? "");
      return isInside(readlinkSync(`/proc/${pid}/cwd`), real) || named.includes(real) || named.includes(folder);
    } catch {
      return false;
    }
  });
}

/** Follows no link, since an agent can put links into its checkout's git folder. */
async function leftoversIn(gitFolder: string, within: string): Promise<string[]> {
  const entries = await readdir(join(gitFolder, within), { withFileTypes: true }).catch(() => []);
  const found = entries.map((entry) => {
    const path = join(within, entry.name);
    if (LEFTOVER.test(path)) return [join(gitFolder, path)];
    return entry.isDirectory() && SEARCHED.test(path) ? leftoversIn(gitFolder, path) : [];
  });
  return (await Promise.all(found)).flat();
}
