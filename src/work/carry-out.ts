import { check } from "./check.ts";
import { type Job, Overtaken } from "./job.ts";
import type { Order, Result } from "./order.ts";
import { prepareGoalTurn, prepareUserTurn } from "./prepare.ts";
import { takeTurn } from "./turn.ts";

export async function carryOut(order: Order, job: Job): Promise<Result> {
  switch (order.kind) {
    case "prepare":
      return prepareGoalTurn(job, order.goal).catch(unlessOvertaken);
    case "read_message":
      return prepareUserTurn(job, order.message);
    case "retry_turn":
      return { kind: "nothing" };
    case "turn":
      return takeTurn(job, order.turn);
    case "check":
      return check(job, order.goal).catch(unlessOvertaken);
    case "judge":
      return (await import("./judge.ts")).judge(job, order.goal).catch(unlessOvertaken);
  }
}

function unlessOvertaken(error: unknown): Result {
  if (error instanceof Overtaken) return { kind: "nothing" };
  throw error;
}
