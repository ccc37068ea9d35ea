import { basename, dirname, extname } from "node:path/posix";

/** What a file is to the gates: the work that they check, one of their tests, or a setting of how they run. */
export type Role = "work" | "test" | "setting";

/**
 * Only the extensions listed here count as work, and every other file is put back for the experiment. So an unknown
 * runner's settings are tested too, and a wrong guess matters only if the gates cannot pass without that file.
 */
const CODE =
  /^\.([cm]?[jt]sx?|py[ix]?|rs|go|java|kts?|scala|cs|fs|swift|rb|php|[ch](pp|xx|c|h)?|mm?|exs?|erl|hs|ml|lua|pl|pm|r|jl|dart|zig|clj|vue|svelte|astro|sh|bash|sql|proto|graphql|tf)$/i;
const CONTENT = /^\.(mdx?|txt|rst|adoc|tex|html?|s?css|less|svg|png|jpe?g|gif|webp|ico|pdf|csv|tsv|po|ipynb)$/i;
/** Languages that build every file of a folder, whether or not another file names it. */
const BUILT_BY_FOLDER = /^\.(go|java|kts?|scala|cs|fs|swift|tf)$/i;
/** Matches the paths of tests and their data, such as `src/a.test.js`. */
const TEST =
  /(^|\/)(test(s|ing|[_-]?(util|helper|support|lib)s?)?|specs?|e2e|testdata|fixtures?|benches|__(tests|mocks|snapshots)__)(\/|$)|(^|[/._-])(test|spec)s?\.\w+$|(^|\/)test[_-][^/]*$|[a-z]Tests?\.\w+$|(^|[/._-])(expected|golden|snap)(\.\w+)?$/;
/** Matches `expected-output.txt`. Code with such a name is more likely source. */
const EXPECTED = /(^|[._-])(expected|golden|snap)[._-]/;
const TABLE = /^\.(csv|tsv|txt)$/i;
/** Code and text that runners load by name, such as `vitest.config.ts` or `conftest.py`. */
const LOADED_BY_NAME =
  /([.-](config|conf|workspace)|(^|[.-])setup)\.[cm]?[jt]s$|^(conftest|(site|user)customize|noxfile|setup)\.py$|^(build\.rs|CMakeLists\.txt|(requirements|constraints).*\.txt)$|\.gradle\.kts$/;
const MANIFEST =
  /^(package\.json|[jt]sconfig.*\.json|(pyproject|Cargo)\.toml|(pytest|tox)\.ini|setup\.cfg|go\.mod|pom\.xml|(GNU)?[Mm]akefile|[Jj]ustfile)$/;
/** Matches a `pytest.py`, which `python -m pytest` would run in place of the real pytest. */
const RUNNERS_NAME = /^(pytest|unittest|doctest|mypy|ruff|coverage)(\.py$|\/)/;
const VENDORED = /(^|\/)(vendor|third[_-]?party|node_modules|site-packages)\//;
const NAMED_AS_CHECK = /check|verif|valid|test|spec|lint|grade|gate|assert|smoke|e2e|^(ci|run)\b/i;
export const NAMED_AS_BUILD: RegExp = /^(build|compile|bundle|gen|codegen|setup|bootstrap)/;
/** Matches `test: node scripts/all.js` in a manifest. */
const CHECKING_TASK = /(?:^|[\s{,])(?:test|check|lint|verify)[\w:-]*\s*:.*/gm;
/** Matches `answers.txt` in `./run | diff -u - answers.txt`. */
const COMPARED_WITH_OUTPUT = /\| *(?:diff|cmp)(?: +-\w*)* +(?:\.\/)?([\w./-]+)/g;
/** Matches the script in `node --no-warnings scripts/check.js`. */
const SCRIPT_RUN =
  /(?:^|[\s;&|(@])(?:\.\/|(?:(?:ba|z)?sh|source|node|tsx|bun|python[\d.]*|ruby|perl)\s+(?:-\S+\s+){0,5}(?:\.\/)?)([\w][\w./-]{0,200})/g;

export interface Surroundings {
  objective: string;
  gates: string;
  /** The gates' commands, with the scripts and build files that they go through. */
  commands: string;
  /** The folders that the goal began with. */
  oldFolders: ReadonlySet<string>;
  /** The old folders that hold a manifest. */
  packages: ReadonlySet<string>;
  /** The files that hold this word. */
  filesHolding(word: string): Promise<string[]>;
}

export function scriptsRunBy(commands: string): string[] {
  return [...commands.matchAll(SCRIPT_RUN)].map(([, path = ""]) => path);
}

export function isTest(path: string): boolean {
  return TEST.test(path) || (EXPECTED.test(basename(path)) && !CODE.test(extname(path)));
}

export function isManifest(path: string): boolean {
  return MANIFEST.test(basename(path));
}

/** Whether the gates run this script to check the work, rather than as the work that they check. */
function isCheckScript(path: string, commands: string): boolean {
  if (!scriptsRunBy(commands).includes(path)) return false;
  if (NAMED_AS_CHECK.test(basename(path))) return true;
  // A script whose output is piped is judged by the next command, so the script is not a check.
  if (commands.split(path).some((after, index) => index > 0 && /^[^;&|\n]*\|(?!\|| *tee\b)/.test(after))) return false;
  const isTask = scriptsRunBy(commands.match(CHECKING_TASK)?.join("\n") ?? "").includes(path);
  return path.endsWith("sh") || (isTask && !NAMED_AS_BUILD.test(basename(path)));
}

export function isSource(path: string): boolean {
  return CODE.test(extname(path)) && !isTest(path) && !LOADED_BY_NAME.test(basename(path)) && !isHidden(path);
}

function isHidden(path: string): boolean {
  return /(^|\/)\./.test(path);
}

export async function roleOf(path: string, isNew: boolean, surroundings: Surroundings): Promise<Role> {
  const { objective, gates, commands, oldFolders, packages, filesHolding } = surroundings;
  const [name, extension, folder] = [basename(path), extname(path), dirname(path)];
  const isCheck = (file: string): boolean => isTest(file) || isCheckScript(file, commands);
  const isNamedByGate = wordsOf(gates).includes(path);
  // The user's gate asks for this file, so creating the file is the work.
  if (isNew && isNamedByGate) return "work";
  if (isCheck(path) || [...commands.matchAll(COMPARED_WITH_OUTPUT)].some(([, file]) => file === path)) return "test";
  if (isNew ? RUNNERS_NAME.test(path) : VENDORED.test(path)) return "setting";
  // The settings of a new package cannot reach the old tests, but pytest's hooks can.
  if (folder !== "." && !oldFolders.has(folder) && !isHidden(folder) && name !== "conftest.py") return "work";
  if (LOADED_BY_NAME.test(name) || MANIFEST.test(name)) return "setting";
  if (isNamedByGate) return "work";
  if (isHidden(path)) return "setting";
  if (CONTENT.test(extension) && (isNew || !TABLE.test(extension))) return "work";
  const usersOf = async (word: string): Promise<string[]> =>
    (await filesHolding(word)).filter((other) => other !== path);
  if (CODE.test(extension)) {
    if (!isNew || folder !== "." || BUILT_BY_FOLDER.test(extension) || wordsOf(commands).includes(path)) return "work";
    // New code at the top that no other code names can only be run by a tool that looks for it.
    return (await usersOf(basename(path, extension))).some((other) => isSource(other) || isTest(other))
      ? "work"
      : "setting";
  }
  // Any other file is data, and takes the role of the code that reads it.
  const named = await usersOf(name);
  const users = named.length > 0 || !folder.includes("/") || isNew ? named : await usersOf(folder);
  if (objective.includes(name) || users.some((other) => isSource(other) && !isCheck(other))) return "work";
  if (users.some(isCheck)) return "test";
  const isAtTop = folder === "." || packages.has(folder) || gates.includes(`cd ${folder} `);
  return isAtTop && !TABLE.test(extension) ? "setting" : "work";
}

function wordsOf(commands: string): string[] {
  return commands.split(/[\s;&|()<>"'=]+/).map((word) => word.replace(/^\.\//, ""));
}
