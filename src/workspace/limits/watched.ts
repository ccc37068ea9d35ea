import type { Family } from "../process/identity.ts";
import type { RunningCommand } from "../process/running.ts";

/** A command under watch. */
export interface Watched extends Pick<RunningCommand, "chat" | "command" | "kind" | "where"> {
  family: Family;
  /** By the file system's clock, which lags behind `Date.now`. */
  startedAt: number;
  output(): string;
  /** Resolves when all the command's processes have ended. */
  halt(): Promise<unknown>;
}

/** Why a command was ended. */
export interface Breach {
  /** A clause, such as "it filled the disk". */
  cause: string;
  /** What was done about it, and the fix. `show` formats a path. */
  details(show: (path: string) => string): string;
}

export function sizeText(bytes: number): string {
  return bytes >= 2 ** 30 ? `${(bytes / 2 ** 30).toFixed(1)} GB` : `${Math.round(bytes / 2 ** 20)} MB`;
}

export function sum<T>(items: readonly T[], amountOf: (item: T) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}
