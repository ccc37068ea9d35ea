import { type Logger, pino } from "pino";
import { type Mask, maskStrings } from "./secrets.ts";

export interface Log extends Pick<Logger, "debug" | "info" | "warn" | "error"> {
  /** Writes a line to standard output at any log level, for whoever runs Goalpost. */
  print(line: string): void;
}

/** Logs to standard error: JSON lines for a log collector, plain lines for a person. */
export function createLog(
  level: string,
  mask: Mask,
  plain = false,
  output: Pick<NodeJS.Process, "stdout" | "stderr"> = process,
): Log {
  const write = (line: string): void => {
    // Each value is masked by itself, so that the line stays JSON.
    const entry = maskStrings(JSON.parse(line), mask);
    output.stderr.write(plain ? readable(entry) : `${JSON.stringify(entry)}\n`);
  };
  const logger = pino({ level, base: undefined, formatters: { level: (label) => ({ level: label }) } }, { write });
  return Object.assign(logger, { print: (line: string) => void output.stdout.write(`${line}\n`) });
}

function readable(entry: Record<string, unknown> & { err?: Error }): string {
  const { level, time: _time, msg, err, ...fields } = entry;
  const details = Object.entries({ ...fields, error: err?.message }).filter(([, value]) => value !== undefined);
  const suffix = details.map(([name, value]) => ` ${name}=${JSON.stringify(value)}`).join("");
  return `${level === "info" ? "" : `${level}: `}${msg}${suffix}\n`;
}
