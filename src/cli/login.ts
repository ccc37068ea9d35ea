import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { commandOf, describeMissing } from "../agent/acp/launch.ts";
import { type AgentSettings, PROFILES } from "../agent/acp/profiles.ts";
import { Refusal } from "../util/errors.ts";
import { withoutSecrets } from "../workspace/process/environment.ts";
import { quoted } from "../workspace/process/quoting.ts";
import { EXIT } from "./exit.ts";
import { loadDespitePort } from "./parts.ts";
import { adoptVariables } from "./process-variables.ts";

/** The vendor's program does all of it. Goalpost only says where its state belongs. */
export async function login(
  name: AgentSettings["name"],
  words: string[],
  { config }: { config?: string },
): Promise<number> {
  const environment = { ...process.env, GOALPOST_AGENT: name };
  const { settings } = loadDespitePort({ config, useCurrentFolder: true, environment, cwd: process.cwd() });
  await adoptVariables(settings);
  const agent = settings.installed.find((each) => each.name === name) as AgentSettings;
  const profile = PROFILES[name];
  const program = commandOf(agent);
  if (!program) throw new Refusal(describeMissing(agent));
  mkdirSync(agent.state, { recursive: true, mode: 0o700 });
  const given = words.length > 0 ? words : profile.login;
  console.log(`Goalpost uses the agent you have installed and signed in to. It keeps its login in ${agent.state}.`);
  console.log(`Check that its terms allow unattended use, and by whom: ${profile.terms}`);
  // Other agents have no known command for it, so the user gets a shell with the agent's home.
  if (given.length === 0) console.log("Start the agent in this shell and sign in. Then type exit.");
  const line = given.map(quoted).join(" ");
  const command = name === "acp" ? line || quoted(process.env.SHELL ?? "sh") : `${program} ${line}`;
  const env = {
    ...withoutSecrets(process.env, settings.secrets, []),
    ...agent.variables,
    ...profile.home(agent.state),
  };
  const { status } = spawnSync(command, { shell: true, stdio: "inherit", cwd: agent.state, env });
  if (status === 0) console.log("Next: goalpost doctor");
  return status === 0 ? EXIT.ok : EXIT.unfinished;
}
