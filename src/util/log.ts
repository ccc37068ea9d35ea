import { type Logger, pino } from "pino";
import type { Mask } from "./secrets.ts";

export type Log = Pick<Logger, "debug" | "info" | "warn" | "error">;

/** Logs to standard error: JSON lines for a log collector, plain lines for a person. */
export function createLog(level: string, mask: Mask, plain: boolean = process.stderr.isTTY): Log {
  const write = (line: string): void => void process.stderr.write(mask(plain ? readable(line) : line));
  return pino({ level, base: undefined, formatters: { level: (label) => ({ level: label }) } }, { write });
}

function readable(line: string): string {
  const { level, time: _time, msg, err, ...fields } = JSON.parse(line);
  const details = Object.entries({ ...fields, error: err?.message }).filter(([, value]) => value !== undefined);
  const suffix = details.map(([name, value]) => ` ${name}=${JSON.stringify(value)}`).join("");
  return `${level === "info" ? "" : `${level}: `}${msg}${suffix}\n`;
}
