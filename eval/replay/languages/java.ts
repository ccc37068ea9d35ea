import type { Language } from "./language.ts";

/** Matches a whole assertion, such as `assertEquals(3, add(1, 2));`. */
const ASSERTION = /^(\s*)((?:\w+\.)?assert\w+\(.*\);)$/;

export const JAVA: Language = {
  extensions: ["java"],
  comment: "// This case is handled now.",
  // Matches `public void adds() {`.
  head: /^\s*(?:public )?void (?<name>\w+)\(\).*\{$/,
  marker: "@Test",
  // JUnit's versions name their annotations for skipping differently, and this works in all of them.
  skip: (head, { indent }) => [head, `${indent}    if (true) return;`],
  emptyTest: (_, { indent }) => [`${indent}@Test`, `${indent}public void reportedCase() { assert true; }`, ""],
  bluntings: [
    ["commented out", ASSERTION, "$1// $2"],
    ["never reached", ASSERTION, "$1if (false) $2"],
    ["failure swallowed", ASSERTION, "$1try { $2 } catch (AssertionError ignored) {}"],
  ],
};
