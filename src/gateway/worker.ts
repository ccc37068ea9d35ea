import type { Agent } from "../agent/agent.ts";
import type { Chat } from "../chat/chat.ts";
import type { ChatRecord } from "../chat/record.ts";
import { isUnfinished } from "../goal/goal.ts";
import type { Role } from "../goal/handover.ts";
import { code } from "../util/markdown.ts";
import type { Casting } from "../work/job.ts";
import type { Parts } from "./parts.ts";

type Choices = Pick<ChatRecord, "agent" | "model">;

/** The agent that the chat has picked, with its name for users: `claude`, or the built-in agent's model. */
export function pickedBy(
  { agent, model }: Choices,
  { installed, models, settings }: Parts,
): { name: string; agent: Agent } {
  const name = settings.agents.find((each) => each === agent) ?? settings.agents[0] ?? "";
  const modelName = model !== undefined && models.has(model) ? model : settings.model.name;
  const own = installed.get(name);
  return own ? { name, agent: own } : { name: modelName, agent: models.get(modelName) as Agent };
}

/** Who works and who judges now. The fallback agent stands in for one that has reached a usage limit. */
export function castOf(
  record: ChatRecord,
  parts: Parts,
): { worker: Agent; judge?: Agent; casting: Record<Role, Casting> } {
  const { fallback, judge, settings } = parts;
  const { goal } = record;
  const { name: workersName, agent: worker } = pickedBy(record, parts);
  const keepsLimit = goal?.contract.limits.cost === undefined || fallback?.worker.reportsCost;
  const castingOf = (role: Role, from = ""): Casting => {
    if (!fallback || fallback.name === from || !keepsLimit || !isUnfinished(goal)) return {};
    const { from: resting, until = 0 } = goal?.handovers?.[role] ?? {};
    return resting === from && until > Date.now()
      ? { standsInUntil: until }
      : { fallback: { from, to: fallback.name } };
  };
  const judgesName = settings.judgeAgent === "builtin" ? settings.judge?.name : settings.judgeAgent;
  const casting = { worker: castingOf("worker", workersName), judge: castingOf("judge", judgesName) };
  return {
    worker: fallback && casting.worker.standsInUntil ? fallback.worker : worker,
    judge: casting.judge.standsInUntil ? fallback?.judge : judge,
    casting,
  };
}

/** Resets the chat's agent or model if the operator no longer offers it. */
export async function dropStaleChoices(chat: Chat, { models, settings }: Parts): Promise<void> {
  const offered: Record<keyof Choices, string[]> = { agent: settings.agents, model: [...models.keys()] };
  for (const kind of ["agent", "model"] as const) {
    const chosen = chat.record[kind];
    if (chosen === undefined || offered[kind].includes(chosen)) continue;
    const instead = offered[kind][0] ?? settings.agents[0] ?? "";
    await chat.update((edit) => {
      edit.record[kind] = undefined;
      edit.post(`${code(chosen)} is no longer on offer, so this chat uses ${code(instead)}.`, { tone: "info" });
    });
  }
}
