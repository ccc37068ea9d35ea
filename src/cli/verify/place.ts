import { dirname, join } from "node:path";
import { pointersTo } from "../../forge/claim/access.ts";
import { Checkout, type ScriptOptions } from "../../forge/git/checkout.ts";
import { Graph } from "../../forge/git/graph.ts";
import type { GitSite } from "../../forge/git/site.ts";
import type { Settings } from "../../settings/settings.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import { createLog, type Log } from "../../util/log.ts";
import { fingerprint } from "../../util/text.ts";
import { findGitFolders, type GitFolder, namesIn } from "../../workspace/checkpoints/kept/git-folders.ts";
import { removeCopyFolder } from "../../workspace/copies/places.ts";
import { createWorkspaces } from "../../workspace/index.ts";
import { findProgram, repositoryAround } from "../../workspace/paths.ts";
import { identify } from "../../workspace/process/identity.ts";
import { Secrets } from "../../workspace/secrets/index.ts";

/** Git sets these for a hook. On a copy, they would lead a command's git back to the real repository. */
const HOOK_VARIABLES = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

type Repository = Required<GitFolder>;

/** The user's checkout, opened for one run. */
export interface Place {
  site: GitSite;
  /** Sees the checkout's refs, which the site's own graph does not. */
  refs: Graph;
  access: ScriptOptions;
  secrets: Secrets;
  log: Log;
}

export function findRepository(folder: string): Repository {
  if (!findProgram("git")) throw new Refusal("git is not installed. Install it to verify a branch.");
  const top = repositoryAround(folder);
  const found = findGitFolders(folder, [], []).find((each) => each.top === top);
  if (top && found) return { ...found, top };
  throw new Refusal(`${folder} is not in a git repository. Run goalpost verify in a checkout of the branch to grade.`);
}

/** All that the run keeps is in a home of its own in the data folder, which is removed afterwards. */
export async function withPlace<Result>(
  repository: Repository,
  settings: Settings,
  signal: AbortSignal,
  use: (place: Place) => Promise<Result>,
): Promise<Result> {
  for (const name of HOOK_VARIABLES) delete process.env[name];
  const { dataDir, sandbox, file: settingsFile, logLevel } = settings;
  const mask = (text: string): string => secrets.mask(text);
  const log = createLog(logLevel === "info" ? "error" : logLevel, mask, true, process);
  const workspaces = await createWorkspaces({ dataDir, sandbox, secrets: settings.secrets, settingsFile, log });
  const name = nameOf(process.pid);
  const home = workspaces.home(name);
  const secrets: Secrets = new Secrets(home, settings.secrets);
  try {
    await workspaces.endOrphans();
    await removeAbandonedHomes(dirname(home));
    const workspace = await workspaces.open(name, repository.top).catch((error) => {
      if (error instanceof Refusal) throw error;
      throw new Refusal(`Cannot use the data folder: ${messageOf(error)}. Set GOALPOST_DATA_DIR to a writable one.`);
    });
    workspace.requireCommands();
    await secrets.learn(repository.top);
    const { own, common, top } = repository;
    const access = { variables: pointersTo(repository), readable: common === join(top, ".git") ? [] : [common] };
    const graphOf = (refsOf?: string): Graph =>
      new Graph(workspace.commits.seeing({ refsOf, lenders: [join(common, "objects")], signal }), settings.git.author);
    const checkout = new Checkout(workspace, signal, access);
    const site = { workspace, checkout, graph: graphOf(), mirror: common, signal };
    return await use({ site, refs: graphOf(own), access, secrets, log });
  } finally {
    await removeCopyFolder(home);
  }
}

/** No later process has the same name, even with the same pid. */
function nameOf(pid: number): string {
  return `verify-${pid}-${fingerprint(identify(pid) ?? "")}`;
}

/** A run that was killed could not remove its own. */
async function removeAbandonedHomes(homes: string): Promise<void> {
  for (const home of namesIn(homes)) {
    const pid = /^verify-(\d+)-/.exec(home)?.[1];
    if (pid && !home.startsWith(nameOf(Number(pid)))) await removeCopyFolder(join(homes, home));
  }
}
