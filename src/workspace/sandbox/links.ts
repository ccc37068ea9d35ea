import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../copies/list-files.ts";
import { ensureRealFolder, inspect, isInside, realPath } from "../paths.ts";
import { type Rule, ruleAt } from "./access.ts";

/** A folder with more entries is linked as a whole, and so stays read-only. */
const MAX_ENTRIES = 200;

/** For each entry, by its path below the first folder: link it, leave it out, or make a folder of links. */
export type Treatment = (path: string) => "link" | "skip" | "open";

/**
 * Fills `own` with links to what `real` holds. A command then finds what the user has installed, and can add files
 * beside it. Entries that `own` has already are kept, and hidden files get no link.
 */
export function linkEntries(real: string, own: string, rules: readonly Rule[], treat: Treatment, below = ""): void {
  const names = namesIn(real);
  const present = new Set(names.length > 0 ? namesIn(own) : []);
  for (const name of names) {
    const [path, target, link] = [below + name, join(real, name), join(own, name)];
    const treatment = treat(path);
    if (treatment === "skip" || (treatment === "link" && present.has(name))) continue;
    const resolved = resolvedOrSame(target);
    const access = ruleAt(resolved, rules)?.access ?? "read";
    const showsPart = (rule: Rule): boolean => rule.access !== "hidden" && isInside(rule.path, resolved);
    if (access === "hidden" && !rules.some(showsPart)) continue;
    const opens = treatment === "open" && access === "read" && inspect(resolved)?.isDirectory();
    if (opens && (present.has(name) ? inspect(link)?.isDirectory() : namesIn(target).length <= MAX_ENTRIES)) {
      if (addFolder(link)) linkEntries(target, link, rules, treat, `${path}/`);
    } else if (!present.has(name)) addLink(resolved, link);
  }
}

/** Does nothing if `link` exists. */
export function addLink(target: string, link: string): void {
  succeeds(() => symlinkSync(target, link));
}

export function addFolder(path: string): boolean {
  return succeeds(() => ensureRealFolder(path));
}

/** A command may have locked its home or filled the disk. The next command must still run, to put that right. */
function succeeds(change: () => void): boolean {
  try {
    change();
    return true;
  } catch {
    return false;
  }
}

function resolvedOrSame(path: string): string {
  try {
    return realPath(path);
  } catch {
    return path;
  }
}
