import { EndOfTurn } from "../agent/tools/tool.ts";
import { type ApprovalRequest, approvals, setRequest } from "../chat/approvals.ts";
import { approvalButtons } from "../chat/buttons.ts";
import type { Chat } from "../chat/chat.ts";
import { type ChatRecord, isAside, isCalledOff } from "../chat/record.ts";
import { formatDuration } from "../goal/amounts.ts";
import { isLive } from "../goal/goal.ts";
import { noteClaim } from "../loop/in-turn.ts";
import { sleepUntil } from "../util/clock.ts";
import { Refusal } from "../util/errors.ts";
import { code, fenced, literal } from "../util/markdown.ts";
import { fingerprint, head, oneLine, randomId } from "../util/text.ts";
import type { ChatParts, Parts } from "./parts.ts";
import { PRIORITY } from "./slot.ts";

const KEPT_ACTION_LENGTH = 3000;
/** The limit for the stored request. The message in the chat always shows the whole command. */
const SHOWN_ACTION_LENGTH = 16_000;

/** Why a request was denied. `reason` is for the agent, and `notice` for a user who may not have meant to deny. */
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

/** The job that waits for the stored request with this id. */
interface Waiter {
  id: string;
  /** Messages that were already in the inbox are no answer to the request. */
  earlierMessages: Set<string>;
  wake(denial: Denial | undefined): void;
}

/** Asks the chat before a risky command runs, and holds the job until the record has an answer. */
export class Approver {
  private waiter: Waiter | undefined;
  private isTidying = false;

  private readonly chat: Chat;

  constructor(
    private readonly parts: ChatParts,
    private readonly shared: Pick<Parts, "settings" | "mode">,
  ) {
    this.chat = parts.chat;
  }

  async require(action: string, risk: string | undefined, signal: AbortSignal): Promise<void> {
    const { settings, mode } = this.shared;
    if (settings.approvals === "never" || (settings.approvals === "risky" && !risk)) return;
    const { allowed, allowedOnce } = approvals.slice.of(this.chat.record);
    if (isLive(this.chat.record.goal) && allowed.includes(fingerprint(action))) return;
    if (allowedOnce === fingerprint(action))
      return this.chat.update((edit) => void delete approvals.slice.in(edit).allowedOnce);
    const denial = mode === "unattended" ? await this.explain(NOBODY, action) : await this.ask(action, risk, signal);
    if (denial)
      throw new Refusal(`Not run, since it needs approval and ${denial.reason}. Do not try to get around that.`);
  }

  poke(): void {
    const { waiter } = this;
    const { request } = approvals.slice.of(this.chat.record);
    // A message or a pause ends the request, so that the request does not hold the user up.
    const overtaken = waiter && this.overtakenBy(waiter.earlierMessages);
    if (request?.state === "answered" && request.id === waiter?.id) waiter.wake(request.isAllowed ? undefined : DENIED);
    else if (overtaken) waiter.wake(overtaken);
    void this.tidy();
  }

  /** Drops a request that no job waits for any more. After a failure, the next poke tries again. */
  private async tidy(): Promise<void> {
    const isOver = (record: ChatRecord): boolean => {
      const { request } = approvals.slice.of(record);
      return request !== undefined && request.state !== "overdue" && request.id !== this.waiter?.id;
    };
    if (this.isTidying || !isOver(this.chat.record)) return;
    this.isTidying = true;
    await this.chat.update((edit) => isOver(edit.record) && setRequest(edit, undefined)).catch(() => {});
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
    const { chat, slot, activity } = this.parts;
    const { approvalTimeoutMs } = this.shared.settings;
    const earlierMessages = new Set(chat.record.inbox.map((entry) => entry.id));
    const overtaken = this.overtakenBy(earlierMessages);
    if (overtaken) return overtaken;
    const id = randomId();
    const answered = new Promise<Denial | undefined>((wake) => {
      this.waiter = { id, earlierMessages, wake };
    });
    const deny = (): void => this.waiter?.wake(SILENCE);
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
      const request = { id, action: head(action, SHOWN_ACTION_LENGTH), fingerprint: fingerprint(action), risk };
      await chat.update((edit) => {
        setRequest(edit, { ...request, state: "open", at: edit.now, until: edit.now + approvalTimeoutMs });
        edit.post(text, { buttons, isNotice: false });
      });
      activity.show("waiting for your approval");
      slot.release();
      await answered;
    } finally {
      timer.abort();
      signal.removeEventListener("abort", deny);
      this.waiter = undefined;
      await this.tidy();
    }
    signal.throwIfAborted();
    const blocks = (await answered) === SILENCE && this.holdsUpGoal;
    if (blocks) await this.blockGoal(id, action);
    const denial = blocks ? undefined : await this.explain(await answered, action);
    await slot.take(PRIORITY.user, signal);
    if (blocks) throw new EndOfTurn("Not run, since the user has not answered yet. The goal waits for their answer.");
    activity.show(action);
    return denial;
  }

  private get holdsUpGoal(): boolean {
    const { goal, turn } = this.chat.record;
    return goal?.status === "active" && turn !== undefined && !isAside(turn);
  }

  /** Blocks the goal until the user answers, since asking again in every turn would notify them all night. */
  private blockGoal(id: string, action: string): Promise<void> {
    const shown = head(action, KEPT_ACTION_LENGTH);
    const request: ApprovalRequest = { state: "overdue", id, action: shown, fingerprint: fingerprint(action) };
    const question = `Nobody answered, so this was not run: ${oneLine(shown, 200)}`;
    return this.chat.update((edit) => {
      setRequest(edit, request);
      noteClaim(edit, { kind: "question", question, options: [], isApproval: true });
    });
  }

  private async explain(denial: Denial | undefined, action: string): Promise<Denial | undefined> {
    if (denial?.notice) await this.chat.tell(`${literal(denial.notice)}: ${code(oneLine(action, 200))}`);
    return denial;
  }
}
