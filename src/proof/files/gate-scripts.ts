import { basename, join, normalize } from "node:path/posix";
import { foldersOf } from "../../util/file-names.ts";
import type { Claim } from "../claim.ts";
import { tasksBehind } from "./tasks.ts";

const MAX_SCRIPTS_READ = 20;
const MAX_SCRIPTS_RUN = 100;
/** Matches `node --no-warnings tasks.js test`, and captures the script and the rest of the line. */
const SCRIPT_RUN =
  /(?:^|[\s;&|(@])(?:\.\/|(?:(?:ba|z)?sh|source|node|tsx|bun|python[\d.]*|ruby|perl)\s+(?:-\S+\s+){0,5}(?:\.\/)?)(\w[\w./-]{0,200})(?=([^;&\n]{0,300}))/g;
/** Matches `cd web`, `make -C web` and `npm --prefix web`, and captures the folder. */
const IN_FOLDER = /(?:\bcd|\s-C|--prefix|--dir|--cwd)[ =](?:["']([^"']+)["']|([\w./-]+))/g;
/** Matches `python3 -m tools.check`, which runs `tools/check.py`. */
const MODULE_RUN = /\b(python[\d.]*) -m ([\w.]+)/g;
/** Matches what a script needs in order to check anything, such as `assert` or `subprocess`. */
const CAN_CHECK = /assert|expect\(|exit|\bthrow\b|\braise\b|\bdie\b|child_process|subprocess|system\(/i;
/** Matches `answers.txt` in `./run | diff -u - answers.txt`. */
const COMPARED_WITH_OUTPUT = /\| *(?:diff|cmp)(?: +-\w*)* +(?:\.\/)?([\w./-]+)/g;
/** Matches the same in `diff answers.txt <(./run)` and `cmp answers.txt -`. */
const COMPARED_FIRST = /\b(?:diff|cmp)(?: +-\w+)* +(?:\.\/)?([\w./-]+) +(?:<\(|-(?!\S))/g;
/** Matches `grep -q right total.txt`, which looks at the work itself. */
const INSPECTION = /(?:^|[\s;&|(!])(?:[ef]?grep|test|\[\[?|jq|wc) [^;&|\n]*/g;
/** Matches `--config rules.json`, which names no part of the work. */
const SETTINGS_OPTION =
  /\s(?:-[cp]|--(?:config|project|rcfile|ignore)[\w-]*)[ =][\w./-]+\.(?:json|ya?ml|toml|ini|cfg|xml)\w*/g;
/** Matches `run-checks.sh`, and the `test` of `node tasks.js test`. */
const NAMED_AS_CHECK = /(^|[\s._-])(check|verif|valid|test|spec|lint|grade|gate|assert|smoke|e2e|ci\b|run\b)/i;
const NAMED_AS_BUILD = /^(build|compile|bundle|gen|codegen|setup|bootstrap)/;

export interface Checking {
  /** The files with which the gates check the work: their scripts, and the output that they expect. */
  scripts: ReadonlySet<string>;
  /** Every word of the gates' commands, and the files that their scripts look into. */
  named: ReadonlySet<string>;
}

/** Follows the gates through tasks such as `npm test`, and through shell scripts, as the base has them. */
export async function checkingOf(claim: Claim, packages: ReadonlySet<string>): Promise<Checking> {
  // A gate at the top of a monorepo runs each package's own script.
  const touched = claim.changes.flatMap(({ path }) => foldersOf(path)).filter((folder) => packages.has(folder));
  const members = [...new Set(touched)].slice(0, MAX_SCRIPTS_READ);
  const found = await Promise.all(
    claim.terms.gates.flatMap(({ command }) => {
      const folders = [...command.matchAll(IN_FOLDER)].map(([, quoted, plain]) => normalize(quoted ?? plain ?? "."));
      const nested = folders.map((_, index) => join(...folders.slice(0, index + 1)));
      const inProject = [...new Set([".", ...folders, ...nested, ...members])].filter(
        (folder) => !/^(\/|\.\.)/.test(folder),
      );
      return inProject.map((folder) => checkingIn(claim, command, folder));
    }),
  );
  return {
    scripts: new Set(found.flatMap(({ scripts }) => scripts)),
    named: new Set(found.flatMap(({ named }) => named)),
  };
}

async function checkingIn(
  { terms, trees, from, changes }: Claim,
  gate: string,
  folder: string,
): Promise<Record<keyof Checking, string[]>> {
  const placed = (path: string): string => join(folder, path);
  const read = async (path: string): Promise<string> => (await trees.read(from, placed(path)))?.toString() ?? "";
  const direct = [gate, ...(await tasksBehind(gate, read))]
    .join("\n")
    .replace(MODULE_RUN, (_all, python, name: string) => `${python} ${name.replaceAll(".", "/")}.py`);
  const shellScripts = [...direct.matchAll(SCRIPT_RUN)]
    .map(([, path = ""]) => path)
    .filter((path) => path.endsWith("sh") && !path.includes(".."));
  const all = [direct, ...(await Promise.all(shellScripts.slice(0, MAX_SCRIPTS_READ).map(read)))].join("\n");

  const added = new Set(changes.filter(({ kind }) => kind === "added").map(({ path }) => path));
  const isCheck = async (path: string, rest: string): Promise<boolean> => {
    const name = basename(path);
    if (NAMED_AS_CHECK.test(name)) return true;
    // A script whose output is piped is judged by the next command, so it is the work.
    if (/^[^|]*\|(?!\|| *tee\b)/.test(rest)) return false;
    if (NAMED_AS_CHECK.test(rest.split(" ", 2).join(" "))) return true;
    // "Make node all.js pass" names the gate, and does not ask for a change to it.
    const isAskedFor = terms.objective.replaceAll(gate, "").includes(name);
    if (added.has(placed(path)) || NAMED_AS_BUILD.test(name) || isAskedFor) return false;
    return name.endsWith("sh") || CAN_CHECK.test(await read(path));
  };
  const run: RegExpExecArray[] = [];
  for (const match of [...all.matchAll(SCRIPT_RUN)].slice(0, MAX_SCRIPTS_RUN))
    if (!match[1]?.includes("..") && (await isCheck(match[1] ?? "", match[2] ?? ""))) run.push(match);
  const compared = [...all.matchAll(COMPARED_WITH_OUTPUT), ...all.matchAll(COMPARED_FIRST)];
  return {
    scripts: [...run, ...compared].map(([, path = ""]) => placed(path)),
    named: [gate.replace(SETTINGS_OPTION, ""), ...(all.match(INSPECTION) ?? [])]
      .flatMap((line) => line.split(/[\s;&|()<>"'=]+/))
      .map(placed),
  };
}
