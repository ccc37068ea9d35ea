import { messageOf } from "../util/errors.ts";
import { LoopWatch, parseArguments, recordOf, summaryOf } from "./call-log.ts";
import { completeWithinWindow, fitResult } from "./context-window.ts";
import type { AssistantMessage, Message, ToolCall } from "./model/model.ts";
import type { History, ToolContext, ToolResult, Turn, TurnResult } from "./types.ts";

const MAX_STEPS = 60;
const MAX_CALLS_PER_REPLY = 32;

const INTERRUPTED = "Interrupted by a stop or a restart. Its outcome is unknown: check before you repeat it.";
const NEVER_STARTED = "Not run: the turn ended before this call started.";

/** One model reply, and the results that its calls have so far. */
interface Step {
  reply: AssistantMessage;
  results: ToolResult[];
}

/** Everything is read from the history, so carrying on after a restart is the same code as starting. */
export async function runTurn<Context extends ToolContext>(turn: Turn<Context>): Promise<TurnResult> {
  const { history, context } = turn;
  context.signal.throwIfAborted();
  await settleOpenCalls(history);

  const steps = stepsOf(history.messages, turn.id);
  const loops = new LoopWatch();
  for (const { reply, results } of steps) {
    reply.calls.forEach((call, index) => {
      const record = recordOf(call, results[index] ?? failure(NEVER_STARTED), turn.mask);
      loops.note(record);
      turn.onCall(record);
    });
  }

  for (;;) {
    context.signal.throwIfAborted();
    const ending = await endingOf(turn, steps, loops);
    const said = steps.findLast(({ reply }) => reply.text.trim() !== "");
    if (ending) return { ending, reply: said?.reply.text ?? "" };
    if (history.messages.findLast((message) => message.role === "user")?.turn !== turn.id) {
      await history.append({ role: "user", text: turn.prompt, turn: turn.id });
    }
    steps.push(await takeStep(turn, loops));
  }
}

/** Providers refuse a call without a result, and running it again could repeat its effect. */
async function settleOpenCalls(history: History): Promise<void> {
  const index = history.messages.findLastIndex((message) => message.role !== "tool");
  const [reply, ...results] = history.messages.slice(index);
  if (reply?.role !== "assistant") return;
  let mayHaveStarted = !results.some((result) => result.role === "tool" && result.endsTurn);
  for (const call of reply.calls.slice(results.length)) {
    await history.append({ role: "tool", callId: call.id, ...failure(mayHaveStarted ? INTERRUPTED : NEVER_STARTED) });
    mayHaveStarted = false;
  }
}

function stepsOf(messages: readonly Message[], turnId: string): Step[] {
  const steps: Step[] = [];
  let isOwn = false;
  for (const message of messages) {
    if (message.role === "user") isOwn = message.turn === turnId;
    else if (isOwn && message.role === "assistant") steps.push({ reply: message, results: [] });
    else if (isOwn && message.role === "tool") steps.at(-1)?.results.push(message);
  }
  return steps;
}

async function endingOf<Context extends ToolContext>(
  turn: Turn<Context>,
  steps: readonly Step[],
  loops: LoopWatch,
): Promise<TurnResult["ending"] | undefined> {
  const last = steps.at(-1);
  if (!last) return undefined;
  if (last.reply.calls.length === 0 || turn.wordsOnly) return "finished";
  if (last.results.some((result) => result.endsTurn)) return "ended_by_tool";
  if (loops.isLooping) return "looping";
  if (steps.length >= MAX_STEPS) return "step_limit";
  return (await turn.mayContinue()) ? undefined : "yielded";
}

async function takeStep<Context extends ToolContext>(turn: Turn<Context>, loops: LoopWatch): Promise<Step> {
  const step: Step = { reply: await completeWithinWindow(turn), results: [] };
  await turn.history.append(step.reply);

  for (const call of step.reply.calls) {
    turn.context.signal.throwIfAborted();
    const reason = reasonNotToRun(step, turn.wordsOnly, loops);
    const outcome = reason ? failure(reason) : await runCall(turn, call);
    const result = { ...outcome, text: await fitResult(turn, turn.mask(outcome.text)) };
    const record = recordOf(call, result, turn.mask);
    await turn.history.append({ ...result, role: "tool", callId: call.id, text: result.text + loops.note(record) });
    step.results.push(result);
    turn.onCall(record);
  }
  return step;
}

function reasonNotToRun({ reply, results }: Step, wordsOnly: boolean, loops: LoopWatch): string | undefined {
  if (wordsOnly) return "Not run: this turn allows no tools.";
  if (reply.truncated) return "Not run: your reply was cut off at the output limit. Send it again in smaller calls.";
  if (loops.isLooping || results.some((result) => result.endsTurn)) return NEVER_STARTED;
  if (results.length >= MAX_CALLS_PER_REPLY) return `Not run: a reply may make ${MAX_CALLS_PER_REPLY} calls at most.`;
  return undefined;
}

async function runCall<Context extends ToolContext>(turn: Turn<Context>, call: ToolCall): Promise<ToolResult> {
  const tool = turn.tools.find(({ name }) => name === call.name);
  if (!tool) return failure(`Not run: there is no tool called ${call.name}. Use one from your tool list.`);
  const input = parseArguments(call);
  if (input === undefined) return failure("Not run: the arguments are not valid JSON. Send the call again.");
  turn.onActivity(`${call.name}: ${summaryOf(call, turn.mask)}`);
  try {
    return await tool.run(input, turn.context);
  } catch (error) {
    turn.context.signal.throwIfAborted();
    return failure(messageOf(error));
  }
}

function failure(text: string): ToolResult {
  return { text, failed: true };
}
