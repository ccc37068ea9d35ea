import { type Stats, statSync } from "node:fs";
import type { Repository } from "./repository.ts";
import type { Found } from "./scan.ts";

/** Permission bits, which git does not keep, by path. A folder's path ends in a slash. */
export type Modes = Map<string, number>;

/** Stands for the mode that a new file or folder gets. Only other modes are stored. */
export const USUAL_MODE = -1;

/** The default modes: `executable` for a folder or program, and `plain` for any other file. */
export function usualModes(repository: Repository): { executable: number; plain: number } {
  const { mode } = statSync(repository.file("objects"));
  return { executable: mode & 0o777, plain: mode & 0o666 };
}

/** Updates `modes`, and returns the previous value of each mode that changed. */
export function updateModes(repository: Repository, modes: Modes, found: Found): Modes {
  const { executable, plain } = usualModes(repository);
  const modeOf = (stats: Stats | undefined): number => {
    if (!stats || stats.isSymbolicLink()) return USUAL_MODE;
    const mode = stats.mode & 0o777;
    return mode === (mode & 0o100 ? executable : plain) ? USUAL_MODE : mode;
  };
  const former: Modes = new Map();
  for (const [name, stats] of found) {
    const [before, now] = [modes.get(name) ?? USUAL_MODE, modeOf(stats)];
    if (before !== now) former.set(name, before);
    if (now === USUAL_MODE) modes.delete(name);
    else modes.set(name, now);
  }
  return former;
}
