import { refOf } from "../git/mirror.ts";
import { pushAddressOf, type Site } from "../git/site.ts";
import type { Work } from "../state.ts";
import { branchOf } from "../wording.ts";

/**
 * The branch that a goal goes to. Its name comes from the title, which can change between two attempts, and in an older
 * version came from the objective. So a branch that the goal has pushed is known by its ending, and is used again.
 */
export async function branchFor(
  site: Site,
  { goalId, shipment, sending, ended }: Work,
  title: string,
): Promise<string> {
  const { graph, repository } = site;
  const known = shipment?.branch ?? repository.pull?.branch ?? sending?.branch;
  if (known) return known;
  const suffix = ended ? `-after-${ended.number}` : "";
  const bare = branchOf(goalId) + suffix;
  const refs = refOf(repository, pushAddressOf(repository), "");
  const patterns = [bare, bare.replace("/", "/*-")].map((name) => refs + name);
  const found = (await graph.store.git(["for-each-ref", "--count=1", "--format=%(refname)", ...patterns])).trim();
  return found ? found.slice(refs.length) : branchOf(goalId, title) + suffix;
}
