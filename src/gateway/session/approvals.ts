import type { Button } from "../../adapters/adapter.ts";
import { formatDuration } from "../../goal/amounts.ts";
import { isLive } from "../../goal/goal.ts";
import { Refusal } from "../../util/errors.ts";
import { code, fenced, literal } from "../../util/markdown.ts";
import { fingerprint, oneLine, randomId } from "../../util/text.ts";
import { button } from "../chat/buttons.ts";
import type { Chat } from "../chat/chat.ts";
import { isCalledOff } from "../chat/record.ts";
import { PRIORITY, type Slot } from "./slot.ts";

const KEPT_ALLOWANCES = 50;
const SILENCE = "the user did not answer in time";
const MESSAGE = "the user wrote a message instead of approving";
const NOBODY = "nobody is here to approve it";
/** What the chat is told of a denial that the user may not know of or have meant. */
const NOTICES: Record<string, string> = {
  [SILENCE]: "Nobody answered, so this was not run",
  [MESSAGE]: "Only a button or /approve allows a command. Your message came first, so this was not run",
  [NOBODY]: "Nobody can approve here (use goalpost chat, or set GOALPOST_APPROVALS=never), so this was not run",
};

interface Pending {
  id: string;
  action: string;
  /** Messages that were already waiting are no answer to the request. */
  earlierMessages: Set<string>;
  settle(denial: string | undefined): void;
}

/** Asks the chat before a risky command runs. A request does not outlive the process, so a restart denies it. */
export class Approvals {
  private pending: Pending | undefined;

  constructor(
    private readonly chat: Chat,
    private readonly slot: Slot,
  ) {}

  get isWaiting(): boolean {
    return this.pending !== undefined;
  }

  async require(action: string, risk: string | undefined, signal: AbortSignal): Promise<void> {
    const { settings, mode } = this.chat.services;
    if (settings.approvals === "never" || (settings.approvals === "risky" && !risk)) return;
    if (isLive(this.chat.record.goal) && this.chat.record.allowed.includes(fingerprint(action))) return;
    const denial = mode === "unattended" ? await this.explain(NOBODY, action) : await this.ask(action, risk, signal);
    if (denial) throw new Refusal(`Not run, since it needs approval and ${denial}. Do not try to get around that.`);
  }

  /** The request that a command answers. A button names its own, so that an old one cannot approve a new command. */
  find(id: string | undefined): Pending {
    if (!this.pending) throw new Refusal("Nothing is waiting for approval.");
    if (id && id !== this.pending.id) throw new Refusal("That request is over, so the button did nothing.");
    return this.pending;
  }

  allowance(action: string): string[] {
    return [...this.chat.record.allowed, fingerprint(action)].slice(-KEPT_ALLOWANCES);
  }

  /** A request must not hold up what the user does instead of answering it. */
  poke(): void {
    const denial = this.pending && this.overtakenBy(this.pending.earlierMessages);
    if (denial) this.pending?.settle(denial);
  }

  private overtakenBy(earlierMessages: Set<string>): string | undefined {
    const { record } = this.chat;
    const isUsers = record.turn?.kind === "user";
    if (record.inbox.some(({ id, isCommand }) => !isCommand && !(isUsers && earlierMessages.has(id)))) {
      return MESSAGE;
    }
    return isCalledOff(record) ? "the goal was paused" : undefined;
  }

  private async ask(action: string, risk: string | undefined, signal: AbortSignal): Promise<string | undefined> {
    const { chat, slot } = this;
    const { approvalTimeoutMs } = chat.services.settings;
    const earlierMessages = new Set(chat.record.inbox.map((entry) => entry.id));
    const overtaken = this.overtakenBy(earlierMessages);
    if (overtaken) return overtaken;
    const id = randomId();
    const answered = new Promise<string | undefined>((settle) => {
      this.pending = { id, action, settle, earlierMessages };
    });
    const deny = (): void => this.pending?.settle(SILENCE);
    const timer = setTimeout(deny, approvalTimeoutMs);
    signal.addEventListener("abort", deny);
    try {
      signal.throwIfAborted();
      const choice = (label: string, typed: string): Button => ({ ...button(label, `${typed} ${id}`), typed });
      const forGoal = isLive(chat.record.goal) ? [choice("Allow for this goal", "/approve goal")] : [];
      const buttons = [choice("Allow once", "/approve"), ...forGoal, choice("Deny", "/deny")];
      const terms = `Send /approve or /deny. No answer within ${formatDuration(approvalTimeoutMs)} means no.`;
      const text = `Approval needed${risk ? ` (${literal(risk)})` : ""}:\n${fenced(action)}\n${terms}`;
      await chat.update((change) => change.post(text, { buttons }));
      chat.show("waiting for your approval");
      slot.release();
      await answered;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", deny);
      this.pending = undefined;
    }
    signal.throwIfAborted();
    const denial = await this.explain(await answered, action);
    await slot.take(PRIORITY.user, signal);
    chat.show(action);
    return denial;
  }

  private async explain(denial: string | undefined, action: string): Promise<string | undefined> {
    const reason = denial && NOTICES[denial];
    const notice = reason && `${literal(reason)}: ${code(oneLine(action, 200))}`;
    if (notice) await this.chat.update((change) => change.post(notice, { tone: "info" }));
    return denial;
  }
}
