import type { InboxEntry } from "../chat/record.ts";
import { Refusal } from "../util/errors.ts";

export function hasOwnFiles({ attachments = [] }: InboxEntry): boolean {
  return attachments.some(({ isQuoted }) => !isQuoted);
}

/** A path, without the quotes or backticks that people put around paths. */
export function unquoted(argument: string): string {
  return argument.replace(/^[`"“'‘](.*)[`"”'’]$/, "$1");
}

/** The number in `remove 2`, or undefined if the argument is other text. */
export function numberToRemove(argument: string, command: string): number | undefined {
  const [, numbers] = /^(?:remove|delete|drop|rm)((?:\s+(?:[-#\d,]+|and|all))*)$/i.exec(argument) ?? [];
  if (numbers === undefined) return undefined;
  if (!/^\s+#?-?\d+$/.test(numbers))
    throw new Refusal(`Name one number, as in ${command} remove 2, or send ${command} clear.`);
  return Number(numbers.replace("#", ""));
}
