import { type AssistantMessage, ModelError } from "../../model/model.ts";
import { estimateTokens } from "../../model/tokens.ts";
import type { History } from "../agent.ts";
import { askModel } from "./ask.ts";
import { compact, isWorthCompacting } from "./compaction.ts";
import type { Run } from "./run.ts";
import { cutToTokens, tokensOf } from "./sizes.ts";

const COMPACT_AT_SHARE = 0.75;
const RESULT_SHARE = 0.15;
const MAX_OVERFLOWS = 5;
/** When the provider states no window, assume this fraction of the request that was too large. */
const OVERFLOW_SHARE = 0.75;
const SMALLEST_GUESSED_WINDOW = 4000;
const MAX_CALIBRATION = 3;

/** Each conversation's ratio of reported to estimated tokens. Never under 1: some servers drop input silently. */
const calibrations = new WeakMap<History, number>();

/** Asks for the next reply. Compacts first if the window is nearly full, and again if the provider reports overflow. */
export async function completeWithinWindow(turn: Run): Promise<AssistantMessage> {
  const { history, window, tools, instructions, answerSchema, attempts, signal } = turn;
  const mayCompact = !turn.isPromptWhole || history.messages.length > 1;
  const fixed = estimateTokens(instructions + JSON.stringify(tools));
  const calibration = calibrations.get(history) ?? 1;
  let capacity = window.size / calibration;

  for (let overflows = 0; ; overflows++) {
    const room = Math.max(capacity * COMPACT_AT_SHARE - fixed, capacity * RESULT_SHARE);
    if (overflows > 0 || isWorthCompacting(history.messages, room)) await compact(turn, room, overflows > 0);
    const estimate = fixed + tokensOf(history.messages);
    await turn.emit({ type: "activity", text: "thinking" });
    signal.throwIfAborted();
    try {
      return await askModel(turn, {
        system: instructions,
        tools,
        forbidCalls: turn.wordsOnly,
        answerSchema,
        attempts,
        signal,
        onText: (text) => void turn.emit({ type: "text", text }),
        onNotice: (text) => turn.emit({ type: "notice", text }),
        onUsage: async (usage) => {
          const measured = Math.min(Math.max(usage.input / estimate, 1), MAX_CALIBRATION);
          if (!usage.estimated) calibrations.set(history, measured);
          await turn.emit({ type: "usage", usage });
        },
      });
    } catch (error) {
      if (!(error instanceof ModelError) || error.problem.kind !== "overflow") throw error;
      if (!mayCompact || overflows === MAX_OVERFLOWS) throw error;
      const guess = Math.max(Math.floor(estimate * calibration * OVERFLOW_SHARE), SMALLEST_GUESSED_WINDOW);
      window.size = Math.min(window.size, error.problem.window ?? guess);
      // The request was too large whatever the estimate says, so the next request must be smaller.
      capacity = Math.min(window.size / calibration, Math.max(estimate, SMALLEST_GUESSED_WINDOW));
    }
  }
}

/** Shortens a tool's output so that several results fit in the window. */
export async function fitResult(turn: Run, text: string): Promise<string> {
  // The tool has run, so its result must be stored even if the whole output cannot be saved.
  const capped = await turn.workspace.capOutput(text).catch(() => text);
  return cutToTokens(capped, (turn.window.size / (calibrations.get(turn.history) ?? 1)) * RESULT_SHARE);
}
