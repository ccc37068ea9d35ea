import pTimeout from "p-timeout";
import type { Agent } from "../agent/agent.ts";
import { isRequestOpen } from "../chat/approvals.ts";
import { hasWaitingMessage } from "../chat/record.ts";
import { isStop } from "../commands/handler.ts";
import { applyAgentRequest, noteClaim } from "../loop/in-turn.ts";
import { answeredBy, directionOf, mayContinue } from "../loop/plan.ts";
import { rightOfWay } from "../util/right-of-way.ts";
import type { Job } from "../work/job.ts";
import type { Approver } from "./approver.ts";
import type { ChatParts, Shared } from "./parts.ts";
import type { RunJob } from "./runner.ts";
import { PRIORITY } from "./slot.ts";
import { castOf, dropStaleChoices } from "./worker.ts";

const TYPING_DELAY_MS = 200;
const TYPING_REPEAT_MS = 4500;

/** Resolves once a condition on the chat's record is met. */
type Until = (isMet: () => boolean) => Promise<void>;

/** Returns the function that carries out one chat's orders. */
export function jobsOf(
  parts: ChatParts & { until: Until },
  approver: Approver,
  results: Job["results"],
  shared: Shared,
): RunJob {
  const { chat, port, project, adapter, slot, activity } = parts;
  const { settings, extraTools, secrets, counters } = shared;
  /** What the chat has learnt of each model's context window. */
  const windows = new Map<Agent, Job["window"]>();
  return async (order, signal) => {
    const { carryOut } = await import("../work/carry-out.ts");
    await rightOfWay.giveWay(chat.id);
    await dropStaleChoices(chat, shared);
    const { worker, judge, casting } = castOf(chat.record, shared);
    const window = windows.get(worker) ?? { size: settings.contextWindow };
    windows.set(worker, window);
    const isUsers = order.kind === "turn" && order.turn.kind === "user";
    let direction = directionOf(chat.record.goal);
    const job: Job = {
      ...project,
      ...{ settings, judge, casting, extraTools },
      mask: secrets.maskOwn,
      results,
      worker,
      window,
      signal,
      chat: port,
      isSandboxed: shared.workspaces.confinement.confined,
      // A script should not wait for hours on a server that has never answered: its address is probably wrong.
      waitsForProvider: () => shared.mode !== "unattended" || counters.modelCalls > 0,
      isOvertaken: () =>
        hasWaitingMessage(chat.record) || ("goal" in order && chat.record.goal?.revision !== order.goal.revision),
      untilWhole() {
        // A /stop ends the hold too, and must come before the first tool.
        const isHeld = (): boolean =>
          chat.record.inbox.some((entry) => entry.id === answeredBy(order) || isStop(entry));
        if (!isUsers || !isHeld()) return undefined;
        signal.throwIfAborted();
        return pTimeout(
          parts.until(() => signal.aborted || !isHeld()),
          { milliseconds: Infinity, signal },
        );
      },
      history: () => chat.history(),
      show: (text) => activity.show(text),
      setInCommand: (isInCommand) => slot.setInCommand(isInCommand),
      async idle(wait) {
        slot.release();
        await wait;
        await slot.take(isUsers ? PRIORITY.user : PRIORITY.underway, signal);
      },
      approve: (action, risk) => approver.require(action, risk, signal),
      claim: (claim) => chat.update((edit) => noteClaim(edit, claim)),
      async request(request) {
        await chat.update((edit) => applyAgentRequest(edit, request));
        // The agent knows the terms of a goal that it has started itself.
        if (request.type === "set") direction = directionOf(chat.record.goal);
      },
      async mayContinue() {
        await rightOfWay.giveWay(chat.id);
        if (!isUsers) await slot.giveWay(signal);
        return mayContinue(chat.record, direction, Date.now());
      },
      emit(event) {
        if (event.type === "activity") activity.show(event.text);
        if (event.type === "text") adapter.stream?.(chat.address, event.text);
        if (event.type === "call") activity.calls?.push(event.call);
        if (event.type === "call" && event.call.kind === "execute" && order.kind === "turn")
          adapter.showCommand?.(chat.address, event.call);
      },
    };
    if (order.kind === "turn") {
      activity.calls = [];
      counters.turns++;
    }
    return carryOut(order, job).finally(isUsers ? showTyping(parts) : undefined);
  };
}

function showTyping({ chat, adapter }: ChatParts): () => void {
  const type = (): void => {
    if (!isRequestOpen(chat.record)) adapter.typing?.(chat.address).catch(() => {});
    timer = setTimeout(type, TYPING_REPEAT_MS);
  };
  let timer = setTimeout(type, TYPING_DELAY_MS);
  return () => clearTimeout(timer);
}
