import pTimeout from "p-timeout";

/** Longer than the drivers' own timeouts, whose errors say more. */
const DEADLINE_SECONDS = 8;

/** A frozen server neither answers nor hangs up. */
export function withDeadline<T>(work: Promise<T>): Promise<T> {
  return pTimeout(work, { milliseconds: DEADLINE_SECONDS * 1000, message: `no answer in ${DEADLINE_SECONDS} s` });
}
