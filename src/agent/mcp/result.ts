import { renameSync } from "node:fs";
import { basename } from "node:path";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/sdk/types.js";
import { messageOf } from "../../util/errors.ts";
import { readStart } from "../../workspace/files.ts";
import { MAX_FILE_BYTES } from "../../workspace/process/output.ts";
import type { Workspace } from "../../workspace/types.ts";
import { imageOf } from "../tools/images.ts";
import type { ToolResult } from "../tools/tool.ts";
import { type ServerFolders, writtenFiles } from "./written-files.ts";

const MAX_FILES_PER_CALL = 10;
const NAME_CHARACTERS = 60;

/** Files go into the chat's scratchpad, where the agent can read and send them. The turn masks and caps the text. */
export async function resultOf(
  { content, structuredContent, isError }: CallToolResult,
  call: { workspace: Workspace; folders: ServerFolders | undefined; startedAt: number },
): Promise<ToolResult> {
  const text = content.flatMap(textOf).join("\n");
  const said = content.length > 0 ? text : (JSON.stringify(structuredContent) ?? "");
  const save = saver(call.workspace);
  const notes: string[] = [];
  for (const [path, name] of call.folders ? await writtenFiles(said, call.folders, call.startedAt) : []) {
    notes.push(await save(name, async () => (await readStart(path, MAX_FILE_BYTES + 4)).bytes));
  }
  const result: ToolResult = { text: "", failed: isError === true };
  for (const { name, base64 } of content.flatMap(fileOf)) {
    const bytes = Buffer.from(base64, "base64");
    const image = imageOf(bytes);
    if (image) result.images = [...(result.images ?? []), image];
    notes.push(await save(name, async () => bytes));
  }
  return { ...result, text: [said, ...notes].filter(Boolean).join("\n") || "(no output)" };
}

function textOf(part: ContentBlock): string[] {
  if (part.type === "text") return [part.text];
  if (part.type === "resource_link") return [part.uri];
  return part.type === "resource" && "text" in part.resource ? [part.resource.text] : [];
}

function fileOf(part: ContentBlock): { name: string; base64: string }[] {
  const named = (stem: string, mimeType = ""): string => `${stem}.${/\/(?:x-)?(\w+)/.exec(mimeType)?.[1] ?? "bin"}`;
  if ("data" in part) return [{ name: named(part.type, part.mimeType), base64: part.data }];
  if (part.type !== "resource" || !("blob" in part.resource)) return [];
  const { uri, mimeType, blob } = part.resource;
  return [
    { name: /[\w.-]+\.\w+$/.exec(uri.slice(-NAME_CHARACTERS))?.[0] ?? named("resource", mimeType), base64: blob },
  ];
}

/** Returns a function that saves one call's files, duplicates only once, and describes the path or the failure. */
function saver(workspace: Workspace): (name: string, read: () => Promise<Buffer>) => Promise<string> {
  const saved: { bytes: Buffer; path: string }[] = [];
  return async (name, read) => {
    try {
      if (saved.length >= MAX_FILES_PER_CALL) throw new Error(`a call may bring ${MAX_FILES_PER_CALL} files`);
      const bytes = await read();
      const same = saved.find((earlier) => earlier.bytes.equals(bytes));
      if (same) return `[${name} is saved as ${same.path}]`;
      const unnamed = workspace.saveOutput(bytes);
      // The chat tells a photo from a document by the file's extension.
      const ending = basename(name).replace(/[^\p{L}\p{N}.-]+/gu, "_");
      const path = `${unnamed.replace(/\.\w+$/, "")}-${[...ending].slice(-NAME_CHARACTERS).join("")}`;
      renameSync(unnamed, path);
      saved.push({ bytes, path });
      return `[${name} is saved as ${path}]`;
    } catch (error) {
      return `[${name} is not saved: ${messageOf(error)}]`;
    }
  };
}
