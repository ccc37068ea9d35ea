import { realpath } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { decodeText } from "../util/decode.ts";
import { codeOf, messageOf, Refusal } from "../util/errors.ts";
import { head, oneLine } from "../util/text.ts";
import { readStart } from "../workspace/files.ts";
import { foldersBetween, isInside, realPath, repositoryAround } from "../workspace/paths.ts";
import { sharedSkillFolders } from "../workspace/sandbox/access.ts";
import { findSkillFiles, type LeftOut } from "./skill-files.ts";

export interface Skill {
  name: string;
  description: string;
  /** The real path of the skill's SKILL.md. */
  path: string;
  /** Why the skill is not listed to the agent. A goal can still name the skill. */
  unlisted?: string;
}

export interface SkillSurvey {
  skills: Skill[];
  leftOut: LeftOut[];
}

const PROJECT_SKILL_FOLDERS = ["", ".agents", ".claude", ".github", ".cursor", ".gemini"].map((tool) =>
  join(tool, "skills"),
);
const NOTE_FILES = ["AGENTS.md", "CLAUDE.md"];
const MAX_LISTED = 50;
const FRONT_MATTER_BYTES = 16_000;
const SKILL_BYTES = 32_000;
const NOTES_BYTES = 16_000;
/** The limits of the Agent Skills specification. */
const NAME_CHARACTERS = 64;
const DESCRIPTION_CHARACTERS = 1024;
const SHORTEST_CUT = 100;
const FRONT_MATTER = /^\s*---[ \t]*\n([\s\S]*?)\n---[ \t]*(?:\n|$)/;

/** The project's skills come first, so that a project's skill hides a shared skill of the same name. */
export async function surveySkills(roots: { folder: string; dataDir: string }): Promise<SkillSurvey> {
  const found = await Promise.all([
    ...PROJECT_SKILL_FOLDERS.map((parent) => skillsIn(join(roots.folder, parent), roots.folder)),
    ...sharedSkillFolders(roots.dataDir).map((shared) => skillsIn(shared, shared)),
  ]);
  const leftOut = found.flatMap((each) => each.leftOut);
  const byName = new Map<string, Skill>();
  let listed = 0;
  for (const skill of found.flatMap((each) => each.skills)) {
    const first = byName.get(skill.name.toLowerCase());
    if (first) {
      if (first.path !== skill.path) leftOut.push({ path: skill.path, reason: `${first.path} has the same name` });
      continue;
    }
    if (!skill.unlisted && ++listed > MAX_LISTED) skill.unlisted = `it is told of ${MAX_LISTED} at most`;
    byName.set(skill.name.toLowerCase(), skill);
  }
  return { skills: [...byName.values()], leftOut };
}

/** The listed skills, with the longest descriptions cut so that together they come near `room` characters. */
export function listedWithin(skills: readonly Skill[], room: number): Skill[] {
  const listed = skills.filter(({ unlisted }) => !unlisted);
  const total = (limit: number): number =>
    listed.reduce((sum, { description }) => sum + Math.min(description.length, limit), 0);
  let limit = DESCRIPTION_CHARACTERS;
  while (limit > SHORTEST_CUT && total(limit) > room) limit--;
  return listed.map((skill) => ({ ...skill, description: head(skill.description, limit) }));
}

export async function readSkill(skill: Skill): Promise<string> {
  try {
    if ((await realpath(skill.path)) !== skill.path) throw new Error("its path has become a link");
    return (await readText(skill.path, SKILL_BYTES)).replace(FRONT_MATTER, "").trim();
  } catch (error) {
    throw new Refusal(`The skill ${skill.name} cannot be read (${messageOf(error)}). Check ${skill.path}.`);
  }
}

/** `AGENTS.md`, or else `CLAUDE.md`, from the folder and each parent folder in its repository, nearest first. */
export async function readProjectNotes(folder: string): Promise<{ name: string; text: string }[]> {
  const top = repositoryAround(folder) ?? folder;
  const notes: { name: string; text: string }[] = [];
  for (const place of new Set([folder, ...foldersBetween(top, folder).reverse(), top])) {
    for (const file of NOTE_FILES.map((name) => join(place, name))) {
      // The file may be missing, unreadable or not a regular file.
      const text = await readNotes(file, folder, top).catch(() => "");
      if (!text) continue;
      notes.push({ name: relative(folder, file), text });
      break;
    }
  }
  return notes;
}

async function skillsIn(parent: string, root: string): Promise<SkillSurvey> {
  const { files, leftOut } = await findSkillFiles(parent, root);
  const skills: Skill[] = [];
  for (const { path, folder } of files) {
    try {
      skills.push(await skillAt(path, basename(folder)));
    } catch (error) {
      leftOut.push({ path, reason: `it cannot be read (${codeOf(error) ?? messageOf(error)})` });
    }
  }
  return { skills, leftOut };
}

async function skillAt(path: string, folderName: string): Promise<Skill> {
  const text = await readText(path, FRONT_MATTER_BYTES);
  const fields = await fieldsOf(FRONT_MATTER.exec(text)?.[1] ?? "");
  const firstLine = /[^\s#].*/.exec(text.replace(FRONT_MATTER, ""))?.[0] ?? "";
  return {
    name: oneLine(fields.get("name") || folderName, NAME_CHARACTERS),
    description: oneLine(fields.get("description") || firstLine, DESCRIPTION_CHARACTERS),
    path,
    ...(fields.get("disable-model-invocation") === "true" && { unlisted: "they set disable-model-invocation" }),
  };
}

/** Many skills have `description: Use when: …`, which is not valid YAML, so each field is parsed separately. */
async function fieldsOf(frontMatter: string): Promise<Map<string, string>> {
  const { isMap, isScalar, parseDocument } = await import("yaml");
  const fields = frontMatter.split(/^(?=\w)/m).map((field): [string, string] => {
    const [name = "", ...written] = field.split(":");
    const { contents, errors } = parseDocument(field, { schema: "failsafe" });
    const value = isMap(contents) && errors.length === 0 && contents.items[0]?.value;
    return [name.toLowerCase(), isScalar(value) ? String(value.value) : written.join(":").trim()];
  });
  return new Map(fields);
}

/** Reads outside the sandbox from files that the agent can write, so a link must not lead out of `root`. */
async function readNotes(file: string, folder: string, root: string): Promise<string> {
  const path = await realpath(file);
  // The repository may be the home folder, so a link out of the project must lead to more notes, and not to a key.
  const isNotes = /\.md$/i.test(path) || isInside(path, realPath(folder));
  return isNotes && isInside(path, await realpath(root)) ? (await readText(path, NOTES_BYTES)).trim() : "";
}

async function readText(path: string, limit: number): Promise<string> {
  const { bytes, size } = await readStart(path, limit);
  return decodeText(bytes) + (size > limit ? `\n[Cut here. The rest is in ${path}.]` : "");
}
