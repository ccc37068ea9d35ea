import { ModelError, type ToolCall } from "../../model/model.ts";
import { messageOf } from "../../util/errors.ts";
import type { TurnResult } from "../agent.ts";
import { activityOf, LoopWatch, parseArguments, recordOf } from "../call-log.ts";
import { EndOfTurn, type ToolResult } from "../tools/tool.ts";
import { completeWithinWindow, fitResult } from "./context-window.ts";
import type { Run } from "./run.ts";
import { addPrompt, failure, NEVER_STARTED, promptOf, replyOf, type Step, settleOpenCalls, stepsOf } from "./steps.ts";

const MAX_CALLS_PER_REPLY = 32;
const NO_ROOM_TO_ANSWER =
  "used up its output limit on thinking, and gave no answer. Raise GOALPOST_MAX_OUTPUT_TOKENS, or lower GOALPOST_REASONING_EFFORT.";

/** Everything is read from the history, so carrying on after a restart is the same code as starting. */
export async function runTurn(turn: Run): Promise<TurnResult> {
  const { history, signal } = turn;
  signal.throwIfAborted();
  await settleOpenCalls(history);

  const steps = stepsOf(turn);
  const maxSteps = turn.maxSteps - (promptOf(turn)?.summarisedSteps ?? 0);
  const loops = new LoopWatch();
  for (const { reply, results } of steps) {
    for (const [index, call] of reply.calls.entries()) {
      const record = recordOf(call, results[index] ?? failure(NEVER_STARTED), turn.tools);
      loops.note(record);
      await turn.emit({ type: "call", call: record });
    }
  }

  for (;;) {
    signal.throwIfAborted();
    const ending = await endingOf(turn, steps, maxSteps, loops);
    if (ending) return { ending, reply: replyOf(turn, steps) };
    if (!promptOf(turn)) await addPrompt(turn);
    steps.push(await takeStep(turn, loops));
  }
}

async function endingOf(
  turn: Run,
  steps: readonly Step[],
  maxSteps: number,
  loops: LoopWatch,
): Promise<TurnResult["ending"] | undefined> {
  const last = steps.at(-1);
  if (!last) return undefined;
  if (last.reply.calls.length === 0 || turn.wordsOnly) return "finished";
  if (last.results.some((result) => result.endsTurn)) return "ended_by_tool";
  if (loops.isLooping) return "looping";
  if (steps.length >= maxSteps) return "step_limit";
  return (await turn.mayContinue()) ? undefined : "yielded";
}

async function takeStep(turn: Run, loops: LoopWatch): Promise<Step> {
  const step: Step = { reply: await completeWithinWindow(turn), results: [] };
  const { truncated, text, calls } = step.reply;
  // The next turn would begin in the same way, and cost as much.
  if (truncated && !text && calls.length === 0 && stepsOf(turn).length === 0)
    throw new ModelError(`${turn.model.name} ${NO_ROOM_TO_ANSWER}`, { kind: "fatal" });
  await turn.history.append(step.reply);

  for (const call of step.reply.calls) {
    turn.signal.throwIfAborted();
    const reason = reasonNotToRun(turn, step, loops);
    const outcome = reason ? failure(reason) : await runCall(turn, call);
    const result = { ...outcome, text: await fitResult(turn, outcome.text) };
    const record = recordOf(call, result, turn.tools);
    await turn.history.append({ ...result, role: "tool", callId: call.id, text: result.text + loops.note(record) });
    step.results.push(result);
    await turn.emit({ type: "call", call: record });
  }
  return step;
}

function reasonNotToRun({ wordsOnly }: Run, { reply, results }: Step, loops: LoopWatch): string | undefined {
  if (wordsOnly) return "Not run: this turn allows no tools.";
  if (reply.truncated) return "Not run: your reply was cut off at the output limit. Send it again in smaller calls.";
  if (loops.isLooping || results.some((result) => result.endsTurn)) return NEVER_STARTED;
  if (results.length >= MAX_CALLS_PER_REPLY) return `Not run: a reply may make ${MAX_CALLS_PER_REPLY} calls at most.`;
  return undefined;
}

async function runCall(turn: Run, call: ToolCall): Promise<ToolResult> {
  const tool = turn.tools.find(({ name }) => name === call.name);
  if (!tool) return failure(`Not run: there is no tool called ${call.name}. Use one from your tool list.`);
  const input = parseArguments(call);
  if (input === undefined) return failure("Not run: the arguments are not valid JSON. Send the call again.");
  await turn.emit(activityOf(call, tool));
  try {
    return await tool.run(input, turn);
  } catch (error) {
    turn.signal.throwIfAborted();
    return { ...failure(messageOf(error)), ...(error instanceof EndOfTurn && { endsTurn: true }) };
  }
}
