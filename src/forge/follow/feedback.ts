import type { Quote } from "../../goal/goal.ts";
import { quoteOf } from "../quote.ts";
import type { Conflict } from "../state.ts";
import { namesOf } from "../wording.ts";
import type { Asked } from "./state.ts";

/** Something about a pull request that the agent should deal with. `keys` are stored once it has. */
export interface Feedback {
  kind: "conflict" | "check" | "thread";
  keys: string[];
  quote: Quote;
  /** For a thread. */
  asked?: Asked;
}

export function feedbackOnConflict(
  base: string,
  { into, conflicts }: { into: string; conflicts: Conflict[] },
): Feedback {
  const quote = quoteOf(`it conflicts with ${base} in ${namesOf(conflicts)}`, [], 0);
  return { kind: "conflict", keys: [`conflict ${into.slice(0, 12)}`], quote };
}
