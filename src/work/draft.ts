import { readdir } from "node:fs/promises";
import type { Agent } from "../agent/agent.ts";
import { DRAFT_INSTRUCTIONS } from "../goal/prompts.ts";
import { DRAFT_FORMAT, type Draft, readDraft } from "../goal/verdict.ts";
import { readStart } from "../workspace/files.ts";
import type { Workspace } from "../workspace/types.ts";
import { type Asking, askOnce } from "./ask.ts";

const LISTED_FILES = 100;
const READ_FILES = 6;
const BYTES_EACH = 1500;
/** Files that say how a project is checked, such as `package.json`. The most informative come first. */
const TELLING = [
  /^(package\.json|pyproject\.toml|Cargo\.toml|go\.mod|(GNU)?Makefile|justfile|tox\.ini|composer\.json|Gemfile|pom\.xml)$/i,
  /^(AGENTS|CLAUDE|CONTRIBUTING)\.md$/,
  /^\.github\/workflows\/|^\.gitlab-ci\.yml$/,
  /^README/i,
];

export async function draft(agent: Agent, objective: string, workspace: Workspace, asking: Asking): Promise<Draft> {
  const prompt = `Goal: ${objective}\n\n${await describeProject(workspace)}`;
  const question = { id: "draft", instructions: DRAFT_INSTRUCTIONS, prompt, answerSchema: DRAFT_FORMAT };
  const reply = await askOnce(agent, question, workspace, asking);
  const drafted = readDraft(reply);
  if (!drafted) throw new Error("the model's answer was not a contract");
  return drafted;
}

async function describeProject(workspace: Workspace): Promise<string> {
  const entries = await readdir(workspace.folder, { withFileTypes: true });
  const names = entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : ""));
  const workflows = await workspace
    .resolve(".github/workflows", "read")
    .then((path) => readdir(path))
    .catch(() => []);
  const candidates = [...names, ...workflows.slice(0, 2).map((name) => `.github/workflows/${name}`)];
  const telling = TELLING.flatMap((pattern) => candidates.filter((name) => pattern.test(name))).slice(0, READ_FILES);
  const startOf = async (name: string): Promise<string> => {
    const { bytes } = await readStart(
      await workspace.resolve(name, "read"),
      name === "package.json" ? 3 * BYTES_EACH : BYTES_EACH,
    );
    return `The start of ${name}: ${JSON.stringify(bytes.toString())}`;
  };
  const starts = await Promise.all(telling.map((name) => startOf(name).catch(() => "")));
  return [`Top-level files: ${names.slice(0, LISTED_FILES).join(", ") || "(none)"}`, ...starts]
    .filter(Boolean)
    .join("\n\n");
}
