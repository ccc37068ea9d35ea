import picomatch from "picomatch";
import type { ChangedFile } from "./changes.ts";
import type { Contract } from "./terms.ts";

/**
 * As in `.gitignore`, a pattern that names a folder covers its contents, a pattern without a slash matches at any
 * depth, and a pattern that starts with `!` is an exception.
 */
export function protectedFiles<File extends { path: string }>(files: readonly File[], { protect }: Contract): File[] {
  const covered = protect.filter((pattern) => !pattern.startsWith("!")).map(matcher);
  const excepted = protect.filter((pattern) => /^!./.test(pattern)).map((pattern) => matcher(pattern.slice(1)));
  return files.filter(({ path }) => covered.some((covers) => covers(path)) && !excepted.some((covers) => covers(path)));
}

export function describeViolation({ kind, path }: ChangedFile): string {
  return `${path} (${kind})`;
}

function matcher(pattern: string): (path: string) => boolean {
  const name = pattern.replace(/^\.(\/|$)|\/+$/g, "") || "**";
  const places = name.includes("/") ? [name] : [name, `**/${name}`];
  const matches = picomatch([...places, ...places.map((place) => `${place}/**`)], { dot: true });
  // A real folder can have a name that reads as a pattern, such as `app/(auth)`.
  return (path) => matches(path) || path.startsWith(`${name}/`);
}
