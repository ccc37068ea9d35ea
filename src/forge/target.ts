import { Refusal } from "../util/errors.ts";
import { nearest } from "../util/text.ts";
import { parseRemote, type Remote } from "./address.ts";
import type { Mirror } from "./git/mirror.ts";
import { fetchAll, type RepoContext, type Site } from "./git/site.ts";
import { forgeOf } from "./host.ts";
import { type Forge, ForgeError, type Pull, type Thread } from "./hosts/forge.ts";
import { type Repository, updateRepository, withUsualBase } from "./state.ts";

/** The branch that an address names, or undefined if it names none. Fetch the mirror first. */
export async function branchIn(mirror: Mirror, { branch, page }: Remote): Promise<string | undefined> {
  const wanted = branch ?? page;
  if (!wanted) return undefined;
  const refs = (await mirror.git(["for-each-ref", "--format=%(refname)", "refs/heads", "refs/tags"])).split("\n");
  const [branches = [], tags = []] = ["refs/heads/", "refs/tags/"].map((kind) =>
    refs.flatMap((ref) => (ref.startsWith(kind) ? ref.slice(kind.length) : [])),
  );
  // A page's address goes on with a path, as in `tree/feature/cart/src`.
  const isNamed = (name: string): boolean => name === wanted || (!branch && wanted.startsWith(`${name}/`));
  const found = branches.find(isNamed);
  if (found || (page && (tags.some(isNamed) || /^([\da-f]{7,40}|HEAD)(\/|$)/.test(page)))) return found;
  const meant = nearest(wanted, branches, 2);
  const advice = meant
    ? ` Did you mean ${meant}?`
    : " A pull request needs a branch to go into, not a tag or a commit.";
  throw new Refusal(`That repository has no branch ${wanted}.${advice}`);
}

/** The repository, set to continue a pull request on its own branch. Refuses one that Goalpost could not push to. */
export async function continuing(
  context: RepoContext,
  number: number,
): Promise<{ repository: Repository; pull: Pull; forge: Forge; threads: Thread[] }> {
  const { chat, repository } = context;
  const { host, token } = chat.settings.git;
  const forge = token ? await forgeOf(context) : undefined;
  if (!forge)
    throw new Refusal("A pull request can be continued only on a GitHub or Gitea at GOALPOST_GIT_HOST, with a token.");
  const pull = await forge.pull(number);
  const { head, base, url, isFromFork } = pull;
  if (pull.state !== "open") throw new Refusal(`Pull request #${number} is ${pull.state}, so it cannot be continued.`);
  if (!head.project) throw new Refusal(`The fork that pull request #${number} comes from is gone.`);
  const project = await forge.project();
  const fork = isFromFork ? await forge.project(head.project) : undefined;
  const mayEdit = project?.mayPush !== false && (!isFromFork || pull.isEditable);
  if (!mayEdit && !fork?.mayPush)
    throw new Refusal(
      `GOALPOST_GIT_TOKEN may not push to the branch of pull request #${number}.${isFromFork ? " Its author can allow edits by maintainers." : ""}`,
    );
  if (!isFromFork && head.branch === project?.defaultBranch)
    throw new Refusal(`Pull request #${number} comes from the default branch, and Goalpost never pushes to that.`);
  const address = isFromFork ? parseRemote(`${host}/${head.project}`, { host }).address : repository.address;
  const threads = await forge.threads(number);
  // What was said before now is not news.
  const handled = threads.flatMap(({ remarks }) => remarks.map(({ key }) => key));
  const continued = { number, url, branch: head.branch, address, handled };
  return {
    pull,
    forge,
    threads,
    repository: { ...repository, base, isPicked: true, pull: continued, fork: undefined },
  };
}

/** The repository, with a fork if the token may not push to it. Where the host does not say, the push decides. */
export async function withPushRight(context: RepoContext): Promise<Repository> {
  const { chat, repository } = context;
  const { host, token } = chat.settings.git;
  // An ssh address pushes with a key, whose rights the token knows nothing of.
  if (!token || repository.pull || !repository.address.startsWith(`${host}/`)) return repository;
  const unlessDown = (error: unknown): undefined => {
    if (!(error instanceof ForgeError && error.isTemporary)) throw error;
  };
  const forge = await forgeOf(context).catch(unlessDown);
  const project = await forge?.project().catch(unlessDown);
  if (project?.isArchived) throw new Refusal("That repository is archived, so it takes no pull request.");
  if (!forge || !project) return repository;
  if (project.mayPush !== false) return { ...repository, fork: undefined };
  if (repository.fork) return repository;
  const { name } = await forge.fork().catch((error) => {
    if (!(error instanceof ForgeError)) throw error;
    throw new Refusal(
      `GOALPOST_GIT_TOKEN may not push to that repository, and no fork could be made: ${error.message}`,
    );
  });
  return {
    ...repository,
    fork: { address: parseRemote(`${host}/${name}`, { host }).address, owner: name.split("/")[0] ?? "" },
  };
}

/** Fetches, and follows the host: to a new default branch, or back to the base once a continued request has ended. */
export async function refreshed(site: Site, remarks: string[]): Promise<Site> {
  let { repository } = site;
  const pull = repository.pull && (await (await forgeOf(site))?.pull(repository.pull.number));
  if (pull && pull.state !== "open") {
    remarks.push(`Pull request #${pull.number} is ${pull.state}, so goals start on ${repository.base} again.`);
    repository = { ...repository, pull: undefined };
  }
  const usual = await fetchAll({ ...site, repository });
  const next = withUsualBase(repository, usual);
  if (JSON.stringify(next) !== JSON.stringify(site.repository))
    await site.chat.update((edit) => updateRepository(edit, next));
  return { ...site, repository: next };
}
