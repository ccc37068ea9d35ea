import { closeSync, openSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { StringDecoder } from "node:string_decoder";
import { codeOf, messageOf } from "../../util/errors.ts";
import { randomId } from "../../util/text.ts";
import { ensureRealFolder, inspect } from "../paths.ts";

const MAX_SHOWN_BYTES = 12_000;
const START_BYTES = 4_000;
const END_BYTES = 7_700;
export const MAX_FILE_BYTES = 10 * 1024 * 1024;
export const MAX_FOLDER_BYTES = 100 * 1024 * 1024;
export const MAX_FILES = 100;

/** Holds the start and end of some output in memory. Output that is too long to show also goes to a file. */
export class Output {
  private start = Buffer.alloc(0);
  private readonly end = Buffer.alloc(END_BYTES);
  private size = 0;
  private file?: string;
  private descriptor?: number;
  private failure?: string;

  constructor(private readonly folder: string) {}

  /** Copies what it keeps, so the caller may reuse `chunk`. */
  add(chunk: Buffer): void {
    const before = this.size;
    this.size += chunk.length;
    if (this.size > MAX_SHOWN_BYTES) this.save(chunk, before);
    if (before < MAX_SHOWN_BYTES) {
      this.start = Buffer.concat([this.start, chunk], Math.min(this.size, MAX_SHOWN_BYTES));
    }
    const last = chunk.subarray(-END_BYTES);
    this.end.copyWithin(0, last.length);
    last.copy(this.end, END_BYTES - last.length);
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }

  text(): string {
    if (this.size <= MAX_SHOWN_BYTES) return this.start.toString();
    // Either cut may fall inside a character.
    const start = new StringDecoder().write(this.start.subarray(0, START_BYTES));
    const end = this.end.toString().replace(/^\ufffd{1,3}/, "");
    return `${start}\n[… ${this.size - START_BYTES - END_BYTES} bytes left out. ${this.whereabouts()}]\n${end}`;
  }

  private whereabouts(): string {
    if (this.failure) return `They could not be saved: ${this.failure}`;
    return `${this.size > MAX_FILE_BYTES ? `First ${MAX_FILE_BYTES / 1024 / 1024} MB` : "Full output"}: ${this.file}`;
  }

  private save(chunk: Buffer, offset: number): void {
    if (this.failure || offset >= MAX_FILE_BYTES) return;
    try {
      if (this.descriptor === undefined) {
        this.file = nextFile(this.folder, "log");
        this.descriptor = openSync(this.file, "wx", 0o600);
        writeFileSync(this.descriptor, this.start);
      }
      writeFileSync(this.descriptor, chunk.subarray(0, MAX_FILE_BYTES - offset));
    } catch (error) {
      // The command's result must survive a full disk.
      this.failure = codeOf(error) ?? messageOf(error);
    }
  }
}

export function capOutput(text: string, folder: string): string {
  if (text.length <= MAX_SHOWN_BYTES) return text;
  const output = new Output(folder);
  output.add(Buffer.from(text));
  output.close();
  return output.text();
}

export function saveOutput(bytes: Buffer, folder: string): string {
  if (bytes.length > MAX_FILE_BYTES) throw new Error(`it is over ${MAX_FILE_BYTES} bytes`);
  const file = nextFile(folder, "copy");
  writeFileSync(file, bytes, { flag: "wx", mode: 0o600 });
  return file;
}

/** Deletes the oldest files until a file of the largest size fits, and returns a path for the new file. */
function nextFile(folder: string, extension: string): string {
  ensureRealFolder(folder);
  let bytes = MAX_FILE_BYTES;
  let files = 1;
  for (const name of readdirSync(folder).sort().reverse()) {
    const found = inspect(join(folder, name));
    if (!found?.isFile()) continue;
    bytes += found.size;
    if (++files > MAX_FILES || bytes > MAX_FOLDER_BYTES) rmSync(join(folder, name), { force: true });
  }
  return join(folder, `${Date.now()}-${randomId()}.${extension}`);
}

/** How the workspace names the file that holds a long output. The name differs on every run. */
export const SAVED_OUTPUT: RegExp = /(?:Full output|First \d+ MB): .{1,500}\.log(?=\]\n)/;

/** Begins the last line of the output of a command that Goalpost ended for a cause. */
export const ENDED_NOTE = "[Goalpost ended this command: ";
