import { getPriority, setPriority } from "node:os";

const STEPS_DOWN = 5;
const LOWEST = 19;

/**
 * Lets the gateway answer ahead of a command and all that it starts, such as a build's many compilers. Goalpost's own
 * git keeps its priority, since /stop waits for the checkpoint after an interrupted command.
 */
export function lowerPriority(pid: number): void {
  try {
    setPriority(pid, Math.min(getPriority() + STEPS_DOWN, LOWEST));
  } catch {
    // The process has ended already, or its priority is lower already.
  }
}
