import type { Change, Claim } from "../proof/claim.ts";
import type { Trees } from "../workspace/checkpoints/types.ts";
import { rootsAmong } from "./layout.ts";
import type { Suggestions } from "./suggestions.ts";

/** Tells a proof what excused failures have kept from being checked, by the scripts of the result. */
export function uncheckedBy({ trees, to }: Change): NonNullable<Claim["uncheckedBy"]> {
  return async (runs) => (await import("./find/unchecked.ts")).uncheckedInTree(trees, to, runs);
}

/** What a base suggests. For one without a manifest, that is undefined, and no parser is loaded. */
export async function suggestionsOf(trees: Trees, tree: string, top = "."): Promise<Suggestions | undefined> {
  const paths = await trees.files(tree);
  return rootsAmong(paths, top).length > 0
    ? (await import("./find/index.ts")).findSuggestions(trees, tree, paths, top)
    : undefined;
}
