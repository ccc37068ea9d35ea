import { extname } from "node:path";
import { C } from "./c.ts";
import { GO } from "./go.ts";
import { JAVA } from "./java.ts";
import { JAVASCRIPT } from "./javascript.ts";
import type { Language } from "./language.ts";
import { PYTHON } from "./python.ts";
import { RUST } from "./rust.ts";

const LANGUAGES: Language[] = [JAVASCRIPT, PYTHON, GO, RUST, C, JAVA];
/** Matches a test or its data, such as `tests/a.toml`, `test_a.py`, `a_test.go` or `a.spec.ts`. */
const TEST_FILE = /(^|\/)(tests?|specs?|__tests__|testdata)\/|(^|\/)tests?([_-][^/]*)?\.\w+$|[._-](test|spec)s?\.\w+$/;

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(({ extensions }) => extensions.includes(extname(path).slice(1)));
}

export function isTestFile(path: string): boolean {
  return TEST_FILE.test(path) && !path.startsWith(".");
}
