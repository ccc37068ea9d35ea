import { closeSync, mkdirSync, openSync, readSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Services } from "../../chat/handle.ts";
import { Refusal } from "../../util/errors.ts";
import { claimOn, setClaim } from "../../workspace/checkout-claims.ts";
import { guardDisk } from "../../workspace/limits/disk.ts";
import { inspect, isInside, realPath } from "../../workspace/paths.ts";
import { withDraft } from "../git/leftovers.ts";
import type { Mirror } from "../git/mirror.ts";
import { newestAmong, type RepoContext } from "../git/site.ts";
import type { Repository } from "../state.ts";

const MAX_FILES = 250_000;
const REFLOG_START_BYTES = 8192;

/** A chat's clone is whole, since the user may work in it too. A task's borrows the mirror's objects, read-only. */
type Owner = { chat: string } | { taskBranch: string };

/** Clones into a temporary folder in `drafts`, which no agent can write to. Resolves to the commit that it is on. */
export async function clone(
  { settings }: Services,
  mirror: Mirror,
  repository: Repository,
  { drafts, ...owner }: Owner & { drafts: string },
): Promise<string> {
  const { path, base, pull } = repository;
  const commit = await newestIn(mirror, repository);
  const isTask = "taskBranch" in owner;
  const branch = pull?.branch ?? (isTask ? owner.taskBranch : base);
  mkdirSync(dirname(path), { recursive: true });
  await withDraft(drafts, (draft) =>
    guardDisk([drafts], mirror.signal, async (signal) => {
      const inDraft = { signal, cwd: draft, variables: { GIT_DIR: join(draft, ".git") } };
      const options = [
        "--quiet",
        "--no-checkout",
        "--template=",
        isTask ? "--shared" : "--no-hardlinks",
        `--branch=${base}`,
      ];
      await mirror.git(["clone", ...options, "--", mirror.path, draft], { signal });
      for (const name of ["hooks", "info"]) mkdirSync(join(draft, ".git", name));
      await mirror.git(["remote", "set-url", "origin", mirror.address], inDraft);
      await mirror.git(["checkout", "--quiet", "--force", "-B", branch, commit], inDraft);
      const lender = join(mirror.path, "objects");
      setClaim(realPath(settings.dataDir), path, { isClone: true, lender, ...(isTask ? { borrows: true } : owner) });
      renameSync(draft, path);
    }),
  );
  return commit;
}

/** The commit that goals start on. Refuses one that is missing, or too large to work on. */
export async function newestIn(mirror: Mirror, repository: Repository): Promise<string> {
  const commit = await newestAmong(mirror, repository);
  let files = 0;
  const read = async (output: AsyncIterable<Buffer>): Promise<void> => {
    for await (const chunk of output) for (let at = chunk.indexOf(0); at >= 0; at = chunk.indexOf(0, at + 1)) files++;
  };
  await mirror.git(["ls-tree", "-r", "-z", "--name-only", commit], { read });
  if (files > MAX_FILES)
    throw new Refusal(`That repository has ${files} files, and Goalpost works on ${MAX_FILES} at most.`);
  return commit;
}

/** Whether Goalpost made the checkout for this chat, and so may move it. An unclaimed clone becomes this chat's. */
export function ownsClone({ chat, repository: { path, isUsers } }: Omit<RepoContext, "signal">): boolean {
  const { root } = chat.record;
  if (root && isInside(path, root)) return true;
  const dataDir = realPath(chat.settings.dataDir);
  const claim = claimOn(dataDir, path);
  if (isUsers || (claim && claim.chat !== chat.id)) return false;
  // The user may have put a clone of their own in its place. Git forgets the source after some months.
  const source = clonedFrom(path);
  const isClone = source ? isInside(realPath(source), join(dataDir, "repositories")) : claim?.isClone === true;
  if (isClone !== claim?.isClone) setClaim(dataDir, path, { chat: chat.id, isClone });
  return isClone;
}

/** What the first line of the reflog names, as in `… clone: from /data/repositories/1a2b.git`. */
function clonedFrom(checkout: string): string | undefined {
  const log = join(checkout, ".git/logs/HEAD");
  if (!inspect(log)?.isFile()) return undefined;
  const [file, start] = [openSync(log, "r"), Buffer.alloc(REFLOG_START_BYTES)];
  const length = readSync(file, start);
  closeSync(file);
  return /^.*\tclone: from (.+)/.exec(start.toString("utf8", 0, length))?.[1];
}
