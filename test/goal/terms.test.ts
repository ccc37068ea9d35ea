import { describe, expect, test } from "vitest";
import { changeDefaults, parseDefaults, withDefaults } from "../../src/goal/contract/defaults.ts";
import { parseContract } from "../../src/goal/contract/index.ts";
import { skippedCriteria } from "../../src/goal/criteria.ts";
import { parseGate } from "../../src/goal/gate-syntax.ts";
import { Loop } from "./loop.ts";

describe("a verdict's criteria", () => {
  const { goal } = new Loop("Export\nverify: the CSV opens in a spreadsheet\nstop when: the API is down")
    .send({ type: "add_subgoal", text: "Dates are in ISO form" })
    .send({ type: "add_subgoal", text: "Prices are in cents" });

  test.each([
    [[], "Verify, Subgoal 1, Subgoal 2"],
    [["Verify", "**Subgoal 1**: dates", "subgoal 2"], ""],
    [["The CSV opens in a spreadsheet", "dates are in ISO form", "All prices are given in cents"], ""],
    [["Verify", "Subgoal 1", "Subgoal 1"], "Subgoal 2"],
    [["Verify", "Subgoal 12", "Subgoal 2"], "Subgoal 1"],
    [["It works", "All good", "Nothing is left"], "Verify, Subgoal 1, Subgoal 2"],
  ])("%j leave out: %s", (answers, skipped) => {
    const criteria = answers.map((criterion) => ({ criterion, met: true, evidence: "" }));
    expect(skippedCriteria(goal, { verdict: "done", reason: "", criteria }).join(", ")).toBe(skipped);
  });
});

describe("a project's defaults", () => {
  test.each([
    "setup: npm ci\ngate: npm test\nprotect: test/**",
    "Setup: npm ci\r\nGate: npm test\r\nProtect: test/**\r\n",
    "- **Set-up:** `npm ci`\n- **Gate:** `npm test`\n- **Protect:** `test/**`",
    "protect: test/** | gate: npm test | setup: npm ci",
  ])("%j", (text) =>
    expect(parseDefaults(text)).toEqual({
      setup: parseGate("npm ci"),
      gates: [parseGate("npm test")],
      protect: ["test/**"],
    }),
  );

  test("several set-up lines run in order, and a command keeps its own words", () => {
    expect(parseDefaults("setup: npm ci\nsetup: npm run build").setup?.command).toBe("npm ci && npm run build");
    expect(parseDefaults("gate: npm run setup:db").gates[0].command).toBe("npm run setup:db");
    expect(parseDefaults("setup: npm ci; npm run setup:db").setup?.command).toBe("npm ci; npm run setup:db");
  });

  test.each([
    ["npm test", "takes only setup:, gate:, protect:, ship: and note:"],
    ["gate: npm test\nturns: 3", "takes only"],
    ["outcome: it works", "takes only"],
    ["setup:", "needs a command"],
    ["ship:", "ship: takes auto or manual."],
    ["gate: make\nShip: yes please", '"yes please" is neither'],
    ["gate: make | ship: automatic", '"automatic" is neither'],
    ["ship: auto\nship: off", "both auto and manual"],
    ["ship auto", "takes only"],
  ])("%j is refused", (text, reason) => expect(() => parseDefaults(text)).toThrow(reason));

  test.each([
    "Ship: Auto\nGate: make\nProtect: test",
    "- **Gate:** `make`\n- **Ship:** `auto`\n- **Protect:** test",
    "1. gate: make\r\n2. protect: test\r\n3. `ship: auto`",
    "• gate: make\n• protect: test\n• ship : AUTO.",
    "ship：ａｕｔｏ；gate：make；protect：test",
    "ship:auto | gate: make | protect: test",
    "ship: auto gate: make; protect: test",
    "gate: make; **ship:** auto; protect: test",
    "gate: make, ship: auto, protect: test",
    "protect: test\ngate: make ship: auto",
  ])("%j ships by itself", (text) =>
    expect(parseDefaults(text)).toEqual({ gates: [parseGate("make")], protect: ["test"], shipping: "auto" }),
  );

  test.each(["npm run ship:auto", 'grep "a; ship: auto" notes', "echo ship: done"])("%s stays a command", (command) =>
    expect(parseDefaults(`gate: ${command}`)).toEqual({ gates: [parseGate(command)], protect: [] }),
  );

  test.each(["manual", "Off", "no"])("ship: auto outlasts other lines, until ship: %s", (word) => {
    const [alone, off] = [changeDefaults(undefined, parseDefaults("ship: auto")), parseDefaults(`ship: ${word}`)];
    const withGate = changeDefaults(alone, parseDefaults("gate: make"));
    expect(withDefaults(parseContract("Fix it"), withGate)).toMatchObject({ ship: "auto", gates: [{}] });
    expect(changeDefaults(withGate, off)).toEqual({ gates: [parseGate("make")], protect: [] });
    expect(changeDefaults(alone, off)).toBeUndefined();
  });

  test("come before the goal's own terms, and a gate named twice runs once", () => {
    const contract = parseContract("Fix it\ngate: npm run lint\ngate: --retries 5 npm test\nprotect: docs");
    const merged = withDefaults(contract, parseDefaults("gate: npm test\nprotect: test"));
    expect(merged.gates).toEqual(contract.gates.toReversed());
    expect(merged.protect).toEqual(["test", "docs"]);
  });
});

describe("a proposal", () => {
  const propose = (loop: Loop, terms: object, isAsked = true, id = "one") =>
    loop.send({ type: "propose", proposal: { id, ...terms }, isAsked });
  const answer = (loop: Loop, isAccepted: boolean, id = "one") =>
    loop.send({ type: "answer_proposal", id, isAccepted });

  test("shows old and new, and changes nothing until it is accepted", () => {
    const loop = propose(new Loop("Do A, B and C"), { objective: "Do A" });
    expect(loop.said).toContain("Objective now: Do A, B and C\nProposed: Do A\n");
    expect(loop.goal.contract.objective).toBe("Do A, B and C");
    expect(answer(loop, false).goal.contract.objective).toBe("Do A, B and C");
    expect(() => answer(loop, true)).toThrow("over");
    expect(answer(propose(loop, { objective: "Do A" }), true).goal.contract.objective).toBe("Do A");
  });

  test("adds a gate, a protected path and a subgoal at once, and keeps the old ones", () => {
    const loop = new Loop("Fix it\ngate: make lint\nprotect: docs");
    answer(propose(loop, { gate: parseGate("make test"), protect: ["test"], subgoal: "No new warnings" }), true);
    expect(loop.goal).toMatchObject({
      contract: { objective: "Fix it", gates: [{ command: "make lint" }, { command: "make test" }] },
      subgoals: ["No new warnings"],
    });
    expect(loop.goal.contract.protect).toEqual(["docs", "test"]);
  });

  test("cannot be accepted once another, or the user's own edit, has replaced it", () => {
    const loop = propose(propose(new Loop(), { objective: "Do A" }), { objective: "Do nothing" }, true, "two");
    expect(() => answer(loop, true)).toThrow("over");
    expect(() => answer(loop.edit("Do B"), true, "two")).toThrow("over");
  });

  test("that nobody asked for comes one at a time, and twice at most", () => {
    const loop = propose(new Loop(), { subgoal: "A" }, false);
    expect(() => propose(loop, { subgoal: "B" }, false)).toThrow("enough");
    answer(propose(answer(loop, false), { subgoal: "B" }, false), false);
    expect(() => propose(loop, { subgoal: "C" }, false)).toThrow("enough");
  });
});

test("what the user says is kept in order, within a bound", () => {
  const loop = new Loop().times(200, (each, index) =>
    each.send({ type: "user_turn_started", text: `rule ${index}: ${"x".repeat(2000)}` }).end({ kind: "user" }),
  );
  expect(loop.goal.steering?.at(-1)).toMatch(/^rule 199: /);
  expect(loop.goal.steering?.join("").length).toBeLessThan(20_000);
});

test("only a complete goal can be revised, and it keeps its gates", () => {
  const revise = { type: "revise", text: "Handle an empty list", attachments: [] } as const;
  const loop = new Loop("Fix it\ngate: npm test");
  expect(() => loop.send(revise)).toThrow();
  expect(loop.round("done").send(revise).goal).toMatchObject({
    status: "active",
    subgoals: ["Handle an empty list"],
    contract: { gates: [{ command: "npm test" }] },
  });
  expect(loop.turn().check({ exitCode: 1 }).state).toBe("turn");
});
