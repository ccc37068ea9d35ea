import { join } from "node:path";
import { type Commits, claimOf } from "../../forge/claim/index.ts";
import { settledSubmodulesIn } from "../../forge/claim/listing.ts";
import type { Claim } from "../../proof/claim.ts";
import { Refusal } from "../../util/errors.ts";
import { namesIn } from "../../workspace/checkpoints/kept/git-folders.ts";
import type { Place } from "./place.ts";

const PARTIAL =
  "This partial clone lacks files of the base. Fetch them with git fetch --refetch --no-filter origin, or clone without a filter.";

export async function claimAt(
  { site, access }: Place,
  commits: Commits,
  { terms, quotes }: Pick<Claim, "terms" | "quotes">,
  uncommitted: readonly string[],
): Promise<Claim> {
  // In a linked worktree, a submodule's pointer leads out of the folder, and from a copy at another path nowhere.
  const withheld = access.variables?.GIT_DIR ? await settledSubmodulesIn(site, uncommitted) : [];
  return claimOf(site, commits, terms, { quotes, access, withheld }).catch((error) => {
    const isPartial = namesIn(join(site.mirror, "objects/pack")).some((name) => name.endsWith(".promisor"));
    throw isPartial && error instanceof Refusal ? new Refusal(`${error.message} ${PARTIAL}`) : error;
  });
}
