import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { GATE_ATTEMPTS, type Gate } from "../goal/terms.ts";
import type { Run } from "../proof/claim.ts";
import { runGates } from "../proof/gates.ts";
import { inspect, repositoryAround } from "../workspace/paths.ts";
import type { Workspace } from "../workspace/types.ts";
import { type Install, inFolder } from "./suggestions.ts";

const INSTALL_MS = 10 * 60_000;
const MARK_MS = 10_000;
/** A package manager writes its lock file a moment after it has installed. */
const SAME_INSTALL_MS = 1000;
/** Matches a command such as `make test`, `sh test.sh` or `bin/test`, whose script may use any dependency. */
const RUNS_SCRIPT = /\b(make|just|sh|bash)\b|(^|[&|;] *)[\w.-]+\//;

/** Whether the project's folder lacks a dependency, or has a lock file that is newer than its install. */
export function isDue(install: Install, project: string): boolean {
  const { folder, into, holds, inputs } = install;
  const here = join(project, folder);
  const made = placesOf(install, project)
    .map((place) => join(place, into))
    .filter((path) => existsSync(path));
  if (!made[0] || !holds.every((name) => made.some((path) => existsSync(join(path, name))))) return true;
  const installedAt = inspect(made[0])?.mtimeMs ?? 0;
  return inputs.some((name) => (inspect(join(here, name))?.mtimeMs ?? 0) > installedAt + SAME_INSTALL_MS);
}

/** The install's folder, and those further up in which a member of a workspace finds its packages. */
export function placesOf({ folder, into }: Install, project: string): string[] {
  const here = join(project, folder);
  const top = repositoryAround(here) ?? here;
  const places = [here];
  for (let place = here; into === "node_modules" && place.length > top.length; place = dirname(place))
    places.push(dirname(place));
  return places;
}

/** Whether the user's own gates can use what this installs. A bare `pytest` does not look into `.venv`. */
export function isOfUse({ into }: Install, gates: readonly Gate[]): boolean {
  const uses = into === ".venv" ? /\.venv\b|\b(uv|poetry)\b/ : /\b(npm|npx|pnpm|yarn|node|node_modules)\b/;
  return gates.some(({ command }) => uses.test(command) || RUNS_SCRIPT.test(command));
}

/** `project` is the real folder, also if `workspace` is a copy of it. */
export function installCommand({ folder, command, update, into }: Install, project: string): string {
  return inFolder(folder, update && existsSync(join(project, folder, into)) ? update : command);
}

export async function runInstall(
  workspace: Workspace,
  install: Install,
  signal: AbortSignal,
): Promise<Run | undefined> {
  const command = installCommand(install, workspace.folder);
  const [run] = await runGates(workspace, [{ command, attempts: 1, timeoutMs: INSTALL_MS }], signal);
  const { folder, into } = install;
  // The folder's time says when it was installed. Without an ignore rule, its files would count as the goal's work.
  const mark = `[ -e ${into} ] && { git check-ignore -q ${into} || [ -f ${into} ] || echo '*' > ${into}/.gitignore; touch ${into}; }`;
  await workspace.run(inFolder(folder, mark), { timeoutMs: MARK_MS, signal });
  return run;
}

/** The installs as one set-up, for a fresh copy. */
export function setupOf(installs: readonly Install[]): Gate | undefined {
  const commands = installs.map(({ folder, command }) => inFolder(folder, command));
  const command = commands.map((each) => (commands.length > 1 ? `(${each})` : each)).join(" && ");
  return command ? { command, attempts: GATE_ATTEMPTS, timeoutMs: INSTALL_MS } : undefined;
}
