import { StringDecoder } from "node:string_decoder";
import { setImmediate } from "node:timers/promises";
import { withoutColour } from "../../../util/text.ts";
import { TooLarge } from "../entry.ts";
import { BuildErrorReader } from "./build-errors.ts";
import { CargoReader } from "./cargo.ts";
import { CtestReader } from "./ctest.ts";
import type { Printed, Reader } from "./reader.ts";
import { SpecReader } from "./spec.ts";
import { TapReader } from "./tap.ts";

const MAX_LINE_LENGTH = 4000;
const MAX_STREAMS = 5000;
/** Matches `packages/cart test$ tape test.js`, with which pnpm starts a package's script. */
const PNPM_START = /^((\S+) \S+)\$ /;
/** Matches `cart:test: cache miss, executing 1a2b`, with which turbo starts a package's task. */
const TURBO_START = /^(([^\s:]+):\S+): cache (miss|hit|bypass)\b/;

/** Reads the reports in a command's output. The lines of each package in a monorepo are read apart. */
export async function readOutput(chunks: readonly Buffer[], signal: AbortSignal): Promise<Printed[]> {
  const plain = newStream("");
  const streams = new Map([["", plain]]);
  for await (const lines of linesOf(chunks)) {
    signal.throwIfAborted();
    for (const line of lines) {
      const [, started, owner = ""] = PNPM_START.exec(line) ?? TURBO_START.exec(line) ?? [];
      if (started && !streams.has(started)) streams.set(started, newStream(owner));
      if (streams.size > MAX_STREAMS) throw new TooLarge();
      const end = `${line} `.indexOf(": ");
      const stream = end > 0 ? streams.get(line.slice(0, end)) : undefined;
      (stream ?? plain).readers.some((reader) => reader.read(stream ? line.slice(end + 2) : line));
    }
  }
  return [...streams.values()].flatMap(({ owner, readers }) =>
    readers.flatMap((reader) => reader.end()).map((report) => ({ ...report, owner })),
  );
}

function newStream(owner: string): { owner: string; readers: Reader[] } {
  const readers = [new CtestReader(), new CargoReader(), new TapReader(), new SpecReader(), new BuildErrorReader()];
  return { owner, readers };
}

/** Pauses after each chunk, so that a long output does not hold up the gateway. */
async function* linesOf(chunks: readonly Buffer[]): AsyncGenerator<string[]> {
  const decoder = new StringDecoder();
  const clean = (line: string): string => withoutColour(line.slice(0, MAX_LINE_LENGTH)).trimEnd();
  let unfinished = "";
  for (const chunk of chunks) {
    const lines = (unfinished + decoder.write(chunk)).split("\n");
    unfinished = lines.pop()?.slice(0, MAX_LINE_LENGTH) ?? "";
    yield lines.map(clean);
    await setImmediate();
  }
  yield [clean(unfinished)];
}
