import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { GATEWAY } from "../../chat/record.ts";
import { Refusal } from "../../util/errors.ts";

/** The first with `merge-tree --write-tree`, which merges without a checkout. */
const LEAST_VERSION = "2.38";
const HOW_TO_UPGRADE =
  "Install a newer git (on Ubuntu 22.04: sudo add-apt-repository ppa:git-core/ppa && sudo apt install git).";

/** Only a good answer is kept, so that an upgrade counts without a restart. */
let isRecent = false;

/** The cause and the fix. Undefined also if git does not run at all, which the first real command explains. */
export async function whyGitIsTooOld(machine: string = GATEWAY): Promise<string | undefined> {
  if (isRecent) return undefined;
  const { stdout } = await promisify(execFile)("git", ["version"]).catch(() => ({ stdout: "" }));
  const [version] = /\d+\.\d+(\.\d+)?/.exec(stdout) ?? [];
  if (!version) return undefined;
  isRecent = version.localeCompare(LEAST_VERSION, "en", { numeric: true }) >= 0;
  const found = machine === GATEWAY ? `this is ${version}` : `the machine ${machine} has ${version}`;
  return isRecent ? undefined : `Repositories need git ${LEAST_VERSION} or later, and ${found}. ${HOW_TO_UPGRADE}`;
}

export async function requireRecentGit({ machine }: { machine: string }): Promise<void> {
  const reason = await whyGitIsTooOld(machine);
  if (reason) throw new Refusal(reason);
}
