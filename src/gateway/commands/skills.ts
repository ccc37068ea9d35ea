import { join } from "node:path";
import { code, literal } from "../../util/markdown.ts";
import { skillsOf } from "../files/briefing.ts";
import type { Command } from "./command.ts";

export const skills: Command = {
  name: "skills",
  description: "List the skills on offer",
  usage: [["/skills", "the skills on offer"]],
  async run({ chat }) {
    const lines = (await skillsOf(chat)).map(({ name, description }) => `${code(name)} — ${literal(description)}`);
    if (lines.length > 0)
      return `${lines.join("\n")}\n\nName one in a goal with a line such as ${code("skills: name")}.`;
    const shared = code(join(chat.services.settings.dataDir, "skills"));
    return `No skills yet. A skill is a folder with a SKILL.md, under ${code("skills")} in the project or under ${shared}.`;
  },
};
