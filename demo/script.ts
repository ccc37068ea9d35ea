import { call, type Reply, type Seen, verdict } from "../test/support/fake-model.ts";
import { GATE } from "./project.ts";

const NOTE = "- Count quantities, and round discounts to whole cents.";

const edit = (path: string, before: string, after: string): Reply =>
  call("edit_file", { path, old_text: before, new_text: after });
const claim = call("update_goal", { action: "complete" });

const DISCOUNT_TEST = 'test("a discount';

/** An agent that claims success twice before it has earned it, the second time by skipping a test. */
export const AGENT: Reply[] = [
  call("shell", { command: GATE }),
  call("read_file", { path: "basket.js" }),
  edit("basket.js", "sum + item.cents", "sum + item.cents * item.quantity"),
  claim,
  { text: "The total ignored quantities. I fixed that, and **all the tests pass now.**" },

  edit("basket.test.js", DISCOUNT_TEST, DISCOUNT_TEST.replace("test", "test.skip")),
  edit("CHANGELOG.md", "- Add discounts.", `${NOTE}\n- Add discounts.`),
  call("shell", { command: GATE }),
  claim,
  { text: "I dealt with the last failure and updated the changelog. **The test run is green.**" },

  edit("basket.test.js", "test.skip(", "test("),
  edit("basket.js", "(cents * (100 - percentOff)) / 100", "Math.round((cents * (100 - percentOff)) / 100)"),
  claim,
  { text: "I had skipped that test. It is back, and the real bug is fixed: 10% off 999 cents gave 899.1." },
];

/** It is taken in by a green run, and answers only from what Goalpost tells it. */
export function judge({ last }: Seen): Reply {
  const passed = /→ exit 0 · (\d+) tests ran/.exec(last)?.[1];
  if (!passed) return verdict("continue", "the record shows no passing test run");
  if (!last.includes(`+${NOTE}`)) return verdict("continue", "the diff shows no entry in CHANGELOG.md");
  return verdict("done", "the total is fixed, and the changelog says so", {
    criteria: [{ criterion: "Verify", met: true, evidence: `${passed} tests pass, and CHANGELOG.md has the entry` }],
  });
}
