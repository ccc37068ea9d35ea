import { findProgram } from "../paths.ts";
import type { Shell } from "../process/shell.ts";

const SEARCH_MS = 10_000;
const MAX_PORTS = 2000;
const MAX_BYTES = 1024 * 1024;
/** Installed and built files hold most numbers somewhere. */
const SKIPPED_FOLDERS = [".git", "node_modules", ".venv", "venv", "site-packages", "vendor", "target", ".next"];
const SKIPPED_FILES = ["*.lock", "*-lock.*", "*.svg", "*.map"];

export function portsIn(text: string, ports: readonly number[]): number[] {
  const numbers = new Set(text.match(/\b\d{2,5}\b/g));
  return ports.filter((port) => numbers.has(String(port)));
}

/** The ports whose number stands in a text file in `folder`. A search that cannot finish counts them all. */
export async function portsNamedIn(
  { launcher }: Shell,
  folder: string,
  ports: readonly number[],
  signal: AbortSignal,
): Promise<number[]> {
  if (ports.length === 0 || ports.length > MAX_PORTS) return [...ports];
  const words = [
    findProgram("grep") ?? "/usr/bin/grep",
    "-rIFwohs",
    "--devices=skip",
    ...SKIPPED_FOLDERS.map((name) => `--exclude-dir=${name}`),
    ...SKIPPED_FILES.map((name) => `--exclude=${name}`),
    ...["-e", ports.join("\n"), "."],
  ];
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), SEARCH_MS);
  const limits = { maxBytes: MAX_BYTES, signal: AbortSignal.any([signal, timeout.signal]) };
  const { exitCode, output, complaint } = await launcher
    .run({ words, folder, variables: { LC_ALL: "C" }, ...limits })
    .finally(() => clearTimeout(timer));
  signal.throwIfAborted();
  return exitCode === undefined || complaint ? [...ports] : portsIn(output, ports);
}
