import { readdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../util/errors.ts";
import { isInside, realPath } from "../workspace/paths.ts";

/** Enough for `collection/plugins/name/skills/skill`, with one level to spare. */
const MAX_DEPTH = 6;
const MAX_FOLDERS = 2000;
const SKIPPED = [".git", "node_modules", ".venv", "__pycache__"];
const PACKED = /\.(zip|skill)$/i;

export interface LeftOut {
  path: string;
  /** A lower-case clause, such as "it is a broken link". */
  reason: string;
}

interface Search {
  /** Each SKILL.md's real path, and its folder's path before links are resolved. */
  files: { path: string; folder: string }[];
  leftOut: LeftOut[];
}

/**
 * Finds the skills at any depth under `parent`, as in a cloned collection, the shallowest first. The search runs
 * outside the sandbox on files that the agent can write, so a link must not lead out of `root`.
 */
export async function findSkillFiles(parent: string, root: string): Promise<Search> {
  const { files, leftOut }: Search = { files: [], leftOut: [] };
  const realRoot = realPath(root);
  const follow = async (path: string): Promise<string | undefined> => {
    const real = await realpath(path).catch(() => undefined);
    if (real && isInside(real, realRoot)) return real;
    if (real) leftOut.push({ path, reason: `it is a link out of ${root}; copy the folder instead` });
    else if (path !== parent) leftOut.push({ path, reason: "it is a broken link" });
    return undefined;
  };
  const visited = new Set<string>();
  const queue = [{ folder: parent, depth: 0 }];
  for (const [index, { folder, depth }] of queue.entries()) {
    if (index >= MAX_FOLDERS || depth > MAX_DEPTH) {
      const reason = `the search ends after ${MAX_FOLDERS} folders or ${MAX_DEPTH} levels; move skills further up`;
      leftOut.push({ path: folder, reason });
      return { files, leftOut };
    }
    const real = await follow(folder);
    if (!real || visited.has(real)) continue;
    visited.add(real);
    const entries = await readdir(real, { withFileTypes: true }).catch((error) => {
      if (codeOf(error) !== "ENOTDIR") leftOut.push({ path: folder, reason: `it cannot be read (${codeOf(error)})` });
      return [];
    });
    entries.sort((a, b) => (a.name < b.name ? -1 : 1));
    const file = entries.find(({ name }) => name.toLowerCase() === "skill.md");
    const path = file && (await follow(join(folder, file.name)));
    if (path) files.push({ path, folder });
    // A skill's subfolders belong to the skill, except `skills`: a collection may have a SKILL.md at its top.
    const below = entries.filter(({ name }) => (file && depth > 0 ? name === "skills" : !SKIPPED.includes(name)));
    for (const entry of below) {
      const inner = join(folder, entry.name);
      if (entry.isDirectory() || entry.isSymbolicLink()) queue.push({ folder: inner, depth: depth + 1 });
      else if (depth === 0 && PACKED.test(entry.name)) leftOut.push({ path: inner, reason: "it is packed; unzip it" });
      else if (depth === 0 && entry !== file && /^(?!readme).*\.md$/i.test(entry.name)) {
        leftOut.push({ path: inner, reason: "a skill is a folder; move it into one, as SKILL.md" });
      }
    }
  }
  const paths = [...files.map(({ folder }) => folder), ...leftOut.map(({ path }) => path)];
  for (const { folder } of queue.filter(({ depth }) => depth === 1)) {
    const real = realPath(folder);
    const isAccountedFor =
      paths.some((path) => isInside(path, folder)) || files.some(({ path }) => isInside(path, real));
    if (!isAccountedFor) leftOut.push({ path: folder, reason: "it holds no SKILL.md" });
  }
  return { files, leftOut };
}
