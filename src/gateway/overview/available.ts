import pTimeout from "p-timeout";

/** How long a response waits for optional details from the chat's machine. */
const OPTIONAL_WAIT_MS = 1000;

/** Resolves to undefined on a failure or delay, so that stored data still shows while a machine is away. */
export function ifAvailable<Value>(lookup: Promise<Value>): Promise<Value | undefined> {
  return pTimeout(lookup, { milliseconds: OPTIONAL_WAIT_MS }).catch(() => undefined);
}
