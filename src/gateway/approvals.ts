import { EndOfTurn } from "../agent/tools/tool.ts";
import { approvalButtons } from "../chat/buttons.ts";
import type { Chat } from "../chat/chat.ts";
import type { Edit } from "../chat/edit.ts";
import { type ChatRecord, isAside, isCalledOff } from "../chat/record.ts";
import { formatDuration } from "../goal/amounts.ts";
import { type Approval, isLive } from "../goal/goal.ts";
import { noteClaim } from "../loop/in-turn.ts";
import { sleepUntil } from "../util/clock.ts";
import { Refusal } from "../util/errors.ts";
import { code, fenced, literal } from "../util/markdown.ts";
import { fingerprint, head, oneLine, randomId } from "../util/text.ts";
import type { Activity } from "./activity.ts";
import type { Parts } from "./parts.ts";
import { PRIORITY, type Slot } from "./slot.ts";

const KEPT_ALLOWANCES = 50;
const KEPT_ACTION_LENGTH = 3000;
/** The message in the chat has the whole of a longer one. */
const SHOWN_ACTION_LENGTH = 16_000;

/** Why a request was not allowed: for the agent and, where the user may not know of it or have meant it, for the chat. */
type Denial = { reason: string; notice?: string };
const DENIED: Denial = { reason: "the user denied it" };
const PAUSED: Denial = { reason: "the goal was paused" };
const SILENCE: Denial = { reason: "the user did not answer in time", notice: "Nobody answered, so this was not run" };
const MESSAGE: Denial = {
  reason: "the user wrote a message instead of approving",
  notice: "Only a button or /approve allows a command. Your message came first, so this was not run",
};
const NOBODY: Denial = {
  reason: "nobody is here to approve it",
  notice: "Nobody can approve here (use goalpost chat, or set GOALPOST_APPROVALS=never), so this was not run",
};

interface Pending extends Approval {
  /** Messages that were already waiting are no answer to the request. */
  earlierMessages: Set<string>;
  settle(denial: Denial | undefined): void;
}

/** Asks the chat before a risky command runs. A request does not outlive the process, so a restart denies it. */
export class Approvals {
  private pending: Pending | undefined;
  private isTidying = false;

  constructor(
    private readonly chat: Chat,
    private readonly slot: Slot,
    private readonly activity: Activity,
    private readonly parts: Pick<Parts, "settings" | "mode">,
  ) {}

  get isWaiting(): boolean {
    return this.pending !== undefined;
  }

  async require(action: string, risk: string | undefined, signal: AbortSignal): Promise<void> {
    const { settings, mode } = this.parts;
    if (settings.approvals === "never" || (settings.approvals === "risky" && !risk)) return;
    if (isLive(this.chat.record.goal) && this.chat.record.allowed.includes(fingerprint(action))) return;
    if (this.chat.record.allowedOnce === fingerprint(action)) {
      return this.chat.update(({ record }) => {
        record.allowedOnce = undefined;
      });
    }
    const denial = mode === "unattended" ? await this.explain(NOBODY, action) : await this.ask(action, risk, signal);
    if (denial)
      throw new Refusal(`Not run, since it needs approval and ${denial.reason}. Do not try to get around that.`);
  }

  /** The request that a command answers. A button names its own, so that an old one cannot approve a new command. */
  find(id: string | undefined): Approval {
    const request = this.pending ?? this.chat.record.goal?.approval;
    if (!request) throw new Refusal("Nothing is waiting for approval.");
    if (id && id !== request.id) throw new Refusal("That request is over, so the button did nothing.");
    return request;
  }

  answer(edit: Edit, id: string | undefined, answer: "once" | "goal" | "no"): void {
    const { record } = edit;
    const request = this.find(id);
    const { pending } = this;
    edit.setRequest(undefined);
    if (pending) edit.afterSave.push(() => pending.settle(answer === "no" ? DENIED : undefined));
    else edit.apply({ type: "answer_approval", isAllowed: answer !== "no" });
    const lasts = answer === "goal" && isLive(record.goal);
    if (lasts) record.allowed = [...record.allowed, request.fingerprint].slice(-KEPT_ALLOWANCES);
    else if (!pending && answer !== "no") record.allowedOnce = request.fingerprint;
    const decision = answer === "no" ? "Denied" : `Allowed ${lasts ? "for this goal" : "once"}`;
    edit.post(`${decision}: ${code(oneLine(request.action, 200))}${pending ? "" : "\nThe goal goes on."}`);
  }

  /** A request must not hold up what the user does instead of answering it. */
  poke(): void {
    const denial = this.pending && this.overtakenBy(this.pending.earlierMessages);
    if (denial) this.pending?.settle(denial);
    void this.tidy();
  }

  /** Takes a request that is over, or that a restart has cut off, out of the record. A failure waits for the next poke. */
  private async tidy(): Promise<void> {
    const isOver = ({ request }: ChatRecord): boolean => request !== undefined && request.id !== this.pending?.id;
    if (this.isTidying || !isOver(this.chat.record)) return;
    this.isTidying = true;
    await this.chat.update((edit) => isOver(edit.record) && edit.setRequest(undefined)).catch(() => {});
    this.isTidying = false;
  }

  private overtakenBy(earlierMessages: Set<string>): Denial | undefined {
    const { record } = this.chat;
    const isUsers = record.turn?.kind === "user";
    if (record.inbox.some(({ id, isCommand }) => !isCommand && !(isUsers && earlierMessages.has(id)))) {
      return MESSAGE;
    }
    // Outside a turn, the request comes from checking the work.
    return (record.turn ? isCalledOff(record) : record.goal?.status !== "active") ? PAUSED : undefined;
  }

  private async ask(action: string, risk: string | undefined, signal: AbortSignal): Promise<Denial | undefined> {
    const { chat, slot } = this;
    const { approvalTimeoutMs } = this.parts.settings;
    const earlierMessages = new Set(chat.record.inbox.map((entry) => entry.id));
    const overtaken = this.overtakenBy(earlierMessages);
    if (overtaken) return overtaken;
    const id = randomId();
    const answered = new Promise<Denial | undefined>((settle) => {
      this.pending = { id, action, fingerprint: fingerprint(action), settle, earlierMessages };
    });
    const deny = (): void => this.pending?.settle(SILENCE);
    const timer = new AbortController();
    sleepUntil(Date.now() + approvalTimeoutMs, timer.signal).then(deny, () => {});
    signal.addEventListener("abort", deny);
    try {
      signal.throwIfAborted();
      const buttons = approvalButtons(id, isLive(chat.record.goal));
      const time = formatDuration(approvalTimeoutMs);
      const silence = this.holdsUpGoal
        ? `After ${time}, the goal blocks until you answer.`
        : `No answer within ${time} means no.`;
      const terms = `Send /approve or /deny. ${silence}`;
      const asker = chat.record.turn ? "" : " to check the work, on a copy of the project";
      const text = `Approval needed${asker}${risk ? ` (${literal(risk)})` : ""}:\n${fenced(action)}\n${terms}`;
      const request = { id, action: head(action, SHOWN_ACTION_LENGTH), risk };
      await chat.update((edit) => {
        edit.setRequest({ ...request, at: edit.now, until: edit.now + approvalTimeoutMs });
        edit.post(text, { buttons });
      });
      this.activity.show("waiting for your approval");
      slot.release();
      await answered;
    } finally {
      timer.abort();
      signal.removeEventListener("abort", deny);
      this.pending = undefined;
      await this.tidy();
    }
    signal.throwIfAborted();
    const blocks = (await answered) === SILENCE && this.holdsUpGoal;
    if (blocks) await this.blockGoal(id, action);
    const denial = blocks ? undefined : await this.explain(await answered, action);
    await slot.take(PRIORITY.user, signal);
    if (blocks) throw new EndOfTurn("Not run, since the user has not answered yet. The goal waits for their answer.");
    this.activity.show(action);
    return denial;
  }

  private get holdsUpGoal(): boolean {
    const { goal, turn } = this.chat.record;
    return goal?.status === "active" && turn !== undefined && !isAside(turn);
  }

  /** Asking again in every turn would buzz all night, so the goal waits for the answer however long that takes. */
  private blockGoal(id: string, action: string): Promise<void> {
    const shown = head(action, KEPT_ACTION_LENGTH);
    const approval = { id, action: shown, fingerprint: fingerprint(action) };
    const question = `Nobody answered, so this was not run: ${oneLine(shown, 200)}`;
    return this.chat.update((edit) => noteClaim(edit, { kind: "question", question, options: [], approval }));
  }

  private async explain(denial: Denial | undefined, action: string): Promise<Denial | undefined> {
    if (denial?.notice) await this.chat.tell(`${literal(denial.notice)}: ${code(oneLine(action, 200))}`);
    return denial;
  }
}
