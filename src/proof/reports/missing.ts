import { withoutColour } from "../../util/text.ts";

/** Only both ends of a long output are searched, and only the start of a long line. */
const MAX_END_LENGTH = 50_000;
const MAX_LINE_LENGTH = 1000;

const NO_PROGRAM: readonly RegExp[] = [
  // sh: 1: vitest: not found
  /\b(sh|bash|dash|zsh): (line )?(\d+: )?(exec: )?[^\s:./][^\s:]*: (command )?not found$/,
  // make: *** [Makefile:2: test] Error 127
  /\bmake(\[\d+\])?: \*\*\* .* Error 12[67]$/,
  // npm error code 127
  /^npm (error|ERR!) code 12[67]$/,
  // npm error npx canceled due to missing packages and no YES option: ["jest@30.0.0"]
  /npx canceled due to missing packages/,
  // error: no such command: `nextest`
  /^error: no such (sub)?command: `/,
];

const NO_DEPENDENCY: readonly RegExp[] = [
  // Error: Cannot find module 'left-pad'. Paths and the aliases `@/`, `~/` and `#` name the project's own files.
  /(Cannot find (module|package)|Failed to resolve import) ['"](?![./#~]|@\/|\w+:|(src|lib|dist|test)\/)[^'"]+['"]/,
  // npm error code ENOTCACHED
  /^npm (error|ERR!) code (ENOTCACHED|ENOTFOUND|EAI_AGAIN)$/,
  // a.go:3:8: no required module provides package example.com/cart; to add it:
  /no required module provides package|missing go\.sum entry|module lookup disabled by/,
  // go: example.com/cart@v1.0.0: Get "https://example.com/cart.zip": dial tcp: connection refused
  /\S@v\d\S*: (Get "|reading \w+:\/\/|unrecognized import path)/,
  // error: failed to get `itoa` as a dependency of package `cart v0.1.0`
  /^error: (failed to (get `.*` as a dependency|download )|no matching package named )/,
  // [ERROR] Failed to execute goal on project cart: Could not resolve dependencies for project
  /^\[(ERROR|FATAL)\] .*(Could not resolve dependencies|dependencies could not be resolved|Non-resolvable \w+ POM|No plugin found for prefix)/,
];

/** Matches `ModuleNotFoundError: No module named 'yaml'`. With a dot in the name, the package itself was found. */
const NO_PYTHON_PACKAGE = /(ModuleNotFoundError|python[\d.]*): No module named '?\w+'?$/;

/** Whether the command failed because a program or a third-party dependency is not installed. */
export function couldNotStart({ exitCode, output }: { exitCode: number | null; output: string }): boolean {
  if (exitCode === 0 || exitCode === null) return false;
  if (exitCode === 126 || exitCode === 127) return true;
  const ends = [output.slice(0, MAX_END_LENGTH), output.slice(-MAX_END_LENGTH)];
  const signs = [...NO_PROGRAM, ...NO_DEPENDENCY, NO_PYTHON_PACKAGE];
  return withoutColour(ends.join("\n"))
    .split("\n")
    .map((line) => line.slice(0, MAX_LINE_LENGTH).trim())
    .some((line) => signs.some((sign) => sign.test(line)));
}
