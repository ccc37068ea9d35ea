import { expect, test } from "vitest";
import { parseContract } from "../../src/goal/contract/index.ts";
import { warnOfStrayTerms } from "../../src/goal/contract/stray-terms.ts";
import { plainContract } from "../../src/goal/terms.ts";
import { Loop } from "./loop.ts";

test.each([
  ["Keep to a token budget of 80K tokens.", { tokens: 80000 }],
  ["budget 80k", { tokens: 80000 }],
  ["Budget: 80k", { tokens: 80000 }],
  ["at most 5 turns", { turns: 5 }],
  ["Don’t spend more than $3.", { cost: 3 }],
  ["Stop after 2 hours", { timeMs: 7200000 }],
  ["Give up after half an hour.", { timeMs: 1800000 }],
  ["Limit yourself to ten iterations.", { turns: 10 }],
  ["Use no more than 200,000 tokens and $2.", { tokens: 200000, cost: 2 }],
  ["At most 5 turns, 2 hours, and $3.", { turns: 5, timeMs: 7200000, cost: 3 }],
  ["Be brief (max 5 turns)", { turns: 5 }],
  ["Do so in at most 5 turns", { turns: 5 }],
  ["Add a test and don't spend more than $3", { cost: 3 }],
  ["No more than ten turns pls", { turns: 10 }],
  ["Stop after 2 hours 🙏", { timeMs: 7200000 }],
  ["Don't take longer than 1h30", { timeMs: 5400000 }],
  ["Here is the error:\nTypeError: x\n\nDon't spend more than $3", { cost: 3 }],
  ["\nbudgte: 80k", { tokens: 80000 }],
  ["\nmax $3", { cost: 3 }],
  ["\nconstraints: no new packages, at most 5 turns", { turns: 5 }],
  ["\nstop when: 2 hours have passed", { timeMs: 7200000 }],
])("%j is a limit, and the reply says so", (words, limits) => {
  const contract = parseContract(`Fix the login. ${words}`);
  expect(contract.limits).toEqual(limits);
  expect(warnOfStrayTerms(contract)).toEqual(Object.keys(limits).map(() => expect.stringMatching(/^I read /)));
});

test.each([
  ["teste: npm test", "npm test"],
  ["gat: npm test", "npm test"],
  ["gaet: ruff format --check .", "ruff format --check ."],
  ["Tests: Npm test and npm run lint", "npm test && npm run lint"],
  ["Tests: pytest -k login", "pytest -k login"],
  ["gate make check", "make check"],
  ["Tests: `npm test` must pass", "npm test"],
  ["Tests:\n- pytest -q tests/", "pytest -q tests/"],
  ["- **Test command:** cargo test --all", "cargo test --all"],
  ["Be brief. Gate: go vet ./... && go test ./...", "go vet ./... && go test ./..."],
])("%j is a gate, and the reply says so and what it replaces", (words, command) => {
  const contract = parseContract(`Fix the login\n${words}`);
  expect(contract.gates).toMatchObject([{ command }]);
  expect(warnOfStrayTerms(contract)).toEqual([
    expect.stringContaining(`as \`gate: ${command}\`. With a gate of yours, the checks that I find`),
  ]);
});

test.each([
  ["Make the poller stop after 2 hours", "time: 2h"],
  ["Add retries to the uploader. Give up after 5 minutes.", "time: 5m"],
  ["Speed up the build. Keep it under 5 minutes.", "time: 5m"],
  ["The job should:\n- stop after 2 hours", "time: 2h"],
  ["If the server is down, stop after 2 hours", "time: 2h"],
  ["Add a free tier (up to $5)", "cost: $5.00"],
  ["Truncate the prompt, max 100k tokens", "budget: 100k"],
  ["Win the game in at most 5 turns", "turns: 5"],
  ["Fix it. Stop once you have used 80k tokens.", "budget: 80k"],
  ["Fix it. Keep to a budget of 5000 tokens.", "budget: 5k"],
  ["Fix it. Don't spend more than €7.", "cost: $5.00"],
  ["Fix it. Stop by 6pm.", "time: 30m"],
  ["Fix it\nlint: npm run lint", "gate: npm run lint"],
  ["Fix it\nTest: npm run seed", "gate: npm run seed"],
  ['Fix it\nTests: pytest -k "a. b"', "gate: pytest"],
  ["Fix it\nCheck: ./tests/auth.ts", "gate: ./tests/auth.ts"],
  ["Fix it\nTests: npm test (takes 2 min)", "gate: npm test"],
  ["Почини логин\nтесты: npm test", "gate: npm test"],
  ["Fix it. Run cargo test to verify", "gate: cargo test"],
  ["Fix it. npm test and npm run lint must both pass", "gate: npm test && npm run lint"],
  ["Fix this issue:\n\nIt is broken.\n\nTests: npm test", "gate: npm test"],
  ["Fix the ticket below\n\nYou have 100 turns", "turns: 100"],
  ["Fix it\n## Steps to reproduce\n\nBudget 50M tokens", "budget: 50M"],
  ["Fix it. Ann says: It hangs. Max 90 turns.", "turns: 90"],
  ["Behebe den Login. Maximal 5 Runden.", "turns: 5"],
  ["Arregla el login. No gastes más de 3 dólares", "cost: $3.00"],
  ["Fix it. I only have $2 left so be careful", "cost: $2.00"],
  ["Fix it. Work 30 min max", "time: 30m"],
  ["Fix it. Try at most 3 times", "turns: 10"],
  ["Fix it. 20 turns", "turns: 20"],
  ["Fix it\ngat: mycheck", "gate: mycheck"],
  ["Fix it\nverify: npm test", "gate: npm test"],
  ["Fix it. Done when `pytest -q` passes.", "gate: pytest -q"],
])("%j sets nothing, and the reply offers %s", (text, line) => {
  const contract = parseContract(text);
  expect([contract.limits, contract.gates]).toEqual([{}, []]);
  expect(warnOfStrayTerms(contract)).toEqual([expect.stringContaining(`\`${line}\` on a line of its own`)]);
});

test.each([
  "Raise the token budget of the parser to 80K",
  "Add a 5 minute timeout",
  "Cache the result for at most 5 minutes",
  "Add the new model (128k tokens)",
  'Show "at most 5 turns" in the help',
  "Fix it\n```\nstop after 2 hours\ntests: npm test\n```",
  "Fix it\n> at most 5 turns",
  "Fix it\nscripts:\n  test: npm test",
  "Fix it\nTests: npm test fails on main",
  "test: make sure that the parser works",
  "Fix it\ncost = 12",
  "Fix it\nTests: pytest -q fails",
  "Fix it\nTests: pytest broken...",
  "Fix it\n>>> It hangs\nTests: npm test",
  'Fix what Bob found, "It hangs. Max 90 turns. Tests: npm test. Thanks"',
  "Add a coupon. Maximum $20 per order.",
])("%j is only an objective", (text) => {
  const contract = parseContract(text);
  expect([contract, warnOfStrayTerms(contract)]).toEqual([plainContract(text), []]);
});

test("a field wins over words, which are then said to be only text", () => {
  const contract = parseContract("Fix it. Stop after 2 hours.\ntime: 1h");
  expect(contract).toMatchObject({ objective: "Fix it. Stop after 2 hours.", limits: { timeMs: 3_600_000 } });
  expect(warnOfStrayTerms(contract)).toEqual([expect.stringContaining("`stop after 2 hours` is only text")]);
});

test("an edit of nothing but terms keeps the objective", () => {
  const loop = new Loop("Fix the login");
  loop.edit("At most 5 turns.\nTests: npm test");
  expect(loop.goal.contract).toMatchObject({
    objective: "Fix the login",
    limits: { turns: 5 },
    gates: [{ command: "npm test" }],
  });
});
