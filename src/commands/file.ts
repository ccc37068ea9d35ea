import { Refusal } from "../util/errors.ts";
import { literal } from "../util/markdown.ts";
import { unquoted } from "./arguments.ts";
import type { Command } from "./command.ts";

export const file: Command = {
  name: "file",
  description: "Send a file from the project to this chat",
  argument: { description: "The file's path", suggestions: [] },
  usage: [["/file <path>", "send a file to the chat"]],
  async run({ chat, argument }) {
    if (!argument) throw new Refusal("Say which file, as in /file README.md");
    const { file, note } = await chat.outgoing.copy(unquoted(argument));
    return (edit) => edit.post(literal(file.name) + note, { file });
  },
};
