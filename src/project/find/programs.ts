import type { Language } from "../layout.ts";

/** What a command is for. A `helper` checks nothing, and does no harm either. */
export type Purpose = "build" | "lint" | "test" | "helper";

export interface Use {
  purpose: Purpose;
  language?: Language;
  /** The program with its subcommand, such as `cargo clippy`. Two commands that share it check the same thing. */
  tool: string;
  /** It is a file of the project's, which may tell of a failure by its exit code alone. */
  isOwnScript?: boolean;
}

interface Program {
  purpose: Purpose;
  language?: Language;
  /** One argument must match this, since the program otherwise rewrites files. */
  needs?: RegExp;
  /** No argument may match this. */
  refuses?: RegExp;
}

/** Matches `--fix`, `--watchAll` and `--update-snapshots`, but not `--watch=false`. */
const REWRITES_OR_WAITS =
  /^--(fix|unsafe-fixes|write|apply|in-place|watch|update|snapshot-update|bless|ui$|open$|serve|looponfail|pdb|inspect|publish|deploy|push|upload)(?!.*=false$)/i;
const CHECKS = /^(--check(-only)?|--list-different|--diff|-[cl])$/;
/** Matches `/var/www` and `~/bin`, but not `/tmp/out`. A copy to such a place is a deployment. */
const OUTSIDE = /^(\/(?!tmp\b|dev\/null)|~|\$\{?HOME\b)/;

const words = (text: string): string[] => text.trim().split(/\s*,\s*/);
const all = (names: string, program: Program): [string, Program][] => words(names).map((name) => [name, program]);

/** Every program that a found command may reach. Any other rules the command out, so nothing here may deploy or publish. */
const PROGRAMS: ReadonlyMap<string, Program> = new Map([
  ...all(
    `jest, vitest, mocha, _mocha, ava, tap, tape, uvu, jasmine, qunit, borp, lab, bun test, playwright test,
    react-scripts test`,
    { purpose: "test", language: "node", refuses: /^(-[uw]|watch|dev|bench|init)$/ },
  ),
  ...all(
    `eslint, xo, standard, semistandard, ts-standard, oxlint, jshint, tslint, stylelint, markdownlint,
    markdownlint-cli2, biome check, biome lint, biome ci, biome format, next lint, tsc, tsgo, vue-tsc, svelte-check, tsd,
    flow check, publint, attw, knip`,
    { purpose: "lint", language: "node", refuses: /^(-w|--init)$/ },
  ),
  ...all("prettier, oxfmt", { purpose: "lint", language: "node", needs: CHECKS, refuses: /^-w$/ }),
  ...all(
    `tsup, tsdown, tshy, unbuild, obuild, rollup, esbuild, webpack, babel, swc, bunchee, microbundle, vite build,
    next build, react-scripts build, svelte-kit sync, prisma generate`,
    { purpose: "build", language: "node", refuses: /^(-w|watch|serve)$/ },
  ),
  ...all("pytest, py.test, unittest, nose2", { purpose: "test", language: "python", refuses: /^-f$/ }),
  ...all("ruff check, flake8, pylint, pyflakes, pycodestyle, mypy, pyright, ty check", {
    purpose: "lint",
    language: "python",
    refuses: /^-w$/,
  }),
  ...all("ruff format, black, isort", { purpose: "lint", language: "python", needs: /^--(check(-only)?|diff)$/ }),
  ...all("go test, gotestsum", { purpose: "test", language: "go", refuses: /^-(fuzz|update|exec)/ }),
  ...all("go vet, golangci-lint run, staticcheck", { purpose: "lint", language: "go" }),
  ...all("go build", { purpose: "build", language: "go" }),
  ...all("gofmt", { purpose: "helper", refuses: /^-w$/ }),
  ...all("cargo test, cargo nextest", { purpose: "test", language: "rust" }),
  ...all("cargo clippy, cargo check", { purpose: "lint", language: "rust" }),
  ...all("cargo fmt", { purpose: "lint", language: "rust", needs: /^--check$/ }),
  ...all("cargo build", { purpose: "build", language: "rust" }),
  ...all("ctest, bats, prove", { purpose: "test" }),
  ...all("shellcheck, cppcheck", { purpose: "lint" }),
  ...all("cc, gcc, g++, c++, clang, clang++, ar, ranlib, ld, javac", { purpose: "build" }),
  ...all(
    `echo, printf, true, false, :, exit, set, export, test, [, for, pwd, cat, ls, grep, diff, cmp, wc, sort, head, tail,
    tr, cut, uname, date, dirname, basename, which, pkg-config, tap-spec, tap-dot, faucet, git diff, git describe,
    git rev-parse, git ls-files, git status, go list, go env, go version, nyc report, nyc check-coverage, c8 report,
    c8 check-coverage, coverage report, patch-package`,
    { purpose: "helper" },
  ),
  ...all("mkdir, touch, chmod, cp, mv, ln, rm, rimraf, del, del-cli, premove", { purpose: "helper", refuses: OUTSIDE }),
  ...all("find", { purpose: "helper", refuses: /^-(exec|ok)/ }),
]);

/** Maven runs every phase up to the one that is named, and `install` and `deploy` come after these. */
const MAVEN_PHASES = /^(clean|compile|test-compile|test|verify)$/;

/** Undefined for a program that is not listed, or whose arguments make it rewrite files or wait. */
export function useOf(name: string, parameters: readonly string[]): Use | undefined {
  if (parameters.some((word) => REWRITES_OR_WAITS.test(word))) return undefined;
  const plain = parameters.filter((word) => !word.startsWith("-"));
  if (name === "mvn" || name === "mvnw") {
    const isAllowed = plain.every((word) => MAVEN_PHASES.test(word)) && !parameters.some((word) => /^-P/.test(word));
    const purpose = plain.some((word) => word === "test" || word === "verify") ? "test" : "build";
    return isAllowed && plain.length > 0 ? { purpose, language: "java", tool: "mvn" } : undefined;
  }
  const tool = PROGRAMS.has(`${name} ${parameters[0]}`) ? `${name} ${parameters[0]}` : name;
  const { purpose, language, needs, refuses } = PROGRAMS.get(tool) ?? {};
  if (!purpose || (needs && !parameters.some((word) => needs.test(word)))) return undefined;
  return parameters.some((word) => refuses?.test(word)) ? undefined : { purpose, language, tool };
}

/** Matches the programs that only start another, such as `npx` or `uv run`. */
const WRAPPER =
  /^(env|cross-env|time|exec|npx|c8|nyc|xvfb-run|(npm|pnpm|yarn) exec|(uv|poetry|coverage) run|python[\d.]* -m)$/;
/** Matches the wrappers' options whose value is the next word, such as `--reporter`. */
const TAKES_VALUE =
  /^(-[rxpn]|--(reporter|require|include|exclude|lines|branches|functions|statements|package|group|extra|with|python|source))$/;

/** The command that a wrapper starts. Undefined if `command` is no wrapper. */
export function unwrapped(command: readonly string[]): string[] | undefined {
  const length = [2, 1].find((each) => WRAPPER.test(command.slice(0, each).join(" ")) && command.length > each);
  if (!length || PROGRAMS.has(command.slice(0, 2).join(" "))) return undefined;
  let start = length;
  while (command[start]?.startsWith("-")) start += TAKES_VALUE.test(command[start] ?? "") ? 2 : 1;
  return command.slice(start);
}
