import { isDeepStrictEqual } from "node:util";
import { installedAgents } from "../agent/acp/index.ts";
import type { Agent } from "../agent/agent.ts";
import { builtinAgent } from "../agent/builtin/index.ts";
import type { Parts } from "../gateway/parts.ts";
import { createModel } from "../model/index.ts";
import type { ModelSettings } from "../model/model.ts";
import type { Settings } from "../settings/settings.ts";
import type { Log } from "../util/log.ts";

export function agentsFor(settings: Settings, log: Log): Pick<Parts, "models" | "installed" | "judge" | "fallback"> {
  const { model, otherModels, fallbackModel, judge, judgeAgent, fallbackAgent } = settings;
  const builtin = (each: ModelSettings): Agent =>
    builtinAgent(createModel(each, { log, fallback: each === fallbackModel ? undefined : fallbackModel }));
  const models = new Map((model.name ? [model, ...otherModels] : []).map((each) => [each.name, builtin(each)]));
  const agentOf = installedAgents(settings.agentConcurrency);
  const installed = new Map(settings.installed.map((each) => [each.name as string, agentOf(each)]));
  // One instance learns what the provider refuses once, for both roles.
  const builtinJudge = isDeepStrictEqual(judge, model) ? models.get(model.name) : judge && builtin(judge);
  const name = fallbackAgent === "builtin" ? model.name : (fallbackAgent ?? "");
  const standIn = (fallbackAgent === "builtin" ? models : installed).get(name);
  const fallback = standIn && { name, worker: standIn, judge: standIn };
  return { models, installed, judge: installed.get(judgeAgent) ?? builtinJudge, fallback };
}

/** Such as `claude`, or the built-in agent's model. */
export function nameOfWorker({ agents: [agent], model }: Settings): string {
  return !agent || agent === "builtin" ? model.name : agent;
}
