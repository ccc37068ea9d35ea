import { join, relative } from "node:path";
import { isInside } from "../../workspace/paths.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import type { CopyOptions } from "../../workspace/types.ts";
import { Checkout } from "./checkout.ts";
import { isSubmodule } from "./graph.ts";
import type { Site } from "./site.ts";
import { Stage } from "./stage.ts";

/**
 * The options for a copy of the checkout's `subfolder` that has the files of `tree`. Ignored files stay. `doubted` are
 * written anew even if git takes them for unchanged, as it does after `update-index --assume-unchanged`.
 */
export function exactCopyOf(
  site: Site,
  tree: string,
  subfolder: string,
  doubted: readonly string[],
): Pick<CopyOptions, "without" | "adjust"> {
  const { graph, repository, signal } = site;
  const isWithin = (path: string): boolean => isInside(join("/", path), join("/", subfolder));
  const adjust: CopyOptions["adjust"] = (copy) => {
    const checkout = new Checkout(copy, signal, { readable: subfolder ? [repository.path] : [] });
    const become = async (stage: Stage): Promise<void> => {
      const now = await stage.addAll(doubted);
      const moved = new Set(now.dirty.map((path) => join(subfolder, path)));
      const wanted = await graph.treeTaking(now.tree, tree, (path, { before, after }) => {
        if (isWithin(path) && isSubmodule(before) && isSubmodule(after)) moved.add(path);
        return isWithin(path);
      });
      await stage.switchTo(now.tree, wanted);
      for (const path of moved) {
        const [folder, commit] = [
          quoted(relative(join("/", subfolder), join("/", path))),
          await graph.find(`${tree}:${path}`),
        ];
        const reset = `cd ./${folder}\ngit checkout -q --force --detach ${commit}\ngit clean -q -d --force`;
        if (commit) await checkout.script("checkout", `if [ -e ./${folder}/.git ]; then\n${reset}\nfi`);
      }
      await stage.shareListing();
    };
    return Stage.use(site, become, checkout);
  };
  return { without: doubted, adjust };
}
