import { join } from "node:path";
import { quoted } from "../../workspace/process/quoting.ts";
import type { Site } from "../git/site.ts";

/** Gives the checkout's own repository these commits. It has the commits `known`, and all that lead to them. */
export function handOver({ graph, checkout }: Site, commits: string[], known: (string | undefined)[]): Promise<void> {
  const text = [...commits, "--not", ...known.filter(Boolean)].map((line) => `${line}\n`).join("");
  return graph.store.withScratch(async (folder) => {
    const id = (await graph.store.git(["pack-objects", "--quiet", "--revs", join(folder, "new")], { text })).trim();
    const pack = quoted(join(folder, `new-${id}.pack`));
    await checkout.script("unpack-objects", `git unpack-objects -q < ${pack}`, { readable: [folder] });
  });
}
