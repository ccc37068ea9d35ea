import { join } from "node:path";
import { code, literal } from "../util/markdown.ts";
import { head } from "../util/text.ts";
import type { Folder } from "../work/folder.ts";
import type { Command } from "./command.ts";

type SkillSurvey = Awaited<ReturnType<Folder["surveySkills"]>>;

/** Shared among the skills, so that a large collection does not flood the chat. */
const DESCRIPTIONS_LENGTH = 6000;
const MAX_UNLISTED_NAMES = 100;
const MAX_LEFT_OUT = 20;

export const skills: Command = {
  name: "skills",
  description: "List the skills and MCP tools on offer",
  usage: [["/skills", "the skills and MCP tools on offer"]],
  async run({ chat }) {
    const { mcp } = chat.setup();
    const survey = await chat.folder.surveySkills();
    const listed = survey.skills.filter((skill) => !skill.unlisted);
    const room = Math.floor(DESCRIPTIONS_LENGTH / listed.length);
    const places = `under ${code("skills")} in the project or under ${code(join(chat.settings.dataDir, "skills"))}`;
    return [
      listed.map(({ name, description }) => `${code(name)} — ${literal(head(description, room))}`).join("\n"),
      ...unlisted(survey),
      survey.skills.length > 0
        ? `Name one in a goal with a line such as ${code("skills: name")}.`
        : `No skills yet. A skill is a folder with a SKILL.md, ${places}.`,
      leftOut(survey),
      mcp.tools.length > 0 ? `MCP tools: ${mcp.tools.map(code).join(", ")}` : "",
      ...mcp.notices.map((notice) => `⚠ ${literal(notice)}`),
    ]
      .filter(Boolean)
      .join("\n\n");
  },
};

function unlisted({ skills }: SkillSurvey): string[] {
  return [...new Set(skills.flatMap((skill) => skill.unlisted ?? []))].map((reason) => {
    const names = skills.filter((skill) => skill.unlisted === reason).map(({ name }) => code(name));
    return `The agent gets these only when a goal names them, as ${reason}: ${atMost(MAX_UNLISTED_NAMES, names).join(", ")}`;
  });
}

function leftOut(survey: SkillSurvey): string {
  const lines = survey.leftOut.map(({ path, reason }) => `⚠ Left out ${code(path)}: ${literal(reason)}.`);
  return atMost(MAX_LEFT_OUT, lines).join("\n");
}

function atMost(limit: number, items: string[]): string[] {
  return items.length > limit ? [...items.slice(0, limit), `and ${items.length - limit} more`] : items;
}
