import type { Claim } from "../../proof/claim.ts";
import { NoCopy } from "../../workspace/types.ts";
import type { ScriptOptions } from "../git/checkout.ts";
import { exactCopyOf } from "../git/exact-copy.ts";
import { isSubmodule } from "../git/graph.ts";
import type { GitSite } from "../git/site.ts";
import { Stage } from "../git/stage.ts";
import { divideFiles, entriesOf, overlookedIn } from "./listing.ts";

/** Two commits, of which neither need be checked out. */
export interface Commits {
  base: string;
  result: string;
}

interface Options extends Pick<Claim, "quotes"> {
  /** What git needs on a copy to find the repository. */
  access?: ScriptOptions;
  /** Files of the checkout that no copy gets, unless the result has them. */
  withheld?: readonly string[];
  /** The checkout may change while the claim is tested. */
  isInUse?: boolean;
}

/** The claim that one commit meets the terms. The checkout gives each copy only its ignored files. */
export async function claimOf(
  site: GitSite,
  { base, result }: Commits,
  terms: Claim["terms"],
  { quotes, access, withheld = [], isInUse }: Options = {},
): Promise<Claim> {
  const { graph } = site;
  const { trees } = graph.store;
  const [from, to] = [await graph.treeOf(base), await graph.treeOf(result)];
  const doubted = [...(await overlookedIn(site)), ...withheld];
  return {
    ...{ trees, from, to, terms, quotes, changes: await trees.changes(from, to) },
    exact: { ...exactCopyOf(site, to, "", doubted, access), isInUse },
    files: () => divideFiles(site, to),
    unpackBase: (paths, folder) => unpack(site, from, paths, folder),
  };
}

/** Refuses a submodule, whose files are in no commit of this repository. The contents of every other file are known. */
async function unpack(site: GitSite, tree: string, paths: readonly string[], folder: string): Promise<string[]> {
  const entries = await entriesOf(site, tree);
  const submodule = paths.find((path) => isSubmodule(entries.get(path)));
  if (submodule) throw new NoCopy(`the submodule ${submodule} has changed, and cannot be put back as the base has it`);
  const files = paths.filter((path) => entries.has(path));
  if (files.length > 0) await Stage.use(site, (stage) => stage.unpack(tree, files, folder));
  return [];
}
