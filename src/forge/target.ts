import { z } from "zod";
import { Refusal } from "../util/errors.ts";
import { nearest } from "../util/text.ts";
import { parseRemote, type Remote } from "./address.ts";
import { ForgeError } from "./api.ts";
import { newComments } from "./follow/feedback.ts";
import type { Mirror } from "./git/mirror.ts";
import { fetchAll, type RepoContext, type Site } from "./git/site.ts";
import { endOf, type Pull, Pulls, projectSchema } from "./pulls.ts";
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
): Promise<{ repository: Repository; pull: Pull; pulls: Pulls }> {
  const { chat, repository } = context;
  const { host, token } = chat.settings.git;
  const pulls = token ? await Pulls.of(context) : undefined;
  if (!pulls)
    throw new Refusal("A pull request can be continued only on a GitHub or Gitea at GOALPOST_GIT_HOST, with a token.");
  const pull = await pulls.get(number);
  const { head, base, html_url: url } = pull;
  if (pull.state !== "open") throw new Refusal(`Pull request #${number} is ${endOf(pull)}, so it cannot be continued.`);
  if (head.repo === null) throw new Refusal(`The fork that pull request #${number} comes from is gone.`);
  const project = await pulls.project();
  const isForeign = head.repo !== undefined && head.repo.full_name !== (project?.full_name ?? base?.repo?.full_name);
  const fork = isForeign && head.repo ? await pulls.project(head.repo.full_name) : undefined;
  const mayEdit =
    project?.permissions?.push !== false && (!isForeign || pull.maintainer_can_modify || pull.allow_maintainer_edit);
  if (!mayEdit && !fork?.permissions?.push)
    throw new Refusal(
      `GOALPOST_GIT_TOKEN may not push to the branch of pull request #${number}.${isForeign ? " Its author can allow edits by maintainers." : ""}`,
    );
  if (!isForeign && head.ref === project?.default_branch)
    throw new Refusal(`Pull request #${number} comes from the default branch, and Goalpost never pushes to that.`);
  const address = isForeign ? parseRemote(`${host}/${head.repo?.full_name}`, { host }).address : repository.address;
  // What was said before now is not news.
  const handled = (await newComments(pulls, pull, [])).map(({ key }) => key);
  const continued = { number, url, branch: head.ref, address, handled };
  return {
    pull,
    pulls,
    repository: { ...repository, base: base?.ref ?? repository.base, isPicked: true, pull: continued, fork: undefined },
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
  const pulls = await Pulls.of(context).catch(unlessDown);
  const project = await pulls?.project().catch(unlessDown);
  if (project?.archived) throw new Refusal("That repository is archived, so it takes no pull request.");
  if (!pulls || !project) return repository;
  if (project.permissions?.push !== false) return { ...repository, fork: undefined };
  if (repository.fork) return repository;
  const { full_name: name } = await forkOf(pulls).catch((error) => {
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

/** If the user has a fork already, GitHub answers with it, and Gitea with 409. */
function forkOf({ api, route }: Pulls): Promise<z.infer<typeof projectSchema>> {
  return api.read(`${route}/forks`, projectSchema, "POST", {}).catch(async (error) => {
    if (!(error instanceof ForgeError) || error.status !== 409) throw error;
    const forks = await api.list(`${route}/forks`, z.array(projectSchema));
    return forks.find(({ permissions }) => permissions?.admin) ?? Promise.reject(error);
  });
}

/** Fetches, and follows the host: to a new default branch, or back to the base once a continued request has ended. */
export async function refreshed(site: Site, remarks: string[]): Promise<Site> {
  let { repository } = site;
  const pull = repository.pull && (await (await Pulls.of(site))?.get(repository.pull.number));
  if (pull && pull.state !== "open") {
    remarks.push(`Pull request #${pull.number} is ${endOf(pull)}, so goals start on ${repository.base} again.`);
    repository = { ...repository, pull: undefined };
  }
  const usual = await fetchAll({ ...site, repository });
  const next = withUsualBase(repository, usual);
  if (JSON.stringify(next) !== JSON.stringify(site.repository))
    await site.chat.update((edit) => updateRepository(edit, next));
  return { ...site, repository: next };
}
