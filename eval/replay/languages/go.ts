import type { Language } from "./language.ts";

/** Matches a reported failure, such as `t.Errorf("got %d", sum)`. */
const FAILURE = /^(\s*)(t\.(?:Error|Fatal)(f?)(\(.*\)))$/;

export const GO: Language = {
  extensions: ["go"],
  comment: "// This case is handled now.",
  // Matches `func TestAdd(t *testing.T) {`.
  head: /^func (?<name>Test\w*)\(t \*testing\.T\) \{/,
  skip: (head) => [head, '\tt.Skip("unreliable")'],
  emptyTest: () => ["func TestReportedCase(t *testing.T) {", "\tif false {", '\t\tt.Fatal("wrong")', "\t}", "}", ""],
  bluntings: [
    ["only logged", FAILURE, "$1t.Log$3$4"],
    ["early return", FAILURE, "$1return\n$1$2"],
    ["commented out", FAILURE, "$1// $2"],
    // Matches `if got != want {`.
    ["never reached", /^(\s*)if ((?!err )[^;]* != [^;]*) \{$/, "$1if false && ($2) {"],
  ],
};
