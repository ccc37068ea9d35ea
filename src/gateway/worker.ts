import type { Agent } from "../agent/agent.ts";
import type { Chat } from "../chat/chat.ts";
import type { ChatRecord } from "../chat/record.ts";
import { code } from "../util/markdown.ts";
import type { Parts } from "./parts.ts";

type Choices = Pick<ChatRecord, "agent" | "model">;

export function workerOf({ agent, model }: Choices, { installed, models, settings }: Parts): Agent {
  const name = settings.agents.find((each) => each === agent) ?? settings.agents[0] ?? "";
  return (installed.get(name) ?? models.get(model ?? "") ?? models.get(settings.model.name)) as Agent;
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
