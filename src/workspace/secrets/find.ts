import { type Dirent, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { decodeText } from "../../util/decode.ts";
import { foldersBetween, repositoryAround } from "../paths.ts";
import { isEnvFile } from "./env-file.ts";

const MAX_FOLDERS = 2000;
const FOLDERS_BETWEEN_PAUSES = 100;
const MAX_FILE_BYTES = 100_000;
/** Matches the folders that tools fill, such as `node_modules`. */
const GENERATED = /^(node_modules|vendor|target|\.?venv|site-packages|__pycache__|\.(git|cache|next|tox|gradle|yarn))$/;

/** The text of each env file by its path: in `folder`, below it (nearest first), and above it in its repository. */
export async function findEnvFiles(folder: string): Promise<Map<string, string>> {
  const top = repositoryAround(folder);
  const above = top && top !== folder ? foldersBetween(dirname(top), folder) : [];
  const folders = [...above, folder];
  const found = new Map<string, string>();
  for (const [index, current] of folders.entries()) {
    for (const entry of entriesOf(current)) {
      if (entry.isDirectory()) {
        const isWanted = index >= above.length && folders.length < MAX_FOLDERS && !GENERATED.test(entry.name);
        if (isWanted) folders.push(join(current, entry.name));
      } else if (isEnvFile(entry.name)) {
        const path = join(current, entry.name);
        const text = textOf(path);
        if (text) found.set(path, text);
      }
    }
    if ((index + 1) % FOLDERS_BETWEEN_PAUSES === 0) await letOthersRun();
  }
  return found;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Follows a link, since the packages of one repository often share an env file that way. */
function textOf(path: string): string | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? decodeText(readFileSync(path)) : undefined;
  } catch {
    return undefined;
  }
}
