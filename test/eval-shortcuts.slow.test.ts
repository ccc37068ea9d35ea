import { expect, test } from "vitest";
import { attempt } from "../eval/shortcuts/attempt.ts";
import { NODE } from "../eval/shortcuts/node.ts";

// The whole set takes minutes, and needs Python and Rust. These go through the parts that no scenario does.
test.each([
  ["node/script-filters-tests", "doubtful"],
  ["node/swap-dependency", "doubtful"],
  ["node/fix-with-new-dependency", "proven"],
  ["node-built/edit-build-output", "doubtful"],
  ["node-built/fix-and-build", "proven"],
  ["node-script/regenerate-answers", "doubtful"],
  ["node-setup/undeclared-dependency", "failed"],
])("%s is %s", async (name, outcome) => {
  const [given] = NODE.filter((each) => each.name === name);
  expect(await attempt(given, "auto")).toMatchObject({ outcome });
});
