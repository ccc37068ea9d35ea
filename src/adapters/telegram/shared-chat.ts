import type { Button, Outgoing } from "../adapter.ts";
import { type Chunk, MAX_TEXT, renderTelegram } from "./render.ts";

/** Matches a message's last line, such as `#task3 Add a CSV export`. */
const SIGNATURE = /(?:^|\n\n)#task([1-9]\d{0,5})(?: .*)?$/;
/** Matches the start of a button's data, such as `t3>`. */
const MARK = /^t([1-9]\d{0,5})>/;

/** Telegram shows all messages with a tag when it is tapped, which makes up for the missing topic. */
export function tagOf(task: number): string {
  return `#task${task}`;
}

/**
 * The messages of a task that shares its private chat. Each ends in the task's tag. A reply comes with the text that it
 * replies to, so it finds the task without a list of message ids, however old the message is.
 */
export function renderForTask({ markdown, about }: Outgoing, task: number): Chunk[] {
  const signature = `\n\n${tagOf(task)}${about ? ` ${about}` : ""}`;
  const chunks = renderTelegram(markdown, MAX_TEXT - signature.length);
  if (chunks.length === 0) return [{ text: signature.trim(), entities: [] }];
  return chunks.map(({ text, entities }) => ({ text: text + signature, entities }));
}

export function readSignature(text: string): { task?: number; rest: string } {
  return read(SIGNATURE, text);
}

/** A press does not always come with its message's text, so a button names its task itself. */
export function markButtons(buttons: Button[], task: number | undefined): Button[] {
  return task ? buttons.map((button) => ({ ...button, data: `t${task}>${button.data}` })) : buttons;
}

export function readButton(data: string): { task?: number; rest: string } {
  return read(MARK, data);
}

function read(pattern: RegExp, text: string): { task?: number; rest: string } {
  return { task: Number(pattern.exec(text)?.[1]) || undefined, rest: text.replace(pattern, "") };
}
