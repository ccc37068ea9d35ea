import { type Dirent, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as letOthersRun } from "node:timers/promises";
import { decodeText } from "../../util/decode.ts";
import { setRecent } from "../../util/recent.ts";
import { foldersBetween, inspect, repositoryAround } from "../paths.ts";
import { isEnvFile } from "./env-file.ts";

const MAX_FOLDERS = 2000;
const FOLDERS_BETWEEN_PAUSES = 200;
const KEPT_LISTINGS = 20_000;
/** A folder that changed this recently may change again without getting a new time. */
const COARSEST_CLOCK_MS = 2000;
const MAX_FILE_BYTES = 100_000;
/** Matches the folders that tools fill, such as `node_modules`. */
const GENERATED = /^(node_modules|vendor|target|\.?venv|site-packages|__pycache__|\.(git|cache|next|tox|gradle|yarn))$/;

interface Listing {
  changedAt: number;
  subfolders: string[];
  envFiles: string[];
}

/** Finds env files. It runs around every command, so a folder is read again only when its time has changed. */
export class EnvFinder {
  private readonly listings = new Map<string, Listing>();

  /** The text of each env file by its path: in `folder`, below it (nearest first), and above it in its repository. */
  async find(folder: string): Promise<Map<string, string>> {
    const top = repositoryAround(folder);
    const above = top && top !== folder ? foldersBetween(dirname(top), folder) : [];
    const folders = [...above, folder];
    const found = new Map<string, string>();
    for (const [index, current] of folders.entries()) {
      const { subfolders, envFiles } = this.list(current);
      if (index >= above.length) folders.push(...subfolders.slice(0, Math.max(0, MAX_FOLDERS - folders.length)));
      for (const path of envFiles) {
        const text = textOf(path);
        if (text) found.set(path, text);
      }
      if ((index + 1) % FOLDERS_BETWEEN_PAUSES === 0) await letOthersRun();
    }
    return found;
  }

  private list(folder: string): Listing {
    const changedAt = inspect(folder)?.ctimeMs ?? 0;
    const known = this.listings.get(folder);
    if (known?.changedAt === changedAt) return known;
    const entries = entriesOf(folder);
    const pathsOf = (isWanted: (entry: Dirent) => boolean): string[] =>
      entries
        .filter(isWanted)
        .slice(0, MAX_FOLDERS)
        .map(({ name }) => join(folder, name));
    const subfolders = pathsOf((entry) => entry.isDirectory() && !GENERATED.test(entry.name));
    const envFiles = pathsOf((entry) => !entry.isDirectory() && isEnvFile(entry.name));
    const listing = { changedAt, subfolders, envFiles };
    if (Date.now() - changedAt > COARSEST_CLOCK_MS) setRecent(this.listings, folder, listing, KEPT_LISTINGS);
    return listing;
  }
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
