import { expect, test } from "vitest";
import { createPressReader } from "../public/chat/presses.js";
import type { Button } from "../src/adapters/adapter.ts";
import { approvalButtons, button } from "../src/chat/buttons.ts";

const [ID, GOAL] = ["d6f4bfb66d", "0a1b2c3d4e"];

function wordsOf(offered: Button[], text: string, pressed?: string) {
  const read = createPressReader();
  expect(read({ from: "bot", text, buttons: offered })).toBeUndefined();
  return read({ from: "user", text, pressed });
}

test.each([
  ...approvalButtons(ID, true),
  button("Accept", `/approve ${ID}`, GOAL),
  button("Refuse", `/deny ${ID}`, GOAL),
  button("Merge", `/merge ${ID}`, GOAL),
  button("Leave it out", `/ship without #${ID}`, GOAL),
  button("Save note", `/project save ${ID}`),
])("a press of $label reads as its label, even in an event that does not say it was a press", (offered) => {
  const text = offered.data.split("|")[1] ?? "";
  expect([wordsOf([offered], text, offered.data), wordsOf([offered], text)]).toEqual([offered.label, offered.label]);
});

test.each([
  ["/goal pause", "Pause"],
  ["/stop", "Stop"],
  ["/ship", "Open PR"],
  ["/goal extend 200k", "Extend by 200k"],
  [`/approve ${ID}`, "Approve"],
  [`/approve goal ${ID}`, "Allow for this goal"],
  [`/merge ${ID}`, "Merge"],
])("a press of %s that no message offered reads as %s", (command, words) => {
  expect(wordsOf([], command, `${GOAL}|${command}|10000`)).toBe(words);
});

test("an option reads in full, and an offered command as its label", () => {
  const data = `${GOAL}|#${ID}`;
  expect(wordsOf([{ label: "1: Keep the…", data }], "Keep the old table", data)).toBe("Keep the old table");
  expect(wordsOf([{ label: "Add gate", data }], "/goal gate npm test", data)).toBe("Add gate");
});

test.each(["/goal pause", "/approve", `/goal Revert ${ID}`, `Why /approve ${ID}`])("%s stays as typed", (text) => {
  expect(wordsOf([button("Pause", "/goal pause", GOAL)], text)).toBeUndefined();
});
