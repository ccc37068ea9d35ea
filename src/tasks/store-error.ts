import { StoreError } from "../store/store.ts";

/** For work before a message is stored. The chat's inbox must meet the failure itself, since it ends the work when a /stop may be held up. */
export function skipStoreError(error: unknown): undefined {
  if (!(error instanceof StoreError)) throw error;
}
