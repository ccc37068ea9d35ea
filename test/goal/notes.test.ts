import { expect, test } from "vitest";
import { MAX_NOTES, takeNotes, withNotes } from "../../src/goal/contract/notes.ts";

test.each([
  ["note: no semicolons", ["no semicolons"], ""],
  ["Note : no semicolons\r\ngate: make", ["no semicolons"], "gate: make"],
  ["- **Remember:** no semicolons", ["no semicolons"], ""],
  ["NOTE：no\u00a0semicolons", ["no semicolons"], ""],
  ["notes:\n- no semicolons\n\n2. tabs\ngate: make", ["no semicolons", "tabs"], "gate: make"],
  ["note: use tabs | gate: make", ["use tabs"], "gate: make"],
  ["note: the gate: make all is slow, budget: 5k", ["the gate: make all is slow, budget: 5k"], ""],
  ["gate: grep note: README.md", [], "gate: grep note: README.md"],
])("%j is read as its notes and the other lines", (text, notes, rest) => {
  expect(takeNotes(text)).toEqual({ notes, rest });
});

test("a note without a text, a long one, and one too many are refused with the fix", () => {
  const full = Array.from({ length: MAX_NOTES }, (_, index) => `Rule ${index}`);
  expect(() => takeNotes("note:")).toThrow("needs a text");
  expect(() => withNotes([], ["x".repeat(301)])).toThrow("AGENTS.md");
  expect(() => withNotes(full, ["One more"])).toThrow("/project remove note");
  expect(withNotes(full, ["rule 3."])).toEqual(full);
});
