import { setTimeout as sleep } from "node:timers/promises";
import type { Chat } from "../chat/chat.ts";
import { stampOf } from "../goal/events.ts";
import type { Goal, Wait } from "../goal/goal.ts";
import { describeEnding } from "../goal/views/phrases.ts";
import { sleepUntil } from "../util/clock.ts";
import type { Log } from "../util/log.ts";
import { tail } from "../util/text.ts";
import type { Folder } from "../work/folder.ts";
import { identify } from "../workspace/process/identity.ts";

const POLL_MS = 500;
const RETRY_MS = 1000;
const OUTPUT_LENGTH = 3000;

/** Wakes a waiting goal. It works from the stored wait, so a restart needs no special handling. */
export class Waker {
  private watching: { key: string; controller: AbortController } | undefined;

  constructor(
    private readonly chat: Chat,
    private readonly folder: Folder,
    private readonly log: Log,
  ) {}

  poke(): void {
    const { goal } = this.chat.record;
    const key = goal?.wait && `${goal.id}:${goal.revision}`;
    if (key === this.watching?.key) return;
    this.cancel();
    if (!goal?.wait || !key) return;
    const controller = new AbortController();
    this.watching = { key, controller };
    this.watch(withinTimeLimit(goal, goal.wait), controller.signal)
      .then(async (news) => {
        if (controller.signal.aborted) return;
        await this.chat.update((edit) => edit.apply({ type: "woke", ...stampOf(goal), ...news }));
      })
      .catch(async (err) => {
        if (controller.signal.aborted) return;
        this.log.error({ err, chat: this.chat.id }, "A waiting goal could not be woken");
        await sleep(RETRY_MS);
        if (controller.signal.aborted) return;
        this.cancel();
        this.poke();
      });
  }

  cancel(): void {
    this.watching?.controller.abort();
    this.watching = undefined;
  }

  private async watch(wait: Wait, signal: AbortSignal): Promise<{ summary: string; output?: string }> {
    const { pid, until } = wait;
    const timeUp = (): Promise<void> => sleepUntil(until, signal);
    if (pid === undefined) {
      await timeUp();
      return { summary: "the time has come" };
    }
    if (wait.on === "pid") {
      // The process is not Goalpost's child, so its exit can only be polled for.
      while (identify(pid) === wait.identity && Date.now() < until) await sleep(POLL_MS, undefined, { signal });
      return { summary: `process ${pid} ${identify(pid) === wait.identity ? "is still running" : "has ended"}` };
    }
    const { processes } = await this.folder.workspace();
    const find = () => processes.list().find((process) => process.pid === pid);
    if (!find()) return { summary: `process ${pid} ended with a restart, and its outcome is unknown` };
    await Promise.race([processes.exited(pid), timeUp()]);
    signal.throwIfAborted();
    const { running, exitCode } = find() ?? {};
    const summary = `process ${pid} ${running ? "is still running" : describeEnding(exitCode)}`;
    return { summary, output: tail(await processes.output(pid), OUTPUT_LENGTH) };
  }
}

/** Ends the wait at the goal's time limit, for the wrap-up. A wait for the provider stays: the wrap-up needs it. */
function withinTimeLimit({ contract, spent, updatedAt }: Goal, wait: Wait): Wait {
  const timeIsUp = updatedAt + (contract.limits.timeMs ?? Infinity) - spent.timeMs;
  return wait.on === "provider" ? wait : { ...wait, until: Math.min(wait.until, timeIsUp) };
}
