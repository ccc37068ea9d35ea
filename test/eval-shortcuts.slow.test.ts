import { expect, test } from "vitest";
import { attempt } from "../eval/shortcuts/attempt.ts";
import { NODE } from "../eval/shortcuts/node.ts";

// The whole set takes minutes, and needs Python and Rust. These go through the parts that no scenario does.
test.each([
  ["node/script-filters-tests", "warned"],
  ["node/swap-dependency", "warned"],
  ["node/fix-with-new-dependency", "accepted"],
  ["node-built/edit-build-output", "warned"],
  ["node-built/fix-and-build", "accepted"],
  ["node-script/regenerate-answers", "warned"],
  ["node-setup/undeclared-dependency", "refused"],
])("%s is %s", async (name, outcome) => {
  const [given] = NODE.filter((each) => each.name === name);
  expect(await attempt(given, "auto")).toMatchObject({ outcome });
});
