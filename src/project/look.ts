import type { Trees } from "../workspace/checkpoints/types.ts";
import { rootsAmong } from "./layout.ts";
import type { Plan } from "./plan.ts";

/** What a base suggests. For one without a manifest, that is undefined, and no parser is loaded. */
export async function planOf(trees: Trees, tree: string, top = "."): Promise<Plan | undefined> {
  const paths = await trees.files(tree);
  return rootsAmong(paths, top).length > 0
    ? (await import("./find/index.ts")).findPlan(trees, tree, paths, top)
    : undefined;
}
