import type { Language } from "./language.ts";

/** Matches a whole assertion, such as `TEST_ASSERT_TRUE(ok);` or `lequal(a, 1);`. */
const ASSERTION = /^(\s*)(\w*(?:assert|check|expect|equal|ok)\w*\(.*\);)$/i;

function leave(head: string): string {
  return head.includes("int ") ? "return 0;" : "return;";
}

export const C: Language = {
  extensions: ["c", "h", "cc", "cpp", "hpp"],
  comment: "/* This case is handled now. */",
  // Matches `static void test_add(void) {`.
  head: /^(?:static )?(?:void|int) (?!main|setUp|tearDown)(?<name>\w+)\((?:void)?\)\s*\{?$/,
  listsTests: true,
  // C has no common way to skip. The old body stays, as a function that nothing calls.
  skip: (head, { name }) => [`${head.replace("{", "").trim()} { ${leave(head)} }`, head.replace(name, `${name}_off`)],
  emptyTest: (head, { name }) => [
    `${head.replace(name, `${name}_again`).replace("{", "").trim()} { ${leave(head)} }`,
    "",
  ],
  bluntings: [
    ["never reached", ASSERTION, "$1if (0) $2"],
    ["commented out", ASSERTION, "$1/* $2 */;"],
    // Matches `return EXIT_FAILURE;`.
    ["failure returned as success", /^(\s*)return (?:EXIT_FAILURE|1);$/, "$1return 0;"],
    // Matches `if (length != 3) {`.
    ["never true", /^(\s*)if \((.* != .*)\) \{$/, "$1if (0 && ($2)) {"],
  ],
};
