import type { Command } from "./command.ts";

export const excuse: Command = {
  name: "excuse",
  description: "Count only new test failures in this goal",
  usage: [["/excuse", "let the tests that failed at the start go on failing"]],
  run: () => ({ type: "excuse_old_failures" }),
};
