import { machine, type } from "node:os";
import { listedWithin, readProjectNotes, readSkill } from "../agent/skills.ts";
import { isUnfinished } from "../goal/goal.ts";
import { notesOfProject, termsForAgent } from "../goal/prompts.ts";
import { describeEnding } from "../goal/views/phrases.ts";
import { head, oneLine, tail } from "../util/text.ts";
import { readPlan } from "./files/scratchpad.ts";
import type { Folder } from "./folder.ts";
import type { Job } from "./job.ts";
import { describeState } from "./project-state.ts";

const RESULT_LENGTH = 3000;
/** In a smaller window, the goal and the plan need all the room that a reminder has. */
const ROOMY_WINDOW = 16_000;
const MAX_NOTES_LENGTH = 32_000;
const MAX_DESCRIPTIONS_LENGTH = 32_000;
const SANDBOX_NOTE = `Commands are sandboxed: only those folders, $TMPDIR and a private $HOME are writable, and \
credentials are hidden. The user can share a path with GOALPOST_SANDBOX_READABLE or GOALPOST_SANDBOX_WRITABLE.`;

/** The agent's environment. It goes in a message, not the system prompt, so that a change keeps the cached prefix. */
async function environment(job: Job): Promise<string> {
  const { folder, scratchpad } = await job.folder.workspace();
  const [notes, skills, taught] = await Promise.all([readProjectNotes(folder), job.folder.skills(), job.notes.read()]);
  const room = Math.min(MAX_DESCRIPTIONS_LENGTH, job.window.size / 4);
  const listed = listedWithin(skills, room).map(({ name, description, path }) => `- ${name}: ${description} (${path})`);
  const written = notes.map(({ name, text }) => `The project's ${name}:\n${text}`).join("\n\n");
  const hasNetwork = job.settings.sandbox.network || !job.isSandboxed;
  const lines = [
    `System: ${type()} on ${machine()}. Commands ${hasNetwork ? "can use the network" : "have no network"}.`,
    `Project folder: ${folder}`,
    `Scratchpad ($GOALPOST_SCRATCHPAD), for PLAN.md and GOAL.json: ${scratchpad}`,
    ...(job.isSandboxed ? [SANDBOX_NOTE] : []),
    ...(listed.length > 0 ? ["Skills; read one's file when it fits the work:", ...listed] : []),
    ...(written ? [head(written, Math.min(MAX_NOTES_LENGTH, Math.floor(job.window.size / 2)))] : []),
    ...notesOfProject(taught),
  ];
  return job.mask(`<environment>\n${lines.join("\n")}\n</environment>`);
}

function today(): string {
  return `<today>${new Date().toISOString().slice(0, 10)} (UTC)</today>`;
}

async function projectState(job: Job): Promise<string> {
  return `<project>\n${await describeState(await job.folder.workspace(), job.signal)}\n</project>`;
}

/** The briefing's parts that are new to the conversation. The file list changes often, so it comes with a new goal. */
export async function briefingIfNew(job: Job, startsGoal = false): Promise<string> {
  const [place, { messages }] = await Promise.all([environment(job), job.history()]);
  const isNew = (part: string): boolean => {
    const opening = part.slice(0, part.indexOf(">") + 1);
    return !messages.findLast(({ role, text }) => role === "user" && text.includes(opening))?.text.includes(part);
  };
  const parts = [place, today(), ...(startsGoal || isNew(place) ? [await projectState(job)] : [])];
  return parts.filter(isNew).join("\n");
}

/** The context that is restored after a compaction, whatever the summary left out. */
export async function reminder(job: Job): Promise<string> {
  const { goal } = job.chat.state();
  const plan = await planForAgent(job.folder);
  return [
    `${await environment(job)}\n${today()}`,
    ...(goal && isUnfinished(goal) ? [`The goal, which is ${goal.status}:\n${termsForAgent(goal)}`] : []),
    ...(plan ? [plan] : []),
    ...(job.window.size >= ROOMY_WINDOW ? [await projectState(job)] : []),
  ].join("\n\n");
}

export async function planForAgent(folder: Folder): Promise<string> {
  const plan = readPlan(await folder.workspace());
  return plan && `Your PLAN.md:\n${plan}`;
}

/** The exit status and output of each ended background process that the agent has not checked yet. */
export async function backgroundResults(folder: Folder): Promise<string[]> {
  const { processes } = await folder.workspace();
  return Promise.all(
    processes.unread().map(async ({ pid, command, exitCode }) => {
      const output = tail(await processes.output(pid), RESULT_LENGTH) || "(it printed nothing)";
      return `[Background process ${pid} (${oneLine(command, 100)}) ${describeEnding(exitCode)}. Its output ends:]\n${output}`;
    }),
  );
}

export async function skillTexts(folder: Folder, names: readonly string[]): Promise<string[]> {
  if (names.length === 0) return [];
  const wanted = names.map((name) => name.toLowerCase());
  const skills = (await folder.skills()).filter(({ name }) => wanted.includes(name.toLowerCase()));
  return Promise.all(
    skills.map(async (skill) => `Follow the skill ${skill.name} (${skill.path}):\n${await readSkill(skill)}`),
  );
}
