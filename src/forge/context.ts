import type { ChatHandle } from "../chat/handle.ts";
import { Mirror } from "./mirror.ts";
import type { Repository, Shipment } from "./state.ts";

/** One operation on a chat's repository. */
export interface RepoContext {
  chat: ChatHandle;
  repository: Repository;
  signal: AbortSignal;
}

export type ShipmentContext = RepoContext & { shipment: Shipment };

export function withMirror<Result>(context: RepoContext, work: (mirror: Mirror) => Promise<Result>): Promise<Result> {
  return Mirror.use(context.repository.address, context.chat, context.signal, work);
}
