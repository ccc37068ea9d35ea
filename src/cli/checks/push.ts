import { existsSync } from "node:fs";
import { join } from "node:path";
import PQueue from "p-queue";
import { recordKey } from "../../chat/record.ts";
import { readRecords } from "../../features/records.ts";
import { parseRemote, withoutLogin } from "../../forge/address.ts";
import { Mirror } from "../../forge/git/mirror.ts";
import { whyNoPush, whyNoToken } from "../../forge/git/push-check.ts";
import { pushAddressOf } from "../../forge/git/site.ts";
import { repositoriesOf } from "../../forge/state.ts";
import type { Settings } from "../../settings/settings.ts";
import { openStore } from "../../store/index.ts";
import { messageOf } from "../../util/errors.ts";
import { count } from "../../util/text.ts";
import { findGitFolders } from "../../workspace/checkpoints/kept/git-folders.ts";
import { realPath, repositoryAround } from "../../workspace/paths.ts";
import { isOwnFolder } from "../own-folder.ts";
import type { Check } from "./check.ts";
import { askGit } from "./git.ts";

/** Two rounds of silent hosts still end within the check's limit. */
const AT_ONCE = 8;
const MAX_REPOSITORIES = 2 * AT_ONCE;

/** A repository that takes no push is only a warning, since goals and /verify still work in it. */
export const push: Check = {
  name: "Push",
  suspects: "the network and GOALPOST_GIT_HOST",
  async run(settings, signal) {
    // The store's own check reports a store that cannot be read.
    const [origin, cloned] = await Promise.all([originOf(settings, signal), clonedIn(settings).catch(() => [])]);
    const all = [...new Set([...origin, ...cloned])];
    if (all.length === 0) return { level: "unset", detail: "No repository is known yet. /repo checks each new one." };
    const addresses = all.slice(0, MAX_REPOSITORIES);
    const obstacles = await new PQueue({ concurrency: AT_ONCE }).addAll(
      addresses.map((address) => () => obstacleAt(address, settings, signal).catch(messageOf)),
    );
    const lines = addresses.map((address, index) => `${address}: ${obstacles[index] ?? "a push is allowed."}`);
    const unchecked = all.length - addresses.length;
    if (unchecked > 0) lines.push(`Not checked: ${count(unchecked, "other")}. /repo checks a chat's own.`);
    return { level: obstacles.some(Boolean) ? "warning" : "ok", detail: lines.join("\n") };
  },
};

async function obstacleAt(address: string, settings: Settings, signal: AbortSignal): Promise<string | undefined> {
  const { git } = settings;
  const askHost = (mirror: Mirror): Promise<string | undefined> => whyNoPush(mirror, address, git);
  return (
    whyNoToken(address, git) ??
    (await whyNotByAccount(address, settings, signal)) ??
    Mirror.useEmpty(address, settings, signal, askHost)
  );
}

/** Gitea greets a push from any reader, and refuses only its branches. So its API is asked too. */
async function whyNotByAccount(address: string, { git }: Settings, signal: AbortSignal): Promise<string | undefined> {
  if (!address.startsWith(`${git.host}/`)) return undefined;
  const { forgeAt } = await import("../../forge/hosts/index.ts");
  const project = await forgeAt(address, git, signal)
    .then((forge) => forge?.project())
    .catch(() => undefined);
  if (project?.isArchived) return "It is archived, so it takes no push.";
  return project?.mayPush === false ? "The token's account may not push there, so /repo will use a fork." : undefined;
}

/** The origin of the checkout in which goals or `goalpost run --ship` would start, if it is a remote one. */
async function originOf({ workspace, git }: Settings, signal: AbortSignal): Promise<string[]> {
  const folder = realPath(workspace ?? process.cwd());
  const top = isOwnFolder(folder) && !workspace ? undefined : repositoryAround(folder);
  const found = top && findGitFolders(top, [], []).find((each) => each.top === top);
  const origin =
    found && (await askGit(["config", "--file", join(found.common, "config"), "remote.origin.url"], signal));
  try {
    return origin ? [parseRemote(withoutLogin(origin), git).address] : [];
  } catch {
    return [];
  }
}

/** Where the branches of this machine's checkouts go. A fork's pull request may be closed by now, and is left out. */
async function clonedIn({ dataDir, storeUrl: url }: Settings): Promise<string[]> {
  if (!existsSync(join(dataDir, "repositories"))) return [];
  const store = await openStore({ dataDir, url });
  try {
    const prefix = recordKey("");
    const chats = (await store.keys(prefix)).map((key) => key.slice(prefix.length));
    const addresses: string[] = [];
    for await (const [, record] of readRecords(store, chats))
      for (const repository of repositoriesOf(record))
        if (existsSync(repository.path)) addresses.push(pushAddressOf({ ...repository, pull: undefined }));
    return addresses;
  } finally {
    await store.close();
  }
}
