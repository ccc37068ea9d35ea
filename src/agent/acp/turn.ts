import { setImmediate as letOthersRun, setTimeout as sleep } from "node:timers/promises";
import { RequestError } from "@agentclientprotocol/sdk";
import { ModelError, type Session } from "../../model/model.ts";
import type { TurnResult } from "../agent.ts";
import type { ToolResult } from "../tools/tool.ts";
import { Connection } from "./connection.ts";
import { closeTurn, openTurn, REFUSED, storedReply, storedSession } from "./conversation.ts";
import { explainReport } from "./failures.ts";
import { launch } from "./launch.ts";
import type { Run } from "./run.ts";
import { Spend, tokensIn } from "./spend.ts";
import { outcomeOf } from "./stop-reasons.ts";
import { serveTools } from "./tool-server.ts";
import { Work } from "./work.ts";

/** How long an agent gets to answer a cancellation with its token usage, before its process is ended anyway. */
const CANCEL_MS = 3000;
const LOOK_UP_MS = 15_000;
const NOT_YET: ToolResult = { text: "Not run: the turn has not begun.", failed: true };

/** Runs one turn in its own process. Cancelling leaves commands running, so every turn ends by ending the process. */
export async function runTurn(run: Run): Promise<TurnResult> {
  const reply = storedReply(run);
  if (reply !== undefined) return { ending: "finished", reply };
  await run.emit({ type: "activity", text: `starting ${run.settings.name}` });
  const process = await launch(run);
  const connection = new Connection(run, process);
  const offered = run.tools.filter(({ isBasic }) => !isBasic);
  const serving =
    offered.length > 0
      ? serveTools(offered, async (...call) => connection.atWork()?.callTool(...call) ?? NOT_YET)
      : undefined;
  const end = async (): Promise<void> => {
    connection.close();
    (await serving?.catch(() => undefined))?.close();
    await process.end();
  };
  try {
    const stored = storedSession(run);
    const { id, isResumed } = await connection.open(stored?.id, await serving);
    const session =
      stored && isResumed ? { ...stored } : { agent: run.settings.name, id, folder: run.workspace.folder };
    return await converse(run, connection, session, await openTurn(run, { ...session }, isResumed), end);
  } catch (error) {
    run.signal.throwIfAborted();
    throw error instanceof RequestError ? explainReport(run, error, connection.work?.resetsAt) : error;
  } finally {
    await end();
  }
}

async function converse(
  run: Run,
  connection: Connection,
  session: Session,
  prompt: string,
  end: () => Promise<void>,
): Promise<TurnResult> {
  const spend = new Spend(run.profile, session);
  const work = new Work(run, spend);
  spend.noteText(prompt.length);
  await run.emit({ type: "activity", text: "thinking" });
  const lookingUp = setInterval(() => work.lookUp(), LOOK_UP_MS);
  const answered = connection.prompt(session.id, prompt, work).catch((error) => {
    // Claude keeps to the goal's cost limit by itself, and reports that as an error.
    if (!(error instanceof RequestError && /reached maximum/i.test(error.message))) throw error;
    work.end("yielded");
    return undefined;
  });
  let response: Awaited<typeof answered>;
  let hasFailed = true;
  try {
    response = await Promise.race([answered, work.interrupted.then(() => undefined)]);
    if (response === undefined) {
      connection.cancel(session.id);
      response = await Promise.race([answered.catch(() => undefined), sleep(CANCEL_MS, undefined, { ref: false })]);
    }
    // The last updates may still be on their way through the SDK.
    await letOthersRun();
    if (!work.ending) {
      work.isAnswered = true;
      await connection.settle(() => stopReasonOf(response) === "end_turn" && work.isIncomplete);
    }
    hasFailed = false;
  } finally {
    clearInterval(lookingUp);
    await end();
    await work.finish();
    if (!hasFailed || work.steps > 0) await run.emit({ type: "usage", usage: spend.rest(response, work.steps) });
  }
  run.signal.throwIfAborted();
  await Promise.race([work.interrupted, undefined]);
  const stopReason = stopReasonOf(response);
  const { ending, reply } = work;
  if (run.profile.failsAsText && stopReason === "end_turn" && tokensIn(response) === 0 && !ending)
    throw explainReport(run, new Error(reply || "its model gave no answer"));
  const outcome = ending ? { ending, reply } : outcomeOf(run.profile.title, stopReason, work);
  if (outcome instanceof ModelError) {
    await closeTurn(run, session, outcome.problem.kind === "filtered" ? REFUSED : reply);
    throw outcome;
  }
  await closeTurn(run, session, outcome.reply);
  return { ...outcome, quietTimes: work.quiet.all };
}

/** An agent that names no reason has ended as usual. */
function stopReasonOf(response: { stopReason?: unknown } | null | undefined): string {
  return typeof response?.stopReason === "string" ? response.stopReason : "end_turn";
}
