import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import { Refusal } from "../../util/errors.ts";
import { oneLine } from "../../util/text.ts";
import { inspect, isInside, realPath } from "../paths.ts";

/** What the agent may do at a real path and below it. The deepest rule decides, or the last of equally deep rules. */
export interface Rule {
  path: string;
  access: "write" | "read" | "hidden";
}

const MAX_PATH_LENGTH = 4096;

/** The folders whose skills every chat may read: Goalpost's own, and `~/.agents/skills`, which other agents share. */
export function sharedSkillFolders(dataDir: string): string[] {
  const common = realPath(join(homedir(), ".agents/skills"));
  // An agent that works in the home folder could link this path to anything, so only a real folder counts.
  const isReal = common === join(realPath(homedir()), ".agents/skills") && inspect(common)?.isDirectory();
  return [join(dataDir, "skills"), ...(isReal ? [common] : [])];
}

export function rulesFor(access: Rule["access"], paths: readonly string[]): Rule[] {
  return paths.map((path) => ({ path: realPath(path), access }));
}

export function ruleAt<T extends { path: string }>(path: string, rules: readonly T[]): T | undefined {
  return rules
    .filter((rule) => isInside(path, rule.path))
    .sort((a, b) => a.path.length - b.path.length)
    .at(-1);
}

/** Where the sandbox's own temporary folder lies, and the paths at which commands see it. */
export interface Temporary {
  real: string;
  mountedAt: readonly string[];
}

export function resolveAllowed(
  path: string,
  access: "read" | "write",
  folder: string,
  rules: readonly Rule[],
  temporary?: Temporary,
): string {
  if (path.includes("\0") || path.length > MAX_PATH_LENGTH || /[^/]{256}/.test(path)) {
    throw new Refusal(`${JSON.stringify(oneLine(path, 80))} is not a valid path: too long, or holds a NUL character.`);
  }
  const real = realPath(resolve(folder, path.replace(/^~(?=\/)/, homedir())));
  const allowed = ruleAt(real, rules)?.access;
  if (allowed === "write" || allowed === access) return real;
  const mountedAt = allowed ? undefined : temporary?.mountedAt.find((each) => isInside(resolve(folder, path), each));
  const own = temporary && mountedAt && realPath(join(temporary.real, relative(mountedAt, resolve(folder, path))));
  if (own && isInside(own, temporary.real)) return own;
  if (allowed === "read") throw new Refusal(`${path} is read-only. Write inside ${folder} instead.`);
  if (isInside(real, folder)) throw new Refusal(`${path} holds Goalpost's own data or credentials, and is hidden.`);
  throw new Refusal(`${path} leads outside the workspace and the scratchpad. Use a path inside ${folder}.`);
}
