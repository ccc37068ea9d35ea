import type { Incoming } from "../../adapters/adapter.ts";
import { readPress } from "../../chat/presses.ts";
import type { ChatRecord } from "../../chat/record.ts";
import { isLookup, type Lookup } from "../../commands/command.ts";
import { chooseVerb } from "../../commands/goal/verbs.ts";
import { commandNamed, parseCommand } from "../../commands/handler.ts";
import { commands, features } from "../../features/list.ts";
import { Refusal } from "../../util/errors.ts";
import { ANY, plainName } from "../names.ts";

/** What a message asks for, as far as the gateway can do something about it while the chat's machine is away. */
export type Intent =
  | { kind: "status" | "stop" | "command" | "message" }
  | { kind: "machine"; name: string }
  | { kind: "lookup"; command: Lookup }
  /** A mistyped command or a spent button, which the machine would only refuse later. */
  | { kind: "mistake"; refusal: Refusal };

export function intentOf(incoming: Incoming, record: ChatRecord): Intent {
  try {
    const { text, isCommand = true } = incoming.isButton
      ? readPress({ record: structuredClone(record), features }, incoming.text)
      : { text: incoming.text };
    const typed = isCommand && parseCommand(text);
    if (!typed) return { kind: "message" };
    const command = commandNamed(typed.name, commands);
    if (isLookup(command)) return { kind: "lookup", command };
    const name = plainName(typed.argument);
    if (typed.name === "machine" && name !== ANY) return { kind: "machine", name };
    if (typed.name === "stop" || typed.name === "status") return { kind: typed.name };
    const hasFiles = Boolean(incoming.attachments?.length);
    return {
      kind: typed.name === "goal" && chooseVerb({ ...typed, hasFiles }).verb === "status" ? "status" : "command",
    };
  } catch (refusal) {
    if (refusal instanceof Refusal) return { kind: "mistake", refusal };
    throw refusal;
  }
}
