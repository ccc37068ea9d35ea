import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { randomId } from "../../util/text.ts";
import { send } from "./end-processes.ts";

const COMPLAINT_LENGTH = 300;
/** The most bytes that the shell adds to a script's output. */
export const TRAILER_BYTES: number = COMPLAINT_LENGTH * 4;

export interface Ended {
  /** Undefined when the shell itself was ended. */
  exitCode?: number;
  /** One character for each byte. */
  output: string;
  /** The start of what was written to standard error. */
  complaint: string;
}

/** A small shell in a session of its own, which runs one script at a time. */
export class ResidentShell {
  private readonly mark = randomId() + randomId();
  private readonly trailer = new RegExp(`${this.mark}(\\d+) (.*)${this.mark}$`, "s");
  private isSignalled = false;
  private isClosed = false;

  private constructor(
    private readonly pid: number,
    private readonly child: ChildProcessByStdio<Writable, Readable, null>,
  ) {
    child.stdout.setEncoding("latin1").once("close", () => {
      this.isClosed = true;
    });
    // A shell's death shows as `close`, so errors can be ignored. An idle shell must not keep Goalpost running.
    for (const socket of [child.stdin, child.stdout] as Socket[]) socket.on("error", () => {}).unref();
    child.unref();
  }

  static async start(): Promise<ResidentShell> {
    const child = spawn("/bin/sh", { cwd: "/", env: {}, detached: true, stdio: ["pipe", "pipe", "ignore"] });
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    return new ResidentShell(child.pid, child);
  }

  get isUsable(): boolean {
    return !this.isSignalled && !this.isClosed && this.child.exitCode === null && !this.child.signalCode;
  }

  /** Runs `script` in a subshell, so that the next script inherits nothing. `onOutput` gets all the output so far. */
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

  /** Ends the shell and its script. */
  kill(): void {
    if (this.isUsable) send(-this.pid, "SIGTERM");
    this.isSignalled = true;
  }

  dismiss(): void {
    this.child.stdin.end();
  }
}
