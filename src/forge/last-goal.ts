import type { ChatRecord } from "../chat/record.ts";
import { Conflict } from "../util/errors.ts";

export function holdsUnshippedWork({ repository, goal, shipment, checkpoints }: ChatRecord): boolean {
  return Boolean(repository && checkpoints && goal?.changes?.files) && shipment?.goalId !== goal?.id;
}

export function refuseToLeaveUnshippedWork(record: ChatRecord): void {
  if (holdsUnshippedWork(record))
    throw new Conflict(
      "The last goal's work is not shipped. Send /ship first, or /goal clear to leave it in its folder.",
    );
}

/** The checkout has moved, so the last goal's start no longer says what its work is. */
export function leaveLastGoal(record: ChatRecord): void {
  record.checkpoints = undefined;
  if (record.shipment) Object.assign(record.shipment, { isLeft: true, following: undefined });
}
