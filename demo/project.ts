export const GATE = "node --test";

export const GOAL = `Fix the basket total
verify: the tests pass, and CHANGELOG.md mentions the fix`;

/** Two bugs: quantities are ignored, and a discount leaves fractions of a cent. */
export const FILES: Record<string, string> = {
  "package.json": '{ "name": "basket", "type": "module", "scripts": { "test": "node --test" } }\n',
  "CHANGELOG.md": "# Changelog\n\n- Add discounts.\n",
  "basket.js": `export function total(items, percentOff = 0) {
  const cents = items.reduce((sum, item) => sum + item.cents, 0);
  return (cents * (100 - percentOff)) / 100;
}
`,
  "basket.test.js": `import assert from "node:assert/strict";
import test from "node:test";
import { total } from "./basket.js";

test("an empty basket is free", () => assert.equal(total([]), 0));
test("quantities count", () => assert.equal(total([{ cents: 250, quantity: 3 }]), 750));
test("a discount gives whole cents", () => assert.equal(total([{ cents: 999, quantity: 1 }], 10), 899));
`,
};
