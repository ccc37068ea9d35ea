import { join } from "node:path/posix";
import { lexer, walkTokens } from "marked";
import { parse as parseYaml } from "yaml";
import { parseScript } from "../../workspace/sandbox/shell-syntax.ts";
import { attempt, type Base, tableAt, textsSchema } from "./base.ts";

const MAX_WORKFLOWS = 20;
const MAX_HINTS = 200;
/** Matches `.github/workflows/ci.yml`. */
const WORKFLOW = /^\.(github|gitea|forgejo)\/workflows\/[^/]+\.ya?ml$/;
/** Matches a word that needs no quotes, and holds no variable or placeholder. */
const PLAIN = /^[\w@:=./,+-]+$/;

/** A command that the project's CI runs, or that its `AGENTS.md` shows. */
export interface Hint {
  words: string[];
  folder: string;
  /** `AGENTS.md`, or the name of the CI job. */
  source: string;
}

export const AGENTS = "AGENTS.md";

/** In the order in which they are written. Nothing here is trusted yet. */
export async function hintsIn(base: Base, top: string): Promise<Hint[]> {
  const hints: Hint[] = [];
  walkTokens(lexer(await base.read(top, AGENTS)), (token) => {
    if (token.type === "code" || token.type === "codespan")
      for (const line of token.text.split("\n")) hints.push(...commandsIn(line.replace(/^\s*\$ /, ""), top, AGENTS));
  });
  for (const path of base.paths.filter((each) => WORKFLOW.test(each)).slice(0, MAX_WORKFLOWS))
    hints.push(...ofWorkflow(await yamlAt(base, path), path));
  for (const [name, job] of Object.entries(await yamlAt(base, ".gitlab-ci.yml"))) {
    const { script } = tableAt(job);
    hints.push(...commandsIn(typeof script === "string" ? script : textsSchema.parse(script).join("\n"), ".", name));
  }
  return hints.slice(0, MAX_HINTS);
}

async function yamlAt(base: Base, path: string): Promise<Record<string, unknown>> {
  const text = await base.read(path);
  return tableAt(attempt(() => parseYaml(text, { logLevel: "error" })));
}

/** Only a workflow that runs for a change says how changes are checked. */
function ofWorkflow(workflow: Record<string, unknown>, path: string): Hint[] {
  const { on } = workflow;
  const events = typeof on === "string" ? [on] : [...textsSchema.parse(on), ...Object.keys(tableAt(on))];
  if (!events.some((event) => /^(push|pull_request|workflow_call)$/.test(event))) return [];
  return Object.entries(tableAt(workflow, "jobs")).flatMap(([name, job]) => {
    const { steps } = tableAt(job);
    return (Array.isArray(steps) ? steps : []).flatMap((step) => {
      const { run, "continue-on-error": mayFail } = tableAt(step);
      const places = [tableAt(step), tableAt(job, "defaults", "run"), tableAt(workflow, "defaults", "run")];
      const folder = places.map((place) => place["working-directory"]).find((each) => typeof each === "string");
      return typeof run === "string" && mayFail !== true ? commandsIn(run, folder ?? ".", `${path} ${name}`) : [];
    });
  });
}

function commandsIn(text: string, start: string, source: string): Hint[] {
  let folder = start;
  return parseScript(text).flatMap((step) => {
    if (Array.isArray(step)) return [];
    const { words } = step;
    if (words[0] === "cd") folder = join(folder, words[1] ?? "~");
    const isPlain = words.length > 0 && words[0] !== "cd" && words.every((word) => PLAIN.test(word));
    return isPlain && !/<[\w -]+>/.test(text) ? { words, folder: join(folder, ".").replace(/\/$/, ""), source } : [];
  });
}
