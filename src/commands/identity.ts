import { code } from "../util/markdown.ts";
import type { Lookup } from "./command.ts";

export const whoami: Lookup = {
  name: "whoami",
  description: "Show your id and this chat's",
  usage: [["/whoami", "your id, for the allowlist"]],
  isLookup: true,
  run({ chat, entry: { sender } }) {
    const roles = sender.roles?.length ? `\nRoles: ${sender.roles.map(code).join(", ")}` : "";
    return `User id: ${code(sender.id)}\nChat: ${code(chat.record.address ?? chat.id)}${roles}`;
  },
};

/** The access check handles the pairing code, so only an admitted user reaches this command. */
export const pair: Lookup = {
  name: "pair",
  description: "Join the allowlist with the code from the console",
  argument: { description: "The code", suggestions: [] },
  usage: [["/pair <code>", "join the allowlist"]],
  isLookup: true,
  run: () => "You are paired, and may use this bot. Send /help to see what it does.",
};
