import { join } from "node:path";
import { type AgentName, PROFILES } from "../agent/acp/profiles.ts";
import type { Settings } from "./settings.ts";
import type { Values } from "./table.ts";

type Agents = Pick<Settings, "agents" | "judgeAgent" | "installed" | "agentConcurrency">;

/** `texts` holds every variable, including those that are not settings. */
export function agentsOf(
  values: Values,
  texts: Record<string, string>,
  dataDir: string,
): { agents: Agents; problems: string[]; warnings: string[] } {
  const listed = (values.GOALPOST_AGENTS ?? []).map((name) => name.toLowerCase() as AgentName);
  const main = values.GOALPOST_AGENT ?? "builtin";
  const agents = [...new Set<AgentName>([main, ...listed, ...(values.GOALPOST_MODEL ? ["builtin" as const] : [])])];
  const judgeAgent =
    values.GOALPOST_JUDGE_AGENT ?? (values.GOALPOST_MODEL || values.GOALPOST_JUDGE_MODEL ? "builtin" : main);
  const names = [...new Set([...agents, judgeAgent])].filter((name) => name !== "builtin");
  const variables = Object.fromEntries(
    (values.GOALPOST_AGENT_VARIABLES ?? []).flatMap((name) => (texts[name] ? [[name, texts[name]]] : [])),
  );
  const installed = names.map((name) => ({
    name,
    command: name === "acp" ? values.GOALPOST_AGENT_COMMAND : undefined,
    state: join(dataDir, "agents", name),
    variables,
    silenceMs: Math.round((values.GOALPOST_AGENT_SILENCE_SECONDS ?? 600) * 1000),
  }));

  const cannotAsk = names.find((name) => name !== "acp" && !PROFILES[name].asksAlways);
  const problems = [
    names.includes("acp") &&
      !values.GOALPOST_AGENT_COMMAND &&
      "GOALPOST_AGENT_COMMAND is not set. The agent acp needs one, such as: gemini --acp",
    names.length > 0 &&
      values.GOALPOST_SANDBOX_NETWORK === false &&
      `GOALPOST_SANDBOX_NETWORK is off, but ${names[0]} needs the network for its model. Remove one of them.`,
    cannotAsk &&
      values.GOALPOST_APPROVALS === "always" &&
      `GOALPOST_APPROVALS is always, but ${cannotAsk} cannot ask for every command. Set it to risky, or use another agent.`,
  ].filter((problem) => typeof problem === "string");
  const users = [values.TELEGRAM_ALLOWED_USERS, values.DISCORD_ALLOWED_USERS];
  const isShared = users.some((ids = []) => ids.length > 1) || Boolean(values.DISCORD_ALLOWED_ROLES?.length);
  const warnings = (isShared ? names : []).map(
    (name) =>
      `Several people may use this bot, and all would share one login of ${name}. A personal plan rarely allows that: see ${PROFILES[name].terms}`,
  );
  return {
    agents: { agents, judgeAgent, installed, agentConcurrency: values.GOALPOST_AGENT_CONCURRENCY ?? 2 },
    problems,
    warnings,
  };
}
