import { findProgram } from "../paths.ts";
import { exported, quoted } from "./quoting.ts";
import { type Ended, ResidentShells, TRAILER_BYTES } from "./resident-shell.ts";

const TIMEOUT_MS = 120_000;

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
 * Starts programs from small shells that it keeps for a while. Node.js starts a child by forking, which halts every
 * chat for a time that grows with the gateway's memory, and a turn takes a dozen children.
 */
export class Launcher {
  private readonly shells = new ResidentShells(["/bin/sh"]);
  private sandboxShells: Promise<ResidentShells | undefined> | undefined;

  /** A sandbox dies with its parent, so these shells die with Goalpost. There are none without util-linux's setpriv. */
  shellsForSandboxes(): Promise<ResidentShells | undefined> {
    if (!this.sandboxShells) {
      const words = [findProgram("setpriv") ?? "/usr/bin/setpriv", "--pdeathsig", "KILL", "/bin/sh"];
      this.sandboxShells = this.run({ words, folder: "/", variables: {}, maxBytes: 0 }).then(
        ({ exitCode }) => (exitCode === 0 ? new ResidentShells(words) : undefined),
        () => undefined,
      );
    }
    return this.sandboxShells;
  }

  /** Runs one of Goalpost's own short programs, and settles only when it has ended. An early end gives no exit code. */
  async run({ words, folder, variables, inputFile = "/dev/null", maxBytes, signal }: Launch): Promise<Ended> {
    const shell = await this.shells.take();
    const script = `cd ${quoted(folder)} && ${exported(variables)} && exec ${words.map(quoted).join(" ")} <${quoted(inputFile)}`;
    const end = (): void => {
      if (shell.isUsable) shell.kill("SIGTERM");
    };
    const running = shell.run(script, (output) => output.length > maxBytes + TRAILER_BYTES && end());
    const timer = setTimeout(end, TIMEOUT_MS);
    signal?.addEventListener("abort", end);
    if (signal?.aborted) end();
    const result = await running;
    clearTimeout(timer);
    signal?.removeEventListener("abort", end);
    this.shells.giveBack(shell);
    return result;
  }
}
