import { relative } from "node:path";
import { readable } from "../../workspace/checkpoints/repository.ts";
import { realPath } from "../../workspace/paths.ts";
import type { Site } from "./site.ts";
import type { Staged } from "./stage.ts";

/** The checkout without the files that only gates and installs have made. One that is committed or in `own` stays. */
export async function lessByProducts(site: Site, now: Staged, own?: string): Promise<Staged> {
  const { chat, graph, repository } = site;
  if (!now.head) return now;
  const isByProduct = chat.checkpoints.byProducts.recognise();
  const subfolder = relative(repository.path, realPath(chat.folder.path));
  const start = subfolder && `${subfolder}/`;
  const made = (await graph.differences(now.head, now.tree)).filter(
    ({ name, before }) =>
      !before && readable(name).startsWith(start) && isByProduct(readable(name).slice(start.length)),
  );
  if (made.length === 0) return now;
  const owned = own ? await graph.differences(now.head, own) : [];
  const kept = new Set(owned.map(({ name }) => name));
  const removals = made.filter(({ name }) => !kept.has(name)).map(({ name }) => [name, undefined] as const);
  return { ...now, tree: await graph.treeWith(now.tree, removals) };
}
