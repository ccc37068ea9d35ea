import { join } from "node:path/posix";
import type { Services } from "../../chat/handle.ts";
import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import { parseRemote } from "../address.ts";
import type { Checkout } from "../git/checkout.ts";
import { Mirror } from "../git/mirror.ts";
import type { Repository } from "../state.ts";

const MAX_SUBMODULES = 50;
const MAX_DEPTH = 5;

export interface Submodule {
  name: string;
  path: string;
  url: string;
  /** With `none`, the project does not want it cloned. */
  update?: string;
}

interface Cloning {
  services: Services;
  checkout: Checkout;
  signal: AbortSignal;
  /** The commits that submodules are to be on, by path, where those differ from the host's. */
  pinned?: ReadonlyMap<string, string>;
}

/** The mirror's branch that says which submodules to fetch. Anyone can write a fork's, and name a private repository. */
export function declaringRefOf({ address, base, pull }: Repository): string {
  return `refs/heads/${pull?.address === address ? pull.branch : base}`;
}

/** The submodules that a tree declares. `git` runs where that tree is. */
export async function submodulesIn(git: (words: string[]) => Promise<string>, tree: string): Promise<Submodule[]> {
  if (!(await git(["ls-tree", tree, "--", ".gitmodules"]))) return [];
  const byName = new Map<string, Partial<Submodule>>();
  const listing = await git(["config", "--blob", `${tree}:.gitmodules`, "--no-includes", "--list", "-z"]).catch(
    (error) => (error instanceof Refusal ? "" : Promise.reject(error)),
  );
  // Matches `submodule.lib.path`, a line feed and `vendor/lib`.
  for (const [, name = "", key = "", value] of listing.matchAll(
    /(?:^|\0)submodule\.(.+)\.(path|url|update)\n([^\0]*)/g,
  ))
    byName.set(name, { ...byName.get(name), name, [key]: value });
  return [...byName.values()].filter((each): each is Submodule => Boolean(each.path && each.url));
}

/** Where Goalpost fetches a submodule from. One on the token's host is fetched with the token, whatever its protocol. */
export function addressOf({ url }: Submodule, parent: string, { settings: { git } }: Services): string {
  const remote = parseRemote(absolute(url, parent), git);
  return remote.onHost && git.token ? `${git.host}/${remote.onHost}` : remote.address;
}

/** As git reads `../lib.git`: against the parent's address, as if that were a folder. */
function absolute(url: string, parent: string): string {
  if (!/^\.\.?\//.test(url)) return url;
  const [, host = "", path = ""] = /^(\w+:\/\/[^/]+\/|[^:]+:)(.*)$/.exec(parent) ?? [];
  return host + join(path, url);
}

/**
 * Clones or updates the submodules that the host's commit declares, through mirrors of their own. What the agent has
 * declared is never fetched, since that would lend it the token. Resolves to a sentence for each one that failed.
 */
export async function syncSubmodules(
  cloning: Cloning,
  address: string,
  commit: string,
  within: string[] = [],
): Promise<string[]> {
  const { services, signal, pinned } = cloning;
  const declared = await Mirror.use(address, services, signal, async (mirror) => {
    const all = (await submodulesIn((words) => mirror.git(words), commit)).filter(({ update }) => update !== "none");
    const paths = all.map(({ path }) => `:(literal)${path}`);
    const entries = all.length > 0 ? (await mirror.git(["ls-tree", "-z", commit, "--", ...paths])).split("\0") : [];
    return all.flatMap((submodule) => {
      const entry = entries.find((each) => each.startsWith("160000 ") && each.endsWith(`\t${submodule.path}`));
      return entry ? { submodule, hosts: entry.split(/\s/)[2] ?? "" } : [];
    });
  });
  const failures = declared.length > MAX_SUBMODULES ? [`Only the first ${MAX_SUBMODULES} submodules are cloned.`] : [];
  for (const { submodule, hosts } of declared.slice(0, MAX_SUBMODULES)) {
    const path = join(...within, submodule.path);
    try {
      const own = addressOf(submodule, address, services);
      const mirror = await Mirror.use(own, services, signal, async (each) => {
        if (!(await each.fetchCommit(hosts))) throw new Refusal(`its host lacks the commit ${hosts.slice(0, 7)}.`);
        return each.path;
      });
      const url = absolute(submodule.url, address);
      await checkOut(cloning.checkout, join(...within), { ...submodule, url }, mirror, pinned?.get(path) ?? hosts);
      if (within.length < MAX_DEPTH)
        failures.push(...(await syncSubmodules(cloning, own, hosts, [...within, submodule.path])));
    } catch (error) {
      if (signal.aborted || !(error instanceof Refusal)) throw error;
      failures.push(`The submodule ${path} is not up to date: ${oneLine(error.withoutChatFix, 300)}`);
    }
  }
  return failures;
}

async function checkOut(
  checkout: Checkout,
  parent: string,
  { name, path, url }: Submodule,
  mirror: string,
  commit: string,
): Promise<void> {
  const [folder, source] = [quoted(`./${path}`), quoted(`file://${mirror}`)];
  const lines = `cd ${quoted(`./${parent}`)}
    if [ -e ${folder}/.git ]; then
      git -C ${folder} fetch -q --no-recurse-submodules ${source} '+refs/heads/*:refs/remotes/origin/*'
    else
      git submodule -q init -- ${folder}
      git -c protocol.file.allow=always -c ${quoted(`submodule.${name}.url=`)}${source} submodule -q update --checkout -- ${folder}
      git -C ${folder} remote set-url origin ${quoted(url)}
    fi
    cd ${folder}
    git cat-file -e ${commit} || git fetch -q ${source} ${commit}
    [ "$(git rev-parse HEAD)" = ${commit} ] || git checkout -q --detach ${commit}`;
  await checkout.script("submodule", lines, { readable: [mirror] });
}
