import PQueue from "p-queue";
import type { Agent } from "../agent.ts";
import { type AgentSettings, PROFILES } from "./profiles.ts";

/** Returns a factory of installed agents. Their processes are large, so they share their own concurrency limit. */
export function installedAgents(concurrency: number): (settings: AgentSettings) => Agent {
  const processes = new PQueue({ concurrency });
  return (settings) => ({
    reportsCost: PROFILES[settings.name].reportsCost === true,
    hasOwnTools: true,
    async run(turn, host, signal) {
      const { runTurn } = await import("./turn.ts");
      const waits = processes.pending >= concurrency;
      const over = new AbortController();
      const place = takePlace(processes, turn.said === undefined ? 0 : 1, signal, over.signal);
      try {
        if (waits) await host.emit({ type: "activity", text: "waiting for another chat's agent to finish" });
        await (waits && host.idle ? host.idle(place) : place);
        if (waits && turn.said === undefined && !turn.isReview && !turn.wordsOnly && !(await host.mayContinue()))
          return { ending: "yielded", reply: "" };
        return await runTurn({ ...host, ...turn, settings, profile: PROFILES[settings.name], signal });
      } finally {
        over.abort();
      }
    },
  });
}

/** The place is held until `over` aborts, even if `signal` aborts first, since the process takes a moment to end. */
function takePlace(queue: PQueue, priority: number, signal: AbortSignal, over: AbortSignal): Promise<void> {
  const place = new Promise<void>((resolve, reject) => {
    const hold = (): Promise<never> => new Promise(() => resolve());
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason), { signal: over });
    // p-queue frees the place of a task whose signal aborts, whether it waits or runs.
    queue.add(hold, { priority, signal: over }).catch(() => {});
  });
  // A stop may reject the promise before the caller awaits it.
  place.catch(() => {});
  return place;
}
