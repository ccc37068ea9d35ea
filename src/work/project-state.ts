import { readdirSync } from "node:fs";
import { head } from "../util/text.ts";
import { repositoryAround } from "../workspace/paths.ts";
import type { Workspace } from "../workspace/types.ts";

const LIST_LENGTH = 700;
const STATUS_LENGTH = 600;
const STATUS_TIMEOUT_MS = 3000;
/** `git status` runs the filters and the file monitor that a config names, a submodule's too, so those are turned off. */
const STATUS = `git config --name-only --get-regexp '^filter[.]' 2>/dev/null | {
  n=0
  while IFS= read -r key; do export "GIT_CONFIG_KEY_$n=$key" "GIT_CONFIG_VALUE_$n="; n=$((n + 1)); done
  GIT_CONFIG_COUNT=$n GIT_ALLOW_PROTOCOL=none git --no-optional-locks -c core.fsmonitor= -c color.status=false \\
    status --short --branch --ignore-submodules=dirty . 2>/dev/null
} | head -n 100`;

/** The top of the tree, the branch and what is uncommitted. */
export async function describeState(workspace: Workspace, signal: AbortSignal): Promise<string> {
  const names = readdirSync(workspace.folder, { withFileTypes: true })
    .filter(({ name }) => name !== ".git")
    .map((entry) => entry.name + (entry.isDirectory() ? "/" : ""))
    // Folders and visible files say more, so the hidden files are the first to be cut.
    .sort((a, b) => Number(b.endsWith("/")) - Number(a.endsWith("/")) || Number(a[0] === ".") - Number(b[0] === "."));
  const tree = `At the top (${names.length}): ${head(JSON.stringify(names), LIST_LENGTH)}`;
  if (!repositoryAround(workspace.folder)) return `${tree}\nIt is not a git repository.`;
  const { output } = await workspace.run(STATUS, { timeoutMs: STATUS_TIMEOUT_MS, signal });
  const isClean = /^## .*\n$/.test(output);
  return output ? `${tree}\ngit status:\n${head(output.trimEnd(), STATUS_LENGTH)}${isClean ? " (clean)" : ""}` : tree;
}
