import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { Refusal } from "../../util/errors.ts";
import { count } from "../../util/text.ts";
import { readStart, replaceFile } from "../../workspace/files.ts";
import { refuseMixing } from "./encoding.ts";
import { describeNearMatch } from "./near-match.ts";
import { defineTool, type Tool } from "./tool.ts";

const MAX_BYTES = 5_000_000;
const MAX_EDITS = 50;
const NAMED_LINES = 10;

const editSchema = z.strictObject({
  old_text: z.string().min(1),
  new_text: z.string(),
  replace_all: z.boolean().optional(),
});
type Edit = z.infer<typeof editSchema>;

export const editFileTool: Tool = defineTool({
  name: "edit_file",
  kind: "edit",
  isBasic: true,
  description:
    "Replace old_text with new_text, both without line numbers. old_text must occur once, unless replace_all is set. " +
    "For several changes give edits, which apply in order, all or none.",
  input: z.object({
    path: z.string(),
    ...editSchema.partial().shape,
    edits: z.array(editSchema).max(MAX_EDITS).optional(),
  }),
  async run({ path, edits = [], ...single }, { workspace, signal, approve }) {
    const first = editSchema.safeParse(single).data;
    if (!first && (edits.length === 0 || Object.values(single).some(Boolean)))
      throw new Refusal("Not run: give both old_text and new_text, or only edits.");
    const all = first ? [first, ...edits] : edits;
    await approve(`write ${path}`, undefined);
    signal.throwIfAborted();
    const file = await workspace.resolve(path, "write");
    const bytes = await readForChange(file, path);
    refuseMixing(path, bytes, all.map(({ old_text, new_text }) => old_text + new_text).join(""));

    // Latin-1 maps bytes to characters one to one, so bytes outside the matches survive, whatever the encoding.
    const encoding = isUtf8(bytes) ? "utf8" : "latin1";
    const original = bytes.toString(encoding);
    let [text, places] = [original, 0];
    for (const [index, edit] of all.entries()) {
      const spans = findSpans(text, edit, all.length > 1 ? `Nothing was changed. In edit ${index + 1}, ` : "");
      text = replaced(text, spans, edit.new_text);
      places += spans.length;
      if (text.length > 2 * MAX_BYTES) throw new Refusal(`Nothing was changed: ${path} would grow too large.`);
    }
    if (text === original) throw new Refusal("new_text equals old_text, so nothing changed.");
    await replaceFile(file, Buffer.from(text, encoding));
    return `Edited ${path}${places > 1 ? ` in ${count(places, "place")}` : ""}.${encoding === "utf8" ? "" : " It is not UTF-8, and keeps its encoding."}`;
  },
});

export async function readForChange(file: string, path: string): Promise<Buffer> {
  const { bytes, size } = await readStart(file, MAX_BYTES);
  if (size > MAX_BYTES) throw new Refusal(`${path} has over ${MAX_BYTES} bytes. Change it with shell.`);
  return bytes;
}

/** Where `old_text` starts and ends in `text`. CRLF matches LF, since the model reads files with LF. */
function findSpans(text: string, { old_text, replace_all }: Edit, context: string): [number, number][] {
  const [plain, wanted] = [text.replaceAll("\r\n", "\n"), old_text.replaceAll("\r\n", "\n")];
  const starts: number[] = [];
  for (
    let at = plain.indexOf(wanted);
    at >= 0 && (replace_all || starts.length < NAMED_LINES);
    at = plain.indexOf(wanted, at + (replace_all ? wanted.length : 1))
  )
    starts.push(at);
  if (starts.length === 0)
    throw new Refusal(`${context}old_text is not in the file. ${describeNearMatch(plain, wanted)}`);
  if (starts.length > 1 && !replace_all) {
    const lines = starts.map((start) => plain.slice(0, start).split("\n").length).join(", ");
    throw new Refusal(
      `${context}old_text occurs more than once, at lines ${lines}. Include more of the lines around it, or set replace_all.`,
    );
  }
  let [passed, index] = [0, 0];
  const inText = (position: number): number => {
    for (; passed < position; passed++) index += text.startsWith("\r\n", index) ? 2 : 1;
    return index;
  };
  return starts.map((start) => [inText(start), inText(start + wanted.length)]);
}

/** The replacement uses the line ending of the first replaced line. */
function replaced(text: string, spans: readonly [number, number][], replacement: string): string {
  const lineEnding = /\r?\n/.exec(text.slice(spans[0]?.[0]))?.[0] ?? /\r?\n/.exec(text)?.[0] ?? "\n";
  const kept = [...spans, [text.length]].map(([start], index) => text.slice(spans[index - 1]?.[1] ?? 0, start));
  return kept.join(replacement.replace(/\r?\n/g, lineEnding));
}
