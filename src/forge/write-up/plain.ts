import { basename } from "node:path/posix";
import { type ChangedFile, isInTestFolder, isNamedAsTest } from "../../goal/changes.ts";
import { firstFew } from "../../goal/views/phrases.ts";
import type { WriteUp } from "../../goal/write-up.ts";
import { code } from "../../util/markdown.ts";
import { count, oneLine } from "../../util/text.ts";

// What is said of a change when no model has said anything usable. It is made from the diff alone.

const NAMED_IN_SUBJECT = 2;
const SUBJECT_LENGTH = 72;
const LISTED_FILES = 30;
const VERBS = { added: "Add", modified: "Update", deleted: "Remove" };

export function isTestFile(path: string): boolean {
  return isInTestFolder(path) || isNamedAsTest(path);
}

/** Such as `Update basket.js and 2 more files`, or `chore: add tax.js`. */
export function plainSubject(changes: readonly ChangedFile[], { isTyped }: WriteUp["style"]): string {
  const source = changes.filter(({ path }) => !isTestFile(path));
  const files = (source.length > 0 ? source : changes).toSorted((a, b) => b.added + b.removed - a.added - a.removed);
  const [first] = files;
  const verb = first && files.every(({ kind }) => kind === first.kind) ? VERBS[first.kind] : VERBS.modified;
  const names = files.map(({ path }) => basename(path));
  const what =
    names.length > NAMED_IN_SUBJECT ? `${names[0]} and ${count(names.length - 1, "more file")}` : names.join(" and ");
  return oneLine(`${isTyped ? `chore: ${verb.toLowerCase()}` : verb} ${what || "the branch"}`, SUBJECT_LENGTH);
}

export function plainDescription(changes: readonly ChangedFile[]): string {
  const lines = changes
    .slice(0, LISTED_FILES)
    .map(({ kind, path, added, removed }) => `- ${code(path)}: ${kind} (+${added} −${removed})`);
  const more = changes.length > lines.length ? [`- and ${changes.length - lines.length} more`] : [];
  return [`This changes ${count(changes.length, "file")}:`, "", ...lines, ...more].join("\n");
}

/** An earlier description, with a note on what it does not cover. */
export function plainUpdate(description: string, changes: readonly ChangedFile[]): string {
  const names = changes.map(({ path }) => code(path));
  return `${description}\n\nChanged since this was written: ${firstFew(names, LISTED_FILES)}.`;
}
