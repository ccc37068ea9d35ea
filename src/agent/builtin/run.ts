import type { Model } from "../../model/model.ts";
import type { Turn, TurnHost } from "../agent.ts";

export type Run = Turn & TurnHost & { model: Model; signal: AbortSignal };
