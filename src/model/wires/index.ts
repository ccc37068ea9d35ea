import type { ModelSettings } from "../model.ts";
import type { Wire } from "../wire.ts";

/** Each SDK takes a quarter of the start-up time to load, so it is imported at its first request. */
export async function wireOf(api: ModelSettings["api"]): Promise<Wire> {
  if (api === "messages") return (await import("./messages.ts")).messages;
  return api === "chat" ? (await import("./chat.ts")).chat : (await import("./responses.ts")).responses;
}
