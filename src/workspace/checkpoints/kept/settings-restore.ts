import { join } from "node:path";
import { inspect } from "../../paths.ts";
import { addToConfig, readConfig } from "./git-config.ts";
import type { Changed } from "./history-losses.ts";
import type { Kept } from "./index.ts";

/** These say whether and where a submodule is checked out, which an undo does not change. */
const OF_SUBMODULES = /^(submodule\.|core\.worktree$)/;

/** Brings back the settings that went with a deleted branch or a replaced repository. It changes no present value. */
export async function restoreSettings(
  { repository, vault }: Kept,
  { first, files }: Changed,
  refs: ReadonlyMap<string, string>,
): Promise<void> {
  const config = join(first.common, "config");
  if (!inspect(config)?.isFile()) return;
  for (const { before, after } of files.get("config")?.toReversed() ?? []) {
    if (!vault.has(before?.id)) continue;
    const left = vault.has(after?.id) ? await readConfig(repository, vault.pathOf(after.id)) : [];
    const present = new Set([...(left ?? []), ...((await readConfig(repository, config)) ?? [])].map(([key]) => key));
    const lost = (await readConfig(repository, vault.pathOf(before.id)))?.filter(([key]) => {
      const branch = /^branch\.(.+)\.[\w-]+$/.exec(key)?.[1];
      return !present.has(key) && !OF_SUBMODULES.test(key) && (!branch || refs.has(`refs/heads/${branch}`));
    });
    await addToConfig(repository, config, lost ?? []);
  }
}
