import type { SessionUpdate } from "@agentclientprotocol/sdk";
import type { Message } from "../../model/model.ts";

/** So much of the end of the last reply marks the end of a replay. Spaces do not count, since chunks lose them. */
const MARK_LENGTH = 200;
/** Past either limit, held updates count as new, and ids are no longer remembered. */
const MAX_HELD = 20_000;
const MAX_IDS = 100_000;

/**
 * Tells an agent's replay of a stored conversation from its new work. The protocol wants the replay to be over when
 * `session/load` is answered, but some agents send it afterwards, even once they have the next prompt.
 */
export class Replay {
  /** Whether anything of the old conversation has arrived, and whether its last reply has. */
  hasBegun = false;
  hasEnded = false;
  private readonly oldPrompts: string[];
  private readonly mark: string;
  /** How many replies that end in the mark have yet to be replayed. An agent may say "Done." turn after turn. */
  private marksDue: number;
  private said = "";
  private readonly oldIds = new Set<string>();
  private turn: { prompt: string; take(update: SessionUpdate): void } | undefined;
  /** What has followed an old prompt. It is old too if the last reply or another old prompt comes after it. */
  private held: SessionUpdate[] | undefined;
  /** Held updates that may as well be new, since a replay is missing, or seemed over before they came. */
  private suspected: SessionUpdate[] | undefined;

  /** `messages` is Goalpost's copy of the conversation that the agent was asked to open. */
  constructor(messages: readonly Message[]) {
    this.oldPrompts = messages.flatMap(({ role, text }) => (role === "user" && squeezed(text)) || []);
    const last = messages.at(-1);
    this.mark = last?.role === "assistant" ? squeezed(last.text).slice(-MARK_LENGTH) : "";
    this.marksDue = messages.filter(
      ({ role, text }) => role === "assistant" && squeezed(text).endsWith(this.mark),
    ).length;
  }

  /** Call if the agent has not sent the replay that it owes. Its first updates after the prompt may be that. */
  expectLate(): void {
    if (this.mark === "") return;
    this.suspected = [];
    this.held = this.suspected;
  }

  /** Everything before the prompt is old. From here on, `take` gets the updates that are new. */
  begin(prompt: string, take: (update: SessionUpdate) => void): void {
    this.turn = { prompt: squeezed(prompt), take };
  }

  note(update: SessionUpdate): void {
    const { turn } = this;
    const isOldPrompt = this.isOldPrompt(update);
    // Whatever came before a prompt, old or new, was a replay.
    if (isOldPrompt || (update.sessionUpdate === "user_message_chunk" && textOf(update) === turn?.prompt)) {
      const seemedOver = !this.held && (this.hasEnded || !this.hasBegun);
      this.held = turn && isOldPrompt ? [] : undefined;
      this.suspected = seemedOver ? this.held : undefined;
    }
    if (turn && this.held && this.held === this.suspected && isUnderWay(update)) this.release();
    if (turn && !this.held) {
      // Some agents number their calls afresh, so a call that begins under an old id is new.
      if (update.sessionUpdate === "tool_call") this.oldIds.delete(update.toolCallId);
      if (this.oldIds.has(idOf(update))) return;
      if (update.sessionUpdate === "agent_message_chunk") this.suspected = undefined;
      turn.take(update);
      return;
    }
    this.noteOld(update);
    if (turn) this.held?.push(update);
    if (this.hasEnded) this.held = undefined;
    else if (this.held && this.held.length > MAX_HELD) this.release();
  }

  /** Call when the agent is seen at new work. What is still held cannot be shown to be old, and so is not lost. */
  release(): void {
    const { held = [] } = this;
    if (held === this.suspected) this.suspected = undefined;
    this.held = undefined;
    for (const update of held) {
      this.oldIds.delete(idOf(update));
      this.turn?.take(update);
    }
  }

  /** Call once the agent has ended. If it said nothing after a suspected replay, it has only repeated its last reply. */
  finish(): void {
    this.held ??= this.suspected;
    this.release();
  }

  private noteOld(update: SessionUpdate): void {
    const id = idOf(update);
    if (id && this.oldIds.size < MAX_IDS) this.oldIds.add(id);
    this.hasBegun ||= /^(user|agent|tool)_/.test(update.sessionUpdate);
    if (update.sessionUpdate === "user_message_chunk") this.said = "";
    if (update.sessionUpdate === "agent_message_chunk") this.said = (this.said + textOf(update)).slice(-MARK_LENGTH);
    const hadEnded = this.hasEnded;
    this.hasEnded = this.mark !== "" && this.said.endsWith(this.mark);
    if (this.hasEnded && !hadEnded) this.marksDue--;
  }

  private isOldPrompt(update: SessionUpdate): boolean {
    const text = update.sessionUpdate === "user_message_chunk" && textOf(update);
    if (!text) return false;
    // A goal's prompts repeat, so within a replay the same words as the new prompt may be an old one.
    const isWithin = this.held !== undefined || (this.hasEnded && this.marksDue > 0);
    if (text === this.turn?.prompt) return isWithin && this.oldPrompts.includes(text);
    if (!this.held && this.turn?.prompt.includes(text)) return false;
    return this.oldPrompts.some((old) => text.includes(old) || old.includes(text));
  }
}

/** A replayed call has ended. */
function isUnderWay(update: SessionUpdate): boolean {
  return update.sessionUpdate === "tool_call" && update.status !== "completed" && update.status !== "failed";
}

function idOf(update: SessionUpdate): string {
  return ("toolCallId" in update ? update.toolCallId : "messageId" in update && update.messageId) || "";
}

function textOf({ content }: SessionUpdate & { sessionUpdate: "user_message_chunk" | "agent_message_chunk" }): string {
  return content.type === "text" ? squeezed(content.text) : "";
}

function squeezed(text: string): string {
  return text.replace(/\s+/g, "");
}
