export const HOUR = 3_600_000;

/** Settings whose quiet hours began an hour ago, and end in three. */
export function quietNow() {
  const at = (hours: number) => new Date(Date.now() + hours * HOUR).toISOString().slice(11, 16);
  return { GOALPOST_QUIET_HOURS: `${at(-1)}-${at(3)}`, GOALPOST_TIME_ZONE: "UTC" };
}
