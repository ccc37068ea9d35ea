import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { randomId } from "../../util/text.ts";
import { send } from "./end-processes.ts";

const IDLE_MS = 10_000;
const COMPLAINT_LENGTH = 300;
/** The most bytes that the shell adds to a script's output. */
export const TRAILER_BYTES: number = COMPLAINT_LENGTH * 4;

export interface Ended {
  /** Undefined when the shell itself was ended. */
  exitCode?: number;
  /** One character for each byte. */
  output: string;
  complaint: string;
}

/** A small shell in a session of its own, which runs one script at a time. */
export class ResidentShell {
  private readonly mark = randomId() + randomId();
  private readonly trailer = new RegExp(`${this.mark}(\\d+) (.*)${this.mark}$`, "s");
  private isSignalled = false;
  private isClosed = false;

  private constructor(
    readonly pid: number,
    private readonly child: ChildProcessByStdio<Writable, Readable, null>,
  ) {
    child.stdout.setEncoding("latin1").once("close", () => {
      this.isClosed = true;
    });
    // A shell that has died says so by closing. An idle one does not hold this process open.
    for (const socket of [child.stdin, child.stdout] as Socket[]) socket.on("error", () => {}).unref();
    child.unref();
  }

  /** `words` end in the shell, after any program that prepares its process. */
  static async start([program = "", ...parameters]: readonly string[]): Promise<ResidentShell> {
    const child = spawn(program, parameters, { cwd: "/", env: {}, detached: true, stdio: ["pipe", "pipe", "ignore"] });
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    return new ResidentShell(child.pid, child);
  }

  get isUsable(): boolean {
    return !this.isSignalled && !this.isClosed && this.child.exitCode === null && !this.child.signalCode;
  }

  /** Runs `script` in a subshell, so that nothing of it is left for the next. `onOutput` gets all its output so far. */
  async run(script: string, onOutput: (output: string) => void): Promise<Ended> {
    const { child, mark } = this;
    const stdout = child.stdout as Socket;
    let output = "";
    let recent = "";
    let finish = (_: Ended): void => {};
    const onClose = (): void => finish({ output: output.split(mark)[0] ?? "", complaint: "" });
    const onData = (chunk: string): void => {
      output += chunk;
      recent = recent.slice(-TRAILER_BYTES) + chunk;
      const [trailer, code, said = ""] = this.trailer.exec(recent) ?? [];
      if (!trailer) onOutput(output);
      if (!trailer || this.isSignalled) return;
      const complaint = Buffer.from(said, "latin1").toString();
      finish({ exitCode: Number(code), output: output.slice(0, -trailer.length), complaint });
    };
    stdout.on("data", onData).on("close", onClose).ref();
    child.stdin.write(
      `{ said=$(exec 2>&1 >&3 3>&- </dev/null; ${script}); } 3>&1; printf '${mark}%s %.${COMPLAINT_LENGTH}s${mark}' $? "$said"\n`,
    );
    const ended = await new Promise<Ended>((resolve) => {
      finish = resolve;
      if (this.isClosed) onClose();
    });
    stdout.off("data", onData).off("close", onClose).unref();
    return ended;
  }

  /** Signals the shell and all in its process group. It is not used again. */
  kill(signal: NodeJS.Signals): void {
    this.isSignalled = true;
    send(-this.pid, signal);
  }

  dismiss(): void {
    this.child.stdin.end();
  }
}

/** Keeps shells between their uses, for a while. There are as many as were lately in use at once. */
export class ResidentShells {
  private readonly idle = new Map<ResidentShell, NodeJS.Timeout>();

  constructor(private readonly words: readonly string[]) {}

  async take(): Promise<ResidentShell> {
    for (const [shell, timer] of this.idle) {
      this.idle.delete(shell);
      clearTimeout(timer);
      if (shell.isUsable) return shell;
    }
    return ResidentShell.start(this.words);
  }

  giveBack(shell: ResidentShell): void {
    const dismiss = (): void => {
      this.idle.delete(shell);
      shell.dismiss();
    };
    if (shell.isUsable) this.idle.set(shell, setTimeout(dismiss, IDLE_MS).unref());
  }
}
