import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { ModelError } from "../../model/model.ts";
import { findProgram, realPath } from "../../workspace/paths.ts";
import { quoted } from "../../workspace/process/quoting.ts";
import type { Attached } from "../../workspace/types.ts";
import { type AgentSettings, PROFILES, type Use } from "./profiles.ts";
import { hasTools, type Run } from "./run.ts";

/** The command that starts the agent, without its profile's arguments. Undefined if the agent is not installed. */
export function commandOf({ name, command }: AgentSettings): string | undefined {
  const program = command ? undefined : findProgram(PROFILES[name].program);
  return command ?? (program && quoted(program));
}

export function describeMissing({ name }: AgentSettings): string {
  const profile = PROFILES[name];
  return `${profile.program} is not on the PATH. Install it with: npm install -g ${profile.package}`;
}

export function useOf(run: Run): Use {
  const { isReview = false, dollarsLeft, workspace, settings } = run;
  const inherited = { ...process.env, ...settings.variables };
  return { hasTools: hasTools(run), isReview, dollarsLeft, scratchpad: workspace.scratchpad, inherited };
}

export async function launch(run: Run): Promise<Attached> {
  const { settings, profile, workspace, signal } = run;
  const program = commandOf(settings);
  if (!program) throw new ModelError(`${describeMissing(settings)}.`, { kind: "fatal" });
  // A reviewer without tools has no copy to work on, so it is kept away from the project.
  const folder = run.isReview && run.tools.length === 0 ? join(settings.state, "empty") : undefined;
  mkdirSync(folder ?? settings.state, { recursive: true, mode: 0o700 });
  // The agent may be installed in a folder that the sandbox hides, such as under /tmp.
  const installed = /^.*?\/node_modules(?=\/)/.exec(realPath(findProgram(profile.program) ?? "/"))?.[0];
  return workspace.attach(settings.command ?? [program, ...profile.arguments].join(" "), {
    signal,
    folder,
    nestsSandbox: profile.nestsSandbox,
    variables: { ...settings.variables, ...profile.home(settings.state), ...profile.variables(useOf(run)) },
    writable: [settings.state],
    readable: installed ? [installed] : [],
  });
}
