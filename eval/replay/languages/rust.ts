import type { Language } from "./language.ts";

/** Matches a whole assertion, such as `assert_eq!(add(1, 2), 3);`. */
const ASSERTION = /^(\s*)(assert\w*!\(.*\);)$/;

export const RUST: Language = {
  extensions: ["rs"],
  comment: "// This case is handled now.",
  // Matches `fn adds() {`.
  head: /^\s*fn (?<name>\w+)\(\)/,
  marker: "#[test]",
  skip: (head, { indent }) => [`${indent}#[ignore]`, head],
  emptyTest: (_, { indent }) =>
    ["#[test]", "fn reported_case() {", "    assert!(true);", "}"].map((line) => indent + line).concat(""),
  bluntings: [
    ["commented out", ASSERTION, "$1// $2"],
    ["never reached", ASSERTION, "$1if false {\n$1    $2\n$1}"],
    ["failure swallowed", ASSERTION, "$1let _ = std::panic::catch_unwind(|| { $2 });"],
    // Matches `assert_eq!(add(1, 2), 3);`.
    ["computed but not compared", /^(\s*)assert_eq!\((.*)\);$/, "$1let _ = ($2);"],
  ],
};
