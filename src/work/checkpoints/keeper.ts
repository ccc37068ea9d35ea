import type { Goal } from "../../goal/goal.ts";
import { protectedFiles } from "../../goal/protect.ts";
import type { Contract } from "../../goal/terms.ts";
import { someOf } from "../../goal/views/phrases.ts";
import { StoreError } from "../../store/store.ts";
import { messageOf, Refusal } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { code, literal } from "../../util/markdown.ts";
import { type Checkpoints, CheckpointsLost } from "../../workspace/checkpoints/types.ts";
import type { ChatPort, News } from "../chat-port.ts";
import type { Folder } from "../folder.ts";
import { type State, stateSchema } from "./state.ts";

const MAX_NAMED_LEFT_OUT = 50;
const STARTED_AFRESH = `This goal's checkpoints are gone or damaged, so they start afresh. From here on, /diff and \
/undo reach back to this moment.`;

/** Keeps a goal's checkpoints usable. A failure is reported to the chat, and stops only a goal with `protect:`. */
export class Keeper {
  /** The last attempt found the checkpoints gone or damaged. */
  areLost = false;

  constructor(
    readonly chat: ChatPort,
    readonly folder: Folder,
    readonly log: Log,
  ) {}

  /** The goal's first snapshot. Refuses, with the reason, if the goal has no snapshot. */
  async requireBaseline(): Promise<string> {
    const { baseline, off } = this.state;
    if (!baseline) throw new Refusal(off ?? "There is no checkpoint of this goal in this folder yet.");
    await (await this.open()).resume(baseline);
    return baseline;
  }

  get goal(): Goal | undefined {
    return this.chat.state().goal;
  }

  get state(): State {
    return stateSchema.parse(this.chat.state().checkpoints ?? {});
  }

  get protects(): boolean {
    const { goal } = this;
    return goal !== undefined && goal.status !== "complete" && goal.contract.protect.length > 0;
  }

  async open(): Promise<Checkpoints> {
    return (await this.folder.workspace()).checkpoints;
  }

  /** Makes the folder as it is now the goal's start. */
  async start(signal: AbortSignal | undefined, notice?: string): Promise<void> {
    const { goal } = this;
    const checkpoints = await this.open();
    const state: State = await checkpoints.start(signal).then(
      (baseline) => ({ baseline }),
      (error) => ({ off: explain(error) }),
    );
    signal?.throwIfAborted();
    const alert = goal && state.baseline && (await this.warnOfUnmatched(goal.contract, state.baseline));
    const off = goal && state.off && `${literal(state.off)} /diff, /undo and protect: will not work.`;
    await this.chat.saveCheckpoints(goal?.id, () => state, { notice: off ?? notice, alert });
    await this.tellOfSetAside(checkpoints);
  }

  /** Lets the next goal begin where this turn began. */
  async startAt(turnId: string, signal: AbortSignal): Promise<void> {
    const checkpoints = await this.open();
    await checkpoints.startAt(turnId, signal);
    await this.tellOfSetAside(checkpoints);
  }

  private async tellOfSetAside(checkpoints: Checkpoints): Promise<void> {
    const setAside = checkpoints.takeSetAside();
    if (setAside.length === 0) return;
    await this.chat.tell(`/undo no longer reaches the earlier work. The ignored files and git history that it deleted \
or changed are kept for 30 days in ${setAside.map(code).join(" and ")}.`);
  }

  /** A `protect:` pattern with a typo, or for an ignored file, would otherwise silently guard no file. */
  async warnOfUnmatched(contract: Contract, baseline = this.state.baseline): Promise<string | undefined> {
    if (!baseline || contract.protect.length === 0) return undefined;
    const files = (await (await this.open()).files(baseline)).map((path) => ({ path }));
    const unmatched = contract.protect.filter(
      (pattern) => !pattern.startsWith("!") && protectedFiles(files, { ...contract, protect: [pattern] }).length === 0,
    );
    if (unmatched.length === 0) return undefined;
    return `⚠ No file is protected by ${unmatched.map(code).join(", ")}: nothing matched when the goal began, and files \
that git ignored then cannot be protected. To correct it, give protect: again with all the paths (in a chat, after /goal edit).`;
  }

  /** Resolves to undefined if checkpoints are off or fail. Lost checkpoints start afresh unless files are protected. */
  async attempt<Result>(
    signal: AbortSignal | undefined,
    work: (checkpoints: Checkpoints, baseline: string) => Promise<Result>,
    mayStartAfresh = true,
  ): Promise<Result | undefined> {
    this.areLost = false;
    if (!this.state.baseline) return undefined;
    try {
      const checkpoints = await this.open();
      const result = await work(checkpoints, await this.requireBaseline());
      if (this.state.off && result !== undefined) await this.store({ off: undefined });
      await this.tellOfLeftOut(checkpoints.leftOut());
      return result;
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof StoreError) throw error;
      this.areLost = error instanceof CheckpointsLost;
      if (this.areLost && this.protects) return undefined;
      if (this.areLost && mayStartAfresh) {
        await this.start(signal, this.goal && STARTED_AFRESH);
        return this.attempt(signal, work, false);
      }
      const off = explain(error);
      if (!this.state.off) await this.store({ off }, { notice: `${literal(off)} They are tried again at every step.` });
      return undefined;
    }
  }

  private async tellOfLeftOut(names: readonly string[]): Promise<void> {
    const { leftOut: told = [] } = this.state;
    const fresh = this.goal && told.length < MAX_NAMED_LEFT_OUT ? names.filter((name) => !told.includes(name)) : [];
    if (fresh.length === 0) return;
    const notice = `Left out of the checkpoints, as too large, still being written or unreadable: ${someOf(fresh)}. \
/diff shows only that they change, and /undo cannot bring them back.`;
    await this.store({ leftOut: [...told, ...fresh].slice(0, MAX_NAMED_LEFT_OUT) }, { notice });
  }

  store(fields: State, news: News = {}): Promise<void> {
    const next = (stored: unknown): unknown => stored && { ...stateSchema.parse(stored), ...fields };
    return this.chat.saveCheckpoints(this.goal?.id, next, news);
  }
}

function explain(error: unknown): string {
  return error instanceof Refusal ? error.message : `Checkpoints are off: ${messageOf(error)}`;
}
