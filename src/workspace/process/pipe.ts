import { closeSync, constants, openSync, readSync, rmSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { codeOf } from "../../util/errors.ts";
import { randomId } from "../../util/text.ts";
import { findProgram } from "../paths.ts";
import type { Launcher } from "./launcher.ts";

const BUFFER_BYTES = 64 * 1024;
/** Enough to empty the largest pipe, yet finite if a process that escaped the command keeps writing. */
const MAX_FINAL_READS = 32;
const MEMORY_FOLDER = "/dev/shm";

export interface Pipe {
  readonly writeEnd: number;
  /** Delivers what is still in the pipe, and closes both ends. */
  close(): void;
}

/**
 * A real pipe, read into one reused buffer. What Node calls a pipe is a socket, on which `> /dev/stderr` fails,
 * and which allocates a buffer for every read.
 */
export async function openPipe(launcher: Launcher, receive: (chunk: Buffer) => void): Promise<Pipe> {
  const path = await makeFifo(launcher, tmpdir());
  const readEnd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const writeEnd = openSync(path, constants.O_WRONLY);
  rmSync(path);

  const buffer = Buffer.allocUnsafe(BUFFER_BYTES);
  const callback = (size: number): boolean => {
    receive(buffer.subarray(0, size));
    return true;
  };
  const options = { fd: readEnd, writable: false, onread: { buffer, callback } };
  const socket = new Socket(options as SocketConstructorOpts);
  socket.on("error", (error) => receive(Buffer.from(`\n[The output could not be read: ${error.message}]\n`)));
  return {
    writeEnd,
    close(): void {
      try {
        for (let reads = 0; reads < MAX_FINAL_READS && !socket.destroyed; reads++) callback(readSync(readEnd, buffer));
      } catch (error) {
        if (codeOf(error) !== "EAGAIN") throw error;
      } finally {
        socket.destroy();
        closeSync(writeEnd);
      }
    },
  };
}

async function makeFifo(launcher: Launcher, folder: string): Promise<string> {
  const path = resolve(folder, `goalpost-${randomId()}.pipe`);
  const words = [findProgram("mkfifo") ?? "/usr/bin/mkfifo", "-m", "600", path];
  const { exitCode, complaint } = await launcher.run({ words, folder: "/", variables: {}, maxBytes: 0 });
  if (exitCode === 0) return path;
  // On a disk with no inode left, the command that makes room must still run.
  if (/no space left/i.test(complaint) && folder !== MEMORY_FOLDER) return makeFifo(launcher, MEMORY_FOLDER);
  throw new Error(`No pipe could be made for the output (${complaint}). Check TMPDIR.`);
}
