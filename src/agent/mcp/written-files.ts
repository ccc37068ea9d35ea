import { realpath, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isInside, realPath } from "../../workspace/paths.ts";
import type { McpServerConfig } from "./config.ts";

const MAX_NAMES = 200;
const SEARCHED_CHARACTERS = 100_000;
/** Some file systems round modification times to whole seconds. */
const CLOCK_SLACK_MS = 1000;
/** Matches `[Screenshot](page.png)`. */
const LINK_OR_QUOTED = /\]\(([^\n]{1,500}?\.\w{1,8})[)#]|["'`]([^\n"'`]{1,500})["'`]/g;

/** Where a local server starts, and the real folders in which it leaves files for its caller. */
export interface ServerFolders {
  start: string;
  outputs: string[];
}

export function foldersOf(server: McpServerConfig, dataDir: string): ServerFolders | undefined {
  if ("url" in server) return undefined;
  const start = server.cwd ?? join(dataDir, "mcp");
  const flagged = /(?:^|\n)--output-dir[=\n](.+)/.exec(server.args.join("\n"))?.[1];
  const outputs = [".", ".playwright-mcp", flagged ?? server.env.PLAYWRIGHT_MCP_OUTPUT_DIR ?? "."]
    .map((folder) => realPath(resolve(start, folder)))
    // Never use a folder that contains the data folder: the store and other chats' files change during a call too.
    .filter((folder) => !isInside(realPath(dataDir), folder));
  return { start, outputs };
}

/**
 * The files that `text` names and that the server wrote since `since`, by their real paths. All chats share the
 * server's folders, and a web page can put any name into a result, so a name alone gives no right to a file.
 */
export async function writtenFiles(text: string, folders: ServerFolders, since: number): Promise<Map<string, string>> {
  const searched = text.slice(0, SEARCHED_CHARACTERS);
  const marked = [...searched.matchAll(LINK_OR_QUOTED)].map(([, link, quoted]) => link ?? quoted ?? "");
  const words = searched.split(/[\s"'`()<>[\],;]+/).map((word) => word.replace(/[.:]$/, ""));
  const names = new Set([...marked, ...words].filter((name) => /\.[a-z]\w{0,7}$/i.test(name)));
  const files = new Map<string, string>();
  for (const name of [...names].slice(0, MAX_NAMES)) {
    try {
      const path = await realpath(name.startsWith("file:") ? fileURLToPath(name) : resolve(folders.start, name));
      if (files.has(path) || !folders.outputs.some((folder) => isInside(path, folder))) continue;
      const stats = await stat(path);
      if (stats.isFile() && stats.mtimeMs >= since - CLOCK_SLACK_MS) files.set(path, name);
    } catch {
      // Most words with a dot in them name no file.
    }
  }
  return files;
}
