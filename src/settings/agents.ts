import { join } from "node:path";
import { type AgentName, PROFILES } from "../agent/acp/profiles.ts";
import type { Settings } from "./settings.ts";
import type { Problem, Values } from "./table.ts";

type Agents = Pick<Settings, "agents" | "judgeAgent" | "fallbackAgent" | "installed" | "agentConcurrency">;

/** `texts` holds every variable, including those that are not settings. */
export function agentsOf(
  values: Values,
  texts: Record<string, string>,
  dataDir: string,
): { agents: Agents; problems: Problem[]; warnings: string[] } {
  const listed = (values.GOALPOST_AGENTS ?? []).map((name) => name.toLowerCase() as AgentName);
  const main = values.GOALPOST_AGENT ?? "builtin";
  const agents = [...new Set<AgentName>([main, ...listed, ...(values.GOALPOST_MODEL ? ["builtin" as const] : [])])];
  const judgeAgent =
    values.GOALPOST_JUDGE_AGENT ?? (values.GOALPOST_MODEL || values.GOALPOST_JUDGE_MODEL ? "builtin" : main);
  const fallbackAgent = values.GOALPOST_FALLBACK_AGENT;
  const names = [...new Set([...agents, judgeAgent, fallbackAgent ?? main])].filter((name) => name !== "builtin");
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
  const problems: Problem[] = [];
  const report = (setting: string, fault: string): void => void problems.push({ setting, text: `${setting} ${fault}` });
  if (names.includes("acp") && !values.GOALPOST_AGENT_COMMAND)
    report("GOALPOST_AGENT_COMMAND", "is not set. The agent acp needs one, such as: gemini --acp");
  if (fallbackAgent === "builtin" && !values.GOALPOST_MODEL)
    report(
      "GOALPOST_FALLBACK_AGENT",
      "is builtin, which needs a model. Set GOALPOST_MODEL, or name an installed agent.",
    );
  if (names.length > 0 && values.GOALPOST_SANDBOX_NETWORK === false)
    report("GOALPOST_SANDBOX_NETWORK", `is off, but ${names[0]} needs the network for its model. Remove one of them.`);
  if (cannotAsk && values.GOALPOST_APPROVALS === "always")
    report(
      "GOALPOST_APPROVALS",
      `is always, but ${cannotAsk} cannot ask for every command. Set it to risky, or use another agent.`,
    );
  const users = [values.TELEGRAM_ALLOWED_USERS, values.DISCORD_ALLOWED_USERS];
  const isShared = users.some((ids = []) => ids.length > 1) || Boolean(values.DISCORD_ALLOWED_ROLES?.length);
  const warnings = (isShared ? names : []).map(
    (name) =>
      `Several people may use this bot, and all would share one login of ${name}. A personal plan rarely allows that: see ${PROFILES[name].terms}`,
  );
  return {
    agents: { agents, judgeAgent, fallbackAgent, installed, agentConcurrency: values.GOALPOST_AGENT_CONCURRENCY ?? 2 },
    problems,
    warnings,
  };
}
