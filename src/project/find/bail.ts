import type { Base } from "./base.ts";
import type { Step } from "./course.ts";

/** With this, Maven goes on to every module. `--fail-at-end` would still skip those that depend on the failing one. */
export const MAVEN_GOES_ON = "-Dmaven.test.failure.ignore=true";
/** Matches `--bail`, `-failfast` and `--maxfail=3`, but not `--bail=0`. */
const BAILS =
  /^--?(bail|fail-?fast|exitfirst|maxfail|max-failures|stepwise|sw|stop-on-failure|abort)(=(?!0$|false$)|$)/;
/** The same options as one letter, which may stand among others, as in `pytest -xq`. */
const SHORT: readonly [tools: RegExp, option: RegExp][] = [
  [/^(_?mocha|jest|tap|uvu)$/, /^-b$/],
  [/^(py\.?test|playwright test)$/, /^-[qvsl]*x/],
  [/^unittest$/, /^-[bcqv]*f/],
];
/** Matches `.mocharc.yml` and `jest.config.js`, and a `package.json`, which can hold the same settings. */
const NODE_SETTINGS =
  /^(package\.json|\.mocharc\.\w+|\.taprc|(jest|vite|vitest|ava|playwright)\.config\.\w+|spec\/support\/jasmine\.\w+)$/;
/** Matches `"bail": true` and `maxFailures: 5`. */
const SET_TO_BAIL = /\b(bail|failFast|maxFailures|stopOnSpecFailure)["']?\s*:\s*(?!false|0\b|undefined)\S/;

/** Whether a test runner leaves out the tests after a failing one. */
export async function bails(base: Base, { words, folder, use: { tool, language, purpose } }: Step): Promise<boolean> {
  if (purpose !== "test") return false;
  if (tool.startsWith("cargo ")) return !words.includes("--no-fail-fast");
  if (tool === "mvn") {
    const pom = await base.read(folder, "pom.xml");
    if (/skipAfterFailureCount/.test(`${pom} ${words.join(" ")}`)) return true;
    return !words.includes(MAVEN_GOES_ON) && (pom.includes("<module>") || words.includes("verify"));
  }
  const [, short] = SHORT.find(([tools]) => tools.test(tool)) ?? [];
  if (words.some((word) => BAILS.test(word) || short?.test(word))) return true;
  if (language !== "node" || tool === "node --test") return false;
  const named = words.flatMap((word, index) =>
    /^(-c|--config)$/.test(words[index - 1] ?? "") ? word : (/^--config=(.+)/.exec(word)?.[1] ?? []),
  );
  const files = [...named, ...base.under(folder).filter((path) => NODE_SETTINGS.test(path))];
  return (await Promise.all(files.map((path) => base.read(folder, path)))).some((text) => SET_TO_BAIL.test(text));
}
