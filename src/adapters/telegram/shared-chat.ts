import type { Button, Outgoing } from "../adapter.ts";
import { withCodeAt } from "./mentions.ts";
import { type Chunk, MAX_TEXT, renderTelegram } from "./render.ts";

/** Matches a message's last line, such as `#task3 Add a CSV export`. */
const SIGNATURE = /(?:^|\n\n)#task([1-9]\d{0,5})(?: .*)?$/;
/** Matches the start of a button's data, such as `t3>`. */
const MARK = /^t([1-9]\d{0,5})>/;
/** Matches a command in running text, such as `/ship`, and no path. */
const COMMAND = /(?<![^\s(])(\/[a-z]+)(?![\w/-]|\.\w)/g;
const ADVICE = " · send commands as a reply";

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
  const chunks = renderTelegram(markdown, MAX_TEXT - signature.length - ADVICE.length);
  if (chunks.length === 0) return [{ text: signature.trim(), entities: [] }];
  // A tap on a command sends it as no reply, and so to the chat's own goal. A tap on code only copies it.
  return chunks.map(({ text, entities }) => ({
    text: text + signature + (text.match(COMMAND) ? ADVICE : ""),
    entities: withCodeAt(COMMAND, text, entities),
  }));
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
