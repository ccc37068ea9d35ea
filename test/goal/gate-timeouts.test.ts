import { expect, test } from "vitest";
import { isGateAction } from "../../src/commands/goal/gate.ts";
import { Loop } from "./loop.ts";

const expire = (loop: Loop, output = "") => loop.turn().check({ exitCode: null, timedOut: true, output });
const raise = (loop: Loop, minutes: number) => loop.send({ type: "raise_timeouts", timeoutMs: minutes * 60_000 });

test("the first timeout names the limit and offers a longer one, and so does the pause", () => {
  const loop = expire(new Loop("Fix it\ngate: npm test"), "12 passed");
  expect([loop.state, loop.said]).toEqual(["turn", expect.stringMatching(/limit of 5m.*\n.*\/goal gate timeout 20m/)]);
  expect(expire(loop, "14 passed").said).not.toContain("/goal gate timeout");
  expect(expire(loop, "13 passed").said).toMatch(/paused.*limit of 5m.*\/goal gate timeout 20m/);

  expect(raise(loop, 20).said).toContain("▶ Goal resumed");
  expect([loop.state, loop.goal.contract.gates[0].timeoutMs]).toEqual(["check", 1_200_000]);
});

test("no limit is lowered or offered beyond the longest, and the user's own pause stays", () => {
  const loop = new Loop("Fix it\ngate: --timeout 2h npm test\ngate: npm run lint");
  expect(expire(loop).said).not.toContain("/goal gate timeout");
  raise(loop.send({ type: "pause" }), 20);
  expect([loop.state, ...loop.goal.contract.gates.map(({ timeoutMs }) => timeoutMs / 60_000)]).toEqual([
    "paused",
    120,
    20,
  ]);
  expect(() => raise(loop, 10)).toThrow("No gate has a limit under 10m");
});

test("an objective about a gate's timeout is no command", () => {
  expect(["timeout 20m", "Timeout 1h 20m", "timeout handling is broken"].map(isGateAction)).toEqual([
    true,
    true,
    false,
  ]);
});
