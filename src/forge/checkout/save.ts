import { quoted } from "../../workspace/process/quoting.ts";
import type { Site } from "../git/site.ts";
import type { Staged } from "../git/stage.ts";
import { forge } from "../state.ts";
import { handOver } from "./hand-over.ts";

/**
 * Call before `branches` are reset. If they or a detached HEAD have commits that neither the host nor a goal nor `known`
 * has, or with `savesFiles`, makes a local branch of those and of the files. Resolves to its name.
 */
export async function saveOrphans(
  site: Site,
  now: Staged,
  branches: string[],
  known: (string | undefined)[],
  savesFiles = false,
): Promise<string | undefined> {
  const { chat, repository, graph, checkout } = site;
  const replaced = await checkout.git([
    "for-each-ref",
    "--format=%(objectname)",
    ...branches.map((name) => `refs/heads/${name}`),
  ]);
  const kept = [...known, forge.of(chat.record).standings[repository.path]?.head].filter((id) => id !== undefined);
  const orphans: string[] = [];
  for (const tip of new Set([...replaced.split("\n"), now.branch ? "" : now.head]))
    if (tip && (await graph.newCommits(tip, kept)).length > 0) orphans.push(tip);
  if (!savesFiles && orphans.length === 0) return undefined;
  const parents = [...new Set([...(now.head ? [now.head] : []), ...orphans])];
  const commit = await graph.commit(now.tree, parents, "Save the checkout");
  const name = `goalpost/saved-${commit.slice(0, 7)}`;
  await handOver(site, [commit], parents);
  await checkout.script("branch", `git update-ref ${quoted(`refs/heads/${name}`)} ${commit}`);
  return name;
}
