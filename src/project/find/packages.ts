import { dirname, join } from "node:path/posix";
import picomatch from "picomatch";
import { parse as parseYaml } from "yaml";
import { attempt, type Base, tableAt, textsSchema } from "./base.ts";

/** A `package.json`'s scripts by name. */
export async function scriptsIn(base: Base, folder: string): Promise<Map<string, string>> {
  const scripts = Object.entries(tableAt(await base.json(folder, "package.json"), "scripts"));
  return new Map(scripts.filter((entry): entry is [string, string] => typeof entry[1] === "string"));
}

/** The folders of the workspace whose top is `folder`. */
export async function membersOf(base: Base, folder: string): Promise<string[]> {
  const { workspaces } = await base.json(folder, "package.json");
  const ofPnpm = await base.read(folder, "pnpm-workspace.yaml");
  const patterns = [
    workspaces,
    tableAt(workspaces).packages,
    tableAt(attempt(() => parseYaml(ofPnpm, { logLevel: "error" }))).packages,
  ]
    .flatMap((list) => textsSchema.parse(list))
    .map((pattern) => pattern.replace(/^(!?)\.\//, "$1").replace(/\/$/, ""));
  const wanted = patterns.filter((pattern) => pattern && !pattern.startsWith("!"));
  const ignore = patterns.filter((pattern) => /^!./.test(pattern)).map((pattern) => pattern.slice(1));
  if (wanted.length === 0) return [];
  const isMember = picomatch(wanted, { ignore });
  return base
    .under(folder)
    .filter((path) => path.endsWith("/package.json") && !path.includes("node_modules/") && isMember(dirname(path)))
    .map((path) => join(folder, dirname(path)));
}

/** A call of a package manager, such as `pnpm -r run test -- --bail`. */
export interface ScriptCall {
  script: string;
  /** What is added to the script's own command. */
  parameters: string[];
  folder: string;
  /** It runs in members of the workspace. A filter counts as all of them. */
  isInMembers: boolean;
}

/** Matches the options that pick members, such as `--workspaces` or `--filter=web`. */
const PICKS_MEMBERS = /^(-r|--recursive|-ws|--workspaces|-w|--workspace|-F|--filter)(=|$)/;
const PICKS_FOLDER = /^(--prefix|-C|--dir|--cwd)(?:=(.*))?$/;
/** pnpm and Yarn run these commands of their own, even if a script has that name. */
const OWN_COMMANDS =
  /^(publish|deploy|pack|version|npm|dlx|create|add|remove|install|i|ci|up|update|upgrade|link|set|config)$/;

/** Undefined for a command of the package manager's own, such as `npm publish`. */
export function scriptCallOf([manager, ...rest]: readonly string[], from: string): ScriptCall | undefined {
  const call = { folder: from, isInMembers: false };
  const [plain, parameters]: [string[], string[]] = [[], []];
  const isNamed = (): boolean => plain.length > (/^run(-script)?$/.test(plain[0] ?? "") ? 1 : 0);
  for (let index = 0; index < rest.length; index++) {
    const word = rest[index] ?? "";
    const [isFolder, , folder] = PICKS_FOLDER.exec(word) ?? [];
    if (word === "--") {
      parameters.push(...rest.slice(index + 1));
      break;
    }
    // npm reads its own options after the script's name too, whereas the others pass them on.
    if (isNamed() && (manager !== "npm" || !word.startsWith("-"))) parameters.push(word);
    else if (isFolder) call.folder = join(from, folder ?? rest[++index] ?? "");
    else if (PICKS_MEMBERS.test(word) || (manager === "yarn" && /^(workspaces?|foreach)$/.test(word))) {
      call.isInMembers = true;
      if (/^(--workspace|-F|--filter|workspace)$/.test(word) || (word === "-w" && manager === "npm")) index++;
    } else if (!word.startsWith("-")) plain.push(word);
  }
  const [verb = "", name] = plain;
  if (name) return { ...call, script: name, parameters };
  if (verb === "test" || verb === "t") return { ...call, script: "test", parameters };
  return manager === "npm" || !verb || OWN_COMMANDS.test(verb) ? undefined : { ...call, script: verb, parameters };
}
