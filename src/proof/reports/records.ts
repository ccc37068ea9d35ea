import { opendir } from "node:fs/promises";
import { isAbsolute, join, relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import { z } from "zod";
import { parseJson } from "../../util/text.ts";
import { readStart } from "../../workspace/files.ts";
import { inspect, isInside } from "../../workspace/paths.ts";
import { type Entry, TooLarge } from "./entry.ts";
import { readGoLog } from "./go-log.ts";

const MAX_FILES = 20_000;
const MAX_BYTES = 64 * 2 ** 20;

const record = z.object({
  file: z.string(),
  titles: z.array(z.string()),
  outcome: z.enum(["passed", "failed", "skipped", "unloaded", "started", "ended"]),
});

/** Reads the files that the hooks wrote, one for each process. */
export async function readRecords(folder: string, roots: readonly string[]): Promise<Entry[]> {
  if (!inspect(folder)?.isDirectory()) return [];
  const entries: Entry[][] = [];
  let [files, bytesLeft] = [0, MAX_BYTES];
  for await (const found of await opendir(folder)) {
    if (++files > MAX_FILES) throw new TooLarge();
    if (!found.isFile()) continue;
    const { bytes, size } = await readStart(join(folder, found.name), bytesLeft);
    bytesLeft -= size;
    if (bytesLeft < 0) throw new TooLarge();
    const text = bytes.toString();
    entries.push(found.name.startsWith("go.") ? readGoLog(text) : readLines(text, roots));
    await setImmediate();
  }
  return entries.flat();
}

function readLines(text: string, roots: readonly string[]): Entry[] {
  const entries: Entry[] = [];
  const unfinished = new Map<string, Entry>();
  for (const line of text.split("\n")) {
    const { data } = line.startsWith("{") ? record.safeParse(parseJson(line)) : {};
    if (!data) continue;
    const { file, titles, outcome } = data;
    const root = roots.find((each) => isInside(file, each));
    // A file outside the project is some test's temporary sample, and has another path in every run.
    if (isAbsolute(file) && !root) continue;
    const parts = [root ? relative(root, file) : file, ...titles];
    const key = parts.join("\0");
    if (outcome === "started") unfinished.set(key, { parts, outcome: titles.length > 0 ? "failed" : "unloaded" });
    else if (outcome === "ended") unfinished.delete(key);
    else entries.push({ parts, outcome });
  }
  return [...entries, ...unfinished.values()];
}
