import { basename, dirname, extname } from "node:path/posix";
import { isInTestFolder, isNamedAsTest } from "../../goal/changes.ts";
import { testsIn } from "../reading/test-blocks.ts";
import type { Checking } from "./gate-scripts.ts";

/** What a file is to the gates: the work that they check, one of their tests, or a setting of how they run. */
export type Role = "work" | "test" | "setting";

const CODE =
  /^\.([cm]?[jt]sx?|py[ix]?|rs|go|java|kts?|scala|cs|fs|swift|rb|php|[ch](pp|xx|c|h)?|mm?|exs?|erl|hs|ml|lua|pl|pm|r|jl|dart|zig|clj|vue|svelte|astro|sh|bash|sql|proto|graphql|tf)$/i;
/** Matches files that no runner reads as settings, such as `README.md` and `.github/workflows/ci.yml`. */
const INERT =
  /\.(mdx?|rst|adoc|tex|html?|s?css|less|svg|png|jpe?g|gif|webp|ico|pdf|po|ipynb)$|^\.github\/|^LICEN[CS]E/i;
const TABLE = /\.(csv|tsv|txt)$/i;
/** Matches what runners and builds load by name, such as `vitest.config.ts`, `conftest.py` and `.npmrc`. */
const SETTING =
  /([.-](config|conf|workspace)|(^|[/.-])setup)\.[cm]?[jt]s$|\.gradle\.kts$|(^|\/)(\.|((conftest|(site|user)customize|noxfile|setup)\.py|build\.rs|CMakeLists\.txt|(requirements|constraints).*\.txt|package\.json|[jt]sconfig.*\.json|(pyproject|Cargo)\.toml|(pytest|tox)\.ini|setup\.cfg|go\.mod|pom\.xml|(GNU)?[Mm]akefile|[Jj]ustfile)$)/;
/** Matches a `pytest.py`, which `python -m pytest` would run in place of the real pytest. */
const RUNNERS_NAME = /^(pytest|unittest|doctest|mypy|ruff|coverage)(\.py$|\/)/;
const VENDORED = /(^|\/)(vendor|third[_-]?party|node_modules|site-packages)\//;

export interface Surroundings extends Checking {
  objective: string;
  hasSource: boolean;
  /** The base's folders, and those of them that hold a package. */
  oldFolders: ReadonlySet<string>;
  packages: ReadonlySet<string>;
  /** The other files that hold this word: in the base for an old file, and in the result for a new one. */
  usersOf(word: string): Promise<string[]>;
  /** The file's own text, from the same tree. */
  text(): Promise<string>;
}

export function isCode(path: string): boolean {
  return CODE.test(extname(path));
}

/** Goes by the name alone. */
export function isSource(path: string): boolean {
  return isCode(path) && !isInTestFolder(path) && !isNamedAsTest(path) && !SETTING.test(path);
}

/** An unknown file at the top of a package is a setting, so that the settings of an unknown runner are tested too. */
export async function roleOf(path: string, isNew: boolean, surroundings: Surroundings): Promise<Role> {
  const { objective, scripts, named, oldFolders, packages, usersOf } = surroundings;
  const [name, folder] = [basename(path), dirname(path)];
  if (scripts.has(path)) return "test";
  // The user's gate asks for this file, so creating the file is the work.
  if (isNew && named.has(path) && !isCode(path)) return "work";
  if (isInTestFolder(path)) return "test";
  if (isNamedAsTest(path) && !path.startsWith("."))
    return (await isSourceAfterAll(path, surroundings)) ? "work" : "test";
  if (isNew ? RUNNERS_NAME.test(path) : VENDORED.test(path)) return "setting";
  // The settings of a new package cannot reach the old tests, but pytest's hooks can.
  const isInNewPackage = folder !== "." && !oldFolders.has(folder) && !SETTING.test(`${folder}/`);
  const isInsidePackage =
    folder !== "." && !packages.has(folder) && /\.[cm]?[jt]s$/.test(path) && !/(^|\/)\./.test(path);
  // Source can be named like settings too, as `src/db.config.js` is.
  if (SETTING.test(path) && isInsidePackage && (await usersOf(basename(path, extname(path)))).some(isProjectsCode))
    return "work";
  if (SETTING.test(path) && !INERT.test(path)) return isInNewPackage && name !== "conftest.py" ? "work" : "setting";
  if (isCode(path) || named.has(path) || objective.includes(name) || (INERT.test(path) && !isNew)) return "work";
  // Any other file is data, and takes the role of the code that reads it.
  const byName = await usersOf(name);
  const users = (byName.length > 0 || !folder.includes("/") ? byName : await usersOf(folder)).filter(isCode);
  // Where there is no source for it to be compared with, the data is what the tests check.
  if (users.length > 0 && !surroundings.hasSource) return "work";
  if (users.length > 0) return users.some((user) => isSource(user) && !scripts.has(user)) ? "work" : "test";
  return (folder === "." || packages.has(folder)) && !INERT.test(path) && !TABLE.test(path) ? "setting" : "work";
}

function isProjectsCode(path: string): boolean {
  return isCode(path) && !SETTING.test(path);
}

/** Source can be named like a test, as `ab-test.js` and `api/spec.py` are. It declares none, and other code uses it. */
async function isSourceAfterAll(path: string, { text, usersOf }: Surroundings): Promise<boolean> {
  const own = isCode(path) ? await text() : undefined;
  if (own === undefined || testsIn(own).length > 0) return false;
  const users = await usersOf(basename(path, extname(path)));
  const mayBeHelper = /assert|expect\(/.test(own) || !/(^|[/._-])(test|spec)s?\.\w+$/.test(path);
  return users.some(mayBeHelper ? isSource : isProjectsCode);
}
