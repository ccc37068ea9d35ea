import type { Incoming } from "../adapters/adapter.ts";
import type { CallRecord, TurnResult } from "../agent/agent.ts";
import type { Outage, Report } from "../goal/events.ts";
import type { Claim, Goal } from "../goal/goal.ts";
import type { OpenTurn } from "../goal/open-turn.ts";
import type { Trace } from "../goal/trace.ts";

export const MAX_STEPS = 60;

/** The next thing to do in a chat. */
export type Order =
  /** Gather what the goal's next turn, or the turn for a user's message, must be told. */
  | { kind: "prepare"; goal: Goal }
  | { kind: "read_message"; message: Incoming }
  /** `retry_turn` is for a stored turn that was interrupted. */
  | { kind: "turn" | "retry_turn"; turn: OpenTurn }
  | { kind: "check" | "judge"; goal: Goal };

export type Result =
  /** `context` opens the prompt. `folderRefusal` says why a blocked goal cannot take up its folder again. */
  | { kind: "prepared"; context: string[]; text?: string; folderRefusal?: string; report?: Report }
  | FinishedTurn
  | { kind: "reported"; report: Report; findings?: Partial<Trace> }
  | { kind: "nothing" }
  /** The job threw, and a retry would not help. */
  | { kind: "failed"; reason: string };

export interface FinishedTurn extends Pick<Trace, "reply" | "before" | "after"> {
  kind: "turn";
  /** With `provider_failed`, the reply is the provider's error. */
  ending: TurnResult["ending"] | "provider_failed" | "stopped";
  calls: CallRecord[];
  /** From GOAL.json. A claim made through a tool is already in the record. */
  claim?: Claim;
  needsSignIn?: boolean;
  /** Present if the provider's failure may pass by itself. */
  outage?: Outage;
}
