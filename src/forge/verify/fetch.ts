import { Refusal } from "../../util/errors.ts";
import { ForgeError } from "../api.ts";
import type { Commits } from "../claim/index.ts";
import { openSite, type RepoContext, type Site, withMirror } from "../git/site.ts";
import { endOf, type Pull, Pulls } from "../pulls.ts";

/** A pull request, with its head and its merge base with the branch `into`. */
export interface Fetched extends Commits {
  site: Site;
  pull: Pull;
  into: string;
}

export async function fetchPull(context: RepoContext, number: number): Promise<Fetched> {
  const pull = await (await requirePulls(context)).get(number).catch((error) => {
    if (!(error instanceof ForgeError) || error.status !== 404) throw error;
    throw new Refusal(`That repository has no pull request #${number}, or GOALPOST_GIT_TOKEN may not read it.`);
  });
  await withMirror(context, async (mirror) => {
    await mirror.fetch();
    // The host has the head of a fork's request too. It gets no ref here, since the mirror keeps every object anyway.
    await mirror.git(["fetch", "--quiet", "--no-tags", "--", mirror.address, `refs/pull/${number}/head`]);
  });
  const site = await openSite(context);
  const into = pull.base?.ref ?? context.repository.base;
  const [result, tip] = [
    await site.graph.find(`${pull.head.sha}^{commit}`),
    await site.graph.find(`refs/heads/${into}`),
  ];
  if (!result) throw new Refusal(`Pull request #${number} is being pushed to. Try again in a moment.`);
  if (!tip) throw new Refusal(`The branch ${into}, which pull request #${number} goes into, is gone from the host.`);
  const base = await site.graph.mergeBase(tip, result);
  if (!base) throw new Refusal(`Pull request #${number} has no commit in common with ${into}.`);
  const state = pull.state === "open" ? "" : ` is ${endOf(pull)}, and`;
  if (base === result)
    throw new Refusal(
      `Pull request #${number}${state} has no commit that ${into} lacks, so there is nothing to grade.`,
    );
  return { site, pull, into, base, result };
}

export async function requirePulls(context: Parameters<typeof Pulls.of>[0]): Promise<Pulls> {
  const pulls = await Pulls.of(context);
  if (pulls) return pulls;
  throw new Refusal(
    "A pull request can be read only from a GitHub or Gitea at GOALPOST_GIT_HOST. For another host, run goalpost verify in a checkout.",
  );
}
