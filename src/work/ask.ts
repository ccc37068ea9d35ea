import { type Agent, freshHistory, type Turn, type TurnHost } from "../agent/agent.ts";
import type { Usage } from "../model/model.ts";
import type { Workspace } from "../workspace/types.ts";

const ATTEMPTS = 2;

export type Question = Pick<Turn, "id" | "instructions" | "prompt" | "answerSchema">;

export interface Asking extends Pick<TurnHost, "idle"> {
  signal: AbortSignal;
  onUsage(usage: Usage): Promise<void>;
}

/** One answer, without tools and without the chat's conversation. So the agent knows only what the question holds. */
export async function askOnce(
  agent: Agent,
  question: Question,
  workspace: Workspace,
  { signal, onUsage, idle }: Asking,
): Promise<string> {
  const host: TurnHost = {
    history: freshHistory(),
    window: { size: Infinity },
    emit: (event) => (event.type === "usage" ? onUsage(event.usage) : undefined),
    approve: async () => {},
    mayContinue: async () => true,
    reminder: async () => "",
    idle,
  };
  const turn = { workspace, tools: [], maxSteps: 1, attempts: ATTEMPTS, isPromptWhole: true, isReview: true };
  return (await agent.run({ ...turn, ...question }, host, signal)).reply;
}
