import type { ChatHandle } from "../chat/handle.ts";
import type { Repository, Shipment } from "./state.ts";

/** One operation on a chat's repository. */
export interface RepoContext {
  chat: ChatHandle;
  repository: Repository;
  signal: AbortSignal;
}

export type ShipmentContext = RepoContext & { shipment: Shipment };
