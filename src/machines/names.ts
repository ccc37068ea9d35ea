import { GATEWAY } from "../chat/record.ts";
import { Refusal } from "../util/errors.ts";

/** In place of a name: let tasks go to whichever machine has room. */
export const ANY = "any";

/** Phones capitalise a first letter and add a full stop, and names are shown in backticks that get copied. */
export function plainName(typed: string): string {
  return typed.toLowerCase().replace(/^[\s\p{Cf}`"'“‘<]+|[\s\p{Cf}`"'”’>.!]+$/gu, "");
}

export function checkedName(typed: string): string {
  const name = plainName(typed);
  if (name === GATEWAY || name === ANY)
    throw new Refusal(`/machine ${name} has a meaning already. Pick another --name.`);
  if (/^[a-z\d][a-z\d._-]{0,31}$/.test(name)) return name;
  throw new Refusal("A machine's --name is up to 32 letters, digits, dots, dashes and underscores, such as build-box.");
}
