import { quoted } from "./quoting.ts";
import { type Ended, ResidentShell, TRAILER_BYTES } from "./resident-shell.ts";

const TIMEOUT_MS = 10 * 60_000;
const IDLE_MS = 10_000;

interface Launch {
  /** The program and its arguments. */
  words: string[];
  folder: string;
  variables: Record<string, string>;
  inputFile?: string;
  /** The program is ended once it has printed more than this. */
  maxBytes: number;
  signal?: AbortSignal;
}

/**
 * Runs git and mkfifo from small shells, and keeps each shell for a while. Node.js starts a child by forking, which
 * halts every chat for a time that grows with the gateway's memory, and a turn runs git many times.
 */
export class Launcher {
  private readonly idle = new Map<ResidentShell, NodeJS.Timeout>();

  /** Settles only when the program has ended. A program that was ended early has no exit code. */
  async run({ words, folder, variables, inputFile = "/dev/null", maxBytes, signal }: Launch): Promise<Ended> {
    const shell = await this.take();
    const exports = Object.entries(variables).map(([name, value]) => `export ${name}=${quoted(value)} && `);
    const script = `cd ${quoted(folder)} && ${exports.join("")}exec ${words.map(quoted).join(" ")} <${quoted(inputFile)}`;
    const end = (): void => shell.kill();
    const running = shell.run(script, (output) => output.length > maxBytes + TRAILER_BYTES && end());
    const timer = setTimeout(end, TIMEOUT_MS);
    signal?.addEventListener("abort", end);
    if (signal?.aborted) end();
    const result = await running;
    clearTimeout(timer);
    signal?.removeEventListener("abort", end);
    this.giveBack(shell);
    return result;
  }

  private async take(): Promise<ResidentShell> {
    for (const [shell, timer] of this.idle) {
      this.idle.delete(shell);
      clearTimeout(timer);
      if (shell.isUsable) return shell;
    }
    return ResidentShell.start();
  }

  private giveBack(shell: ResidentShell): void {
    const dismiss = (): void => {
      this.idle.delete(shell);
      shell.dismiss();
    };
    if (shell.isUsable) this.idle.set(shell, setTimeout(dismiss, IDLE_MS).unref());
  }
}
