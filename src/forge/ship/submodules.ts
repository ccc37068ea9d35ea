import { Refusal } from "../../util/errors.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import { addressOf, submodulesIn } from "../checkout/submodules.ts";
import { isSubmodule } from "../git/graph.ts";
import { Mirror } from "../git/mirror.ts";
import type { Site } from "../git/site.ts";

/** Refuses a submodule on a commit that nobody else could fetch. Resolves to a doubt for each that cannot be checked. */
export async function checkSubmodules(
  { chat, graph, repository, signal }: Site,
  footing: string,
  tree: string,
): Promise<string[]> {
  const bumped = (await graph.differences(footing, tree)).filter(({ after }) => isSubmodule(after));
  if (bumped.length === 0) return [];
  const git = async (words: string[]): Promise<string> => readable(await graph.store.git(words));
  const [before, after] = [await submodulesIn(git, footing), await submodulesIn(git, tree)];
  const doubts: string[] = [];
  for (const { name, after: entry = "" } of bumped) {
    const [path, commit] = [readable(name), entry.slice(-40)];
    const submodule = after.find((each) => each.path === path);
    const isFetched = async (): Promise<boolean | undefined> => {
      const address = submodule && addressOf(submodule, repository.address, chat);
      // Goalpost asks no host that only the agent has named.
      const isKnown =
        before.some(({ url }) => url === submodule?.url) || address?.startsWith(`${chat.settings.git.host}/`);
      return address && isKnown ? Mirror.use(address, chat, signal, (mirror) => mirror.fetchCommit(commit)) : undefined;
    };
    const isOnHost = await isFetched().catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error)));
    if (isOnHost === undefined)
      doubts.push(`Whether others can fetch the submodule ${path} at ${commit.slice(0, 7)} is not checked.`);
    if (isOnHost === false)
      throw new Refusal(
        `The submodule ${path} is on the commit ${commit.slice(0, 7)}, which its own repository lacks. Push that commit there first.`,
      );
  }
  return doubts;
}
