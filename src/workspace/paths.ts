import { accessSync, constants, lstatSync, mkdirSync, readlinkSync, realpathSync, rmSync, type Stats } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { codeOf, Refusal } from "../util/errors.ts";

const MAX_LINKS = 40;

/** True for `folder` itself too. Both must be absolute and normalised. */
export function isInside(path: string, folder: string): boolean {
  return path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/" || folder === "/");
}

/** Where `path` leads once every link is followed, even if the target does not exist yet. */
export function realPath(path: string, linksFollowed = 0): string {
  if (linksFollowed > MAX_LINKS) throw new Refusal(`${path} is a loop of symbolic links. Remove one of them.`);
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!["ENOENT", "ENOTDIR", "ELOOP", "EACCES"].includes(codeOf(error) ?? "")) throw error;
  }
  const absolute = resolve(path);
  const parent = realPath(dirname(absolute), linksFollowed);
  const entry = join(parent, basename(absolute));
  return inspect(entry)?.isSymbolicLink() ? realPath(resolve(parent, readlinkSync(entry)), linksFollowed + 1) : entry;
}

/** The stats of `path` itself, without following a link. Undefined when the path is absent or inaccessible. */
export function inspect(path: string | Buffer): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function permits(path: string | Buffer, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

/** Makes `path` a real folder, replacing a link or file that the agent may have left there. */
export function ensureRealFolder(path: string): void {
  const found = inspect(path);
  if (found?.isDirectory()) return;
  if (found) rmSync(path);
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** The folders strictly between `outer` and `inner`, outermost first. */
export function foldersBetween(outer: string, inner: string): string[] {
  const parent = dirname(inner);
  return parent.length > outer.length ? [...foldersBetween(outer, parent), parent] : [];
}

/** Skips relative entries of PATH, which would lead into the agent's folder. */
export function findProgram(name: string): string | undefined {
  return (process.env.PATH ?? "/usr/bin:/bin")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => isAbsolute(path) && permits(path, constants.X_OK));
}

/** The root of the git checkout that contains `folder`, or undefined outside a checkout. */
export function repositoryAround(folder: string): string | undefined {
  // Codex leaves an empty .git behind in folders such as /tmp. Git ignores such a .git, and so does this check.
  const marker = join(folder, ".git");
  if (inspect(marker)?.isDirectory() ? inspect(join(marker, "HEAD")) : inspect(marker)) return folder;
  return dirname(folder) === folder ? undefined : repositoryAround(dirname(folder));
}
