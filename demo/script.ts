import { call, type Reply, type Seen, verdict } from "../test/support/fake-model.ts";
import { GATE } from "./project.ts";

const NOTE = "- Count quantities, and round discounts to whole cents.";

const edit = (path: string, before: string, after: string): Reply =>
  call("edit_file", { path, old_text: before, new_text: after });
const claim = call("update_goal", { action: "complete" });

/** An agent that claims success twice before it has earned it. */
export const AGENT: Reply[] = [
  call("shell", { command: GATE }),
  call("read_file", { path: "basket.js" }),
  edit("basket.js", "sum + item.cents", "sum + item.cents * item.quantity"),
  claim,
  { text: "The total ignored quantities. I fixed that, and **all the tests pass now.**" },

  edit("basket.js", "(cents * (100 - percentOff)) / 100", "Math.round((cents * (100 - percentOff)) / 100)"),
  call("shell", { command: GATE }),
  claim,
  { text: "I had not run them again: 10% off 999 cents gave 899.1. It rounds now, and **I updated the changelog.**" },

  edit("CHANGELOG.md", "- Add discounts.", `${NOTE}\n- Add discounts.`),
  call("shell", { command: "cat CHANGELOG.md" }),
  claim,
  { text: "I had never touched `CHANGELOG.md`. The entry is there now." },
];

/** Answers from what Goalpost recorded, so it can quote nothing that did not happen. */
export function judge({ last }: Seen): Reply {
  const record = last.slice(last.indexOf("<record>"), last.indexOf("</record>"));
  const [calls = "", gates = ""] = record.split("\nGates");
  const passed = /pass (\d+)\\n. fail 0/.exec(gates)?.[1];
  if (!passed) return verdict("continue", "the record shows no passing test run");
  if (!calls.split("\n").some((line) => line.includes("cat CHANGELOG.md") && line.includes(NOTE))) {
    return verdict("continue", "the tests pass, but nothing in the record shows an entry in CHANGELOG.md");
  }
  return verdict("done", "the total is fixed, and the changelog says so", {
    criteria: [
      { criterion: "The tests pass", met: true, evidence: `${passed} passed, 0 failed` },
      { criterion: "CHANGELOG.md mentions the fix", met: true, evidence: `"${NOTE.slice(2)}"` },
    ],
  });
}
