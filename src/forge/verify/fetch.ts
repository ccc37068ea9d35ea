import { Refusal } from "../../util/errors.ts";
import type { Commits } from "../claim/index.ts";
import { openSite, type RepoContext, type Site, withMirror } from "../git/site.ts";
import { requireForge } from "../host.ts";
import { ForgeError, type Pull } from "../hosts/forge.ts";

export const OTHER_HOSTS = "For another host, run goalpost verify in a checkout.";

/** A pull request, with its head and its merge base with the branch `into`. */
export interface Fetched extends Commits {
  site: Site;
  pull: Pull;
  into: string;
}

export async function fetchPull(context: RepoContext, number: number): Promise<Fetched> {
  const pull = await (await requireForge(context, OTHER_HOSTS)).pull(number).catch((error) => {
    if (!(error instanceof ForgeError) || error.status !== 404) throw error;
    throw new Refusal(`That repository has no pull request #${number}, or GOALPOST_GIT_TOKEN may not read it.`);
  });
  await withMirror(context, async (mirror) => {
    await mirror.fetch();
    // The host has the head of a fork's request too. It gets no ref here, since the mirror keeps every object anyway.
    await mirror.git(["fetch", "--quiet", "--no-tags", "--", mirror.address, `refs/pull/${number}/head`]);
  });
  const site = await openSite(context);
  const into = pull.base;
  const [result, tip] = [
    await site.graph.find(`${pull.head.commit}^{commit}`),
    await site.graph.find(`refs/heads/${into}`),
  ];
  if (!result) throw new Refusal(`Pull request #${number} is being pushed to. Try again in a moment.`);
  if (!tip) throw new Refusal(`The branch ${into}, which pull request #${number} goes into, is gone from the host.`);
  const base = await site.graph.mergeBase(tip, result);
  if (!base) throw new Refusal(`Pull request #${number} has no commit in common with ${into}.`);
  const state = pull.state === "open" ? "" : ` is ${pull.state}, and`;
  if (base === result)
    throw new Refusal(
      `Pull request #${number}${state} has no commit that ${into} lacks, so there is nothing to grade.`,
    );
  return { site, pull, into, base, result };
}
