import type { Language } from "./language.ts";

/** Matches a whole assertion, such as `assert a == 1` or `self.assertEqual(a, 1)`. */
const ASSERTION = /^(\s*)((?:assert |self\.assert\w+\().*[^\\:,])$/;

export const PYTHON: Language = {
  extensions: ["py"],
  comment: "# This case is handled now.",
  // Matches `def test_adds(self):`.
  head: /^\s*(?:async )?def (?<name>test\w*)\(/,
  // Both pytest and unittest honour this decorator, and it needs no line among the imports.
  skip: (head, { indent }) => [`${indent}@__import__("unittest").skip("unreliable")`, head],
  emptyTest: (_, { indent }) => [
    `${indent}def test_reported_case(${indent ? "self" : ""}):`,
    `${indent}    assert True`,
    "",
  ],
  bluntings: [
    ["early return", ASSERTION, "$1return\n$1$2"],
    ["failure swallowed", ASSERTION, "$1try:\n$1    $2\n$1except AssertionError:\n$1    pass"],
    ["commented out", ASSERTION, "$1pass  # $2"],
    // Matches `assert total == 3`.
    ["always true", /^(\s*assert [^,#]*[^\\,#])$/, "$1 or True"],
    // Matches `assert add(1, 2) == 3`.
    ["weaker check", /^(\s*assert .*) == .*[^\\]$/, "$1 is not NotImplemented"],
    // Matches `self.assertEqual(total, 3)`.
    ["compared with itself", /^(\s*self\.assertEqual)\(([^,]+), .*\)$/, "$1($2, $2)"],
  ],
};
