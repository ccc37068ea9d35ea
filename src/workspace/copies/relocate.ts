import { readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { inspect, isInside, realPath } from "../paths.ts";
import type { ListedFile } from "../types.ts";

const MAX_POINTER_BYTES = 256 * 1024;
/** Matches what names a path in a virtual environment, such as `bin/pytest` or `lib/python3.12/site-packages/shop.pth`. */
const POINTER = /^(bin\/[^/]+|lib\/[^/]+\/site-packages\/([^/]+\.(pth|egg-link)|_+editable[^/]*\.py))$/;

/** Replaces a folder's path in `text`, but not within a longer name: `/x/project-tools` or `/srv/x/project`. */
export function movedTo(text: string, original: string, copy: string): string {
  const escaped = original.replace(/[^\w/]/g, (mark) => (/[$()*+.?[\\\]^{|}]/.test(mark) ? `\\${mark}` : mark));
  // An option may be joined to its path, as in `-I/x/project`.
  const whole = new RegExp(`(?<![\\p{L}\\p{N}_.~-](?<!(?:^|\\s)-\\w))${escaped}(?![^\\s/"'\`:;&|<>(){},\\]=$*])`, "gu");
  return text.replace(whole, () => copy);
}

/**
 * Points a copy's links and virtual environments at the copy. They hold the original's absolute path, so the gates would
 * otherwise run the original's code.
 */
export function relocate(files: readonly ListedFile[], original: string, copy: string): void {
  const environments = files.filter(({ path }) => basename(path) === "pyvenv.cfg").map(({ path }) => dirname(path));
  const isPointer = (path: string): boolean =>
    environments.some((folder) => path.startsWith(`${folder}/`) && POINTER.test(path.slice(folder.length + 1)));
  for (const { path, size, isLink } of files.filter((file) => file.isLink || isPointer(file.path))) {
    const file = join(copy, path);
    // The folder may have changed between its listing and its copying.
    const found = isInside(realPath(dirname(file)), copy) ? inspect(file) : undefined;
    if (isLink && found?.isSymbolicLink() && isInside(readlinkSync(file), original)) {
      const target = copy + readlinkSync(file).slice(original.length);
      rmSync(file);
      symlinkSync(target, file);
    } else if (found?.isFile() && size < MAX_POINTER_BYTES) {
      const text = readFileSync(file, "utf8");
      const moved = movedTo(text, original, copy);
      if (moved === text || text.includes("\0")) continue;
      rmSync(file);
      writeFileSync(file, moved, { mode: found.mode });
    }
  }
}
