import type { Refusal } from "../../util/errors.ts";
import { literal } from "../../util/markdown.ts";
import { ForgeError } from "../hosts/forge.ts";
import { type Look, linkOf, pauseOf, stopFollowing, store } from "./look.ts";

/** After this many failed looks in a row the user is told, and after the second number following ends. */
const FAILED_LOOKS = { told: 3, most: 10 };
const LONGEST_PAUSE_MS = 3_600_000;

/** Puts the next look off. A rate limit is waited out, and is no failure. */
export async function afterFailure(current: Look, error: Refusal): Promise<void> {
  const retryAt = error instanceof ForgeError ? error.retryAt : undefined;
  const failures = current.following.failures + (retryAt ? 0 : 1);
  const reason = literal(error.message);
  if (failures >= FAILED_LOOKS.most)
    return stopFollowing(current, `${reason} Until the next /ship, I no longer follow the pull request`, "alert");
  const pauseMs = Math.min(LONGEST_PAUSE_MS, pauseOf(current, current.following) * 2 ** failures);
  await store(current, (edit, _shipment, following) => {
    Object.assign(following, { failures, nextLookAt: retryAt ?? edit.now + pauseMs });
    if (following.tap) following.tap.ready = undefined;
    if (!retryAt && failures === FAILED_LOOKS.told)
      edit.post(`I cannot follow the pull request for now, and keep trying. ${reason}\n${linkOf(current)}`, {
        tone: "info",
      });
  });
}
