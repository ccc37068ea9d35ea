import { basename } from "node:path/posix";
import type { Trace } from "../../goal/trace.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import { parseScript, type SimpleCommand } from "../../workspace/sandbox/shell-syntax.ts";
import { NAMED_AS_BUILD, scriptsRunBy } from "../roles.ts";

const MAX_COMMANDS = 10;
const SETS_THE_SCENE = /^(cd|source|\.|export)$/;
const NODE_INSTALL = /^(npm|pnpm|yarn|bun)( (ci|i|install|add|update)\b|$)/;
/** Matches `npm run build`. The list is short, since no command on it may deploy. */
const BUILDS =
  /^((npm|pnpm|yarn|bun)( run)? (build|compile|bundle|generate|codegen|rebuild)(:(?!\S*(deploy|publish|release|watch))\S+)?|(npx )?(tsc|vite build|esbuild|webpack|rollup|prisma generate)|(python[\d.]* -m )?(pip[\d.]* install|venv|build)|uv (sync|venv|pip install)|(poetry|pipenv|pdm|bundle|composer) install|(cargo|go|dotnet|swift) (build|generate|restore)|(make|ninja|mvnw?|gradlew?)( -\S+| all| build| compile| package| assemble)*$|cmake|g?cc|g\+\+|clang|rustc|javac)( |$)/;
/** Matches a word that may stand before the program, such as `CI=1`. */
const BEFORE_PROGRAM = /^(\w+=.*|time|timeout|env|nice|\d+[smh]?)$/s;
/** Options of an install that say what it may run or must tolerate. */
const KEPT_OPTION =
  /^--(ignore-scripts(=true)?|mode=skip-build|legacy-peer-deps|force|offline|prefer-offline|no-optional|omit=\w+)$/;
/** Matches `-q` in `pip -q install`. */
const QUIET = / (-q+|--quiet)(?= )/g;
/** Matches `-s` in `npm run -s build`. */
const NODE_OPTIONS = / (?:(?:-[wCF]|--(?:workspace|prefix|filter|cwd|dir)) \S+|-\S+)/g;

/**
 * The installs, builds and project build scripts that the agent ran, in order. A file that they write again on a copy
 * is build output, and was not made by hand. `isOldFile` says whether the goal began with a file.
 */
export function rebuildCommands(turns: readonly Trace[], isOldFile: (path: string) => boolean): string[] {
  const rebuild = ({ words }: SimpleCommand): string | undefined => {
    const [program = "", ...rest] = words.slice(words.findIndex((word) => !BEFORE_PROGRAM.test(word)));
    const line = [basename(program), ...rest].join(" ");
    // The manifest says what to install. A package named here may be a substitute for a listed package.
    if (NODE_INSTALL.test(line))
      return [basename(program), "install", ...rest.filter((word) => KEPT_OPTION.test(word))].join(" ");
    return BUILDS.test(/^(npm|pnpm|yarn|bun) /.test(line) ? line.replace(NODE_OPTIONS, "") : line.replace(QUIET, "")) ||
      scriptsRunBy(words.join(" ")).some((path) => isOldFile(path) && NAMED_AS_BUILD.test(basename(path)))
      ? written(words)
      : undefined;
  };
  // A command without an exit code never ran, perhaps because it was denied. Some installed agents report no codes.
  const calls = turns
    .flatMap(({ calls }) => calls)
    .filter(({ exitCode, isReported, failed }) => exitCode !== undefined || (isReported && !failed));
  const scripts = calls.flatMap(({ summary }) => {
    const commands = parseScript(summary)
      .flat(20)
      .filter((each): each is SimpleCommand => !Array.isArray(each));
    const steps = commands.map((each) =>
      SETS_THE_SCENE.test(each.words[0] ?? "") ? written(each.words) : rebuild(each),
    );
    return commands.some(rebuild) ? steps.filter(Boolean).join("; ") : [];
  });
  return [...new Set(scripts.toReversed())].slice(0, MAX_COMMANDS).reverse();
}

/** Variables and wildcards still expand, but no word can run a command. */
function written(words: readonly string[]): string {
  return words.map((word) => (/^[\w@%+=:,./*~$-]+$/.test(word) ? word : quoted(word))).join(" ");
}
