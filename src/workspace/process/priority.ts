import { writeFileSync } from "node:fs";
import { getPriority, setPriority } from "node:os";

const STEPS_DOWN = 5;
const LOWEST = 19;

/** Lets the gateway answer ahead of this new session's processes, which still get all the time that it leaves. */
export function lowerPriority(leader: number): void {
  try {
    const nice = Math.min(getPriority() + STEPS_DOWN, LOWEST);
    setPriority(leader, nice);
    // Outside a container or service, Linux may share time between sessions first, whatever their processes' values.
    writeFileSync(`/proc/${leader}/autogroup`, String(nice), { flag: "r+" });
  } catch {
    // The process has ended, or the system has no such setting or refuses it. Only speed depends on it.
  }
}
