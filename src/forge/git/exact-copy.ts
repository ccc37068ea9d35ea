import { join, relative } from "node:path";
import { isInside } from "../../workspace/paths.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import type { CopyOptions } from "../../workspace/types.ts";
import { Checkout, type ScriptOptions } from "./checkout.ts";
import { isSubmodule } from "./graph.ts";
import type { GitSite } from "./site.ts";
import { Stage } from "./stage.ts";

/**
 * The options for a copy of the checkout's `subfolder` that has the files of `tree`. Ignored files stay. `doubted` are
 * written anew even if git takes them for unchanged, as it does after `update-index --assume-unchanged`. `access`
 * tells git on the copy where the repository is, if the copy does not hold it.
 */
export function exactCopyOf(
  site: GitSite,
  tree: string,
  subfolder: string,
  doubted: readonly string[],
  access?: ScriptOptions,
): Pick<CopyOptions, "without" | "adjust"> {
  const { graph, workspace, signal } = site;
  const isWithin = (path: string): boolean => isInside(join("/", path), join("/", subfolder));
  const adjust: CopyOptions["adjust"] = (copy) => {
    const checkout = new Checkout(copy, signal, access ?? { readable: subfolder ? [workspace.folder] : [] });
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
        const reset = `unset GIT_DIR GIT_WORK_TREE\ncd ./${folder}\ngit checkout -q --force --detach ${commit}\ngit clean -q -d --force`;
        if (commit) await checkout.script("checkout", `if [ -e ./${folder}/.git ]; then\n${reset}\nfi`);
      }
      await stage.shareListing();
    };
    return Stage.use(site, become, checkout);
  };
  return { without: doubted, adjust };
}
