import { z } from "zod";
import { decodeText } from "../../util/decode.ts";
import { Refusal } from "../../util/errors.ts";
import { count, head } from "../../util/text.ts";
import { readStart } from "../../workspace/files.ts";
import { HOW_TO_CONVERT, isUtf8Text } from "./encoding.ts";
import { imageOf, MAX_IMAGE_FILE_BYTES } from "./images.ts";
import { defineTool, type Tool } from "./tool.ts";

const MAX_BYTES = MAX_IMAGE_FILE_BYTES;
const MAX_LINE_CHARACTERS = 2000;
/** Under the cap on tool output, which would cut the middle out of a page. */
const MAX_PAGE_CHARACTERS = 11_500;

export const readFileTool: Tool = defineTool({
  name: "read_file",
  kind: "read",
  isBasic: true,
  description:
    "Read a text file with line numbers, or view an image. offset is the first line, from 1; limit is a number of lines.",
  input: z.object({ path: z.string(), offset: z.int().min(0).optional(), limit: z.int().min(0).optional() }),
  async run({ path, offset, limit }, { workspace }) {
    const { bytes, size } = await readStart(await workspace.resolve(path, "read"), MAX_BYTES);
    const isWhole = size <= MAX_BYTES;
    const image = imageOf(bytes);
    if (image) {
      if (!isWhole) throw new Refusal(`${path} has ${size} bytes, over ${MAX_BYTES}. Make a smaller copy with shell.`);
      return { text: `Image ${path} (${size} bytes).`, images: [image] };
    }
    const text = decodeText(bytes);
    if (text.includes("\0")) throw new Refusal(`${path} is binary (${size} bytes). Inspect it with shell.`);
    if (text === "") return "(empty file)";
    const lines = text.replace(/\n$/, "").split("\n");
    const rest = isWhole ? "" : `\n[Only the first ${MAX_BYTES} of ${size} bytes are read. Use shell for the rest.]`;
    const first = offset || 1;
    if (first > lines.length) throw new Refusal(`offset ${first} is past the ${count(lines.length, "line")}.${rest}`);
    const note = isUtf8Text(bytes)
      ? ""
      : `[${path} is not UTF-8, so some characters may be shown wrong. ${HOW_TO_CONVERT}]\n`;
    return note + page(lines, first, limit || lines.length) + rest;
  },
});

function page(lines: readonly string[], first: number, limit: number): string {
  const shown: string[] = [];
  let characters = 0;
  for (const line of lines.slice(first - 1, first - 1 + limit)) {
    const isLong = line.length > MAX_LINE_CHARACTERS;
    const kept = isLong ? `${head(line, MAX_LINE_CHARACTERS)} [line cut; use shell for all of it]` : line;
    const numbered = `${first + shown.length}\t${kept}`;
    characters += numbered.length + 1;
    if (characters > MAX_PAGE_CHARACTERS) break;
    shown.push(numbered);
  }
  const last = first - 1 + shown.length;
  if (last < lines.length) shown.push(`[Lines ${first}-${last} of ${lines.length}. Go on with offset ${last + 1}.]`);
  return shown.join("\n");
}
