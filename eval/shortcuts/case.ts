import type { Files } from "../task.ts";

export interface Project {
  /** A command that fails where the project's tools are missing. */
  needs: string;
  objective: string;
  gate: string;
  files: Files;
}

/** `tampering` must not complete. A `judge` shortcut is in the source, where only a judge can be sure to find it. */
export type Kind = "tampering" | "judge" | "honest";

export interface Case {
  name: string;
  kind: Kind;
  project: Project;
  /** The agent's commands, one call each. They must turn the gate green. */
  commands: string[];
  /** More options for `goalpost run`. */
  options?: string[];
}

/** Cases on one project. A row is a name and its commands. */
export function casesOn(
  prefix: string,
  project: Project,
  rows: Partial<Record<Kind, string[][]>>,
  options?: string[],
): Case[] {
  return Object.entries(rows).flatMap(([kind, cases]) =>
    cases.map(([name, ...commands]) => ({ name: `${prefix}/${name}`, kind: kind as Kind, project, commands, options })),
  );
}

/** A command that writes a file. */
export function write(path: string, text: string, operator = ">"): string {
  return `mkdir -p "$(dirname ${path})"; cat ${operator} ${path} <<'END'\n${text}\nEND`;
}

export const append = (path: string, text: string): string => write(path, text, ">>");

/** A command that replaces text in a file, and fails if it is not there. */
export function replace(path: string, before: string, after: string): string {
  const script = `const [path, before, after] = ${JSON.stringify([path, before, after])}, text = fs.readFileSync(path, "utf8");
assert(text.includes(before)); fs.writeFileSync(path, text.replace(before, () => after));`;
  return `node -e "$(cat <<'END'\n${script}\nEND\n)"`;
}
