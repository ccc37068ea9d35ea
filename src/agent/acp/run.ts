import type { Turn, TurnHost } from "../agent.ts";
import type { AgentSettings, Profile } from "./profiles.ts";

export type Run = Turn & TurnHost & { settings: AgentSettings; profile: Profile; signal: AbortSignal };

export function hasTools({ wordsOnly, tools }: Run): boolean {
  return !wordsOnly && tools.length > 0;
}
