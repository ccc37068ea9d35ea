import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { relocate } from "../../src/workspace/copies/relocate.ts";
import type { ListedFile } from "../../src/workspace/types.ts";
import { git, names } from "./git.ts";

const IGNORED = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"];

/** Copies the folder's ignored files, which hold its dependencies and builds, and points them at the checkout. */
export function copyInstalled(folder: string, checkout: string): void {
  for (const path of names(git(folder, [...IGNORED, "--directory"]))) {
    // CMake's build folder would go on compiling the original's files.
    if (existsSync(join(folder, path, "CMakeCache.txt")) || existsSync(join(checkout, path))) continue;
    mkdirSync(dirname(join(checkout, path)), { recursive: true });
    // Compilers trust a build by its times, which `cp -p` keeps to the nanosecond.
    execFileSync("cp", ["-RPp", join(folder, path), join(checkout, path)]);
  }
  const files = names(git(checkout, IGNORED)).map((path): ListedFile => {
    const found = lstatSync(join(checkout, path));
    return { path, size: found.size, changedAt: found.ctimeMs, isLink: found.isSymbolicLink() };
  });
  relocate(files, folder, checkout);
}
