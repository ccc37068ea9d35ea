import { parseJson } from "../../util/text.ts";

/** Matches the programs that run a `package.json`'s scripts. */
const RUNS_SCRIPTS = /\b(npm|pnpm|yarn|bun|turbo|nx|lerna)\b/;
/** Matches `test: unit` and the indented lines below it, in a Makefile or a justfile. */
const RULE = /^([\w.-]+)[^:=\n]*:(?!=)(.*(?:\n[ \t]+.*)*)/gm;

/** The commands behind a gate such as `npm test` or `make check`, and behind each task that those name in turn. */
export async function tasksBehind(gate: string, read: (path: string) => Promise<string>): Promise<string[]> {
  const tasks = new Map<string, string>();
  const add = (name: string, body: unknown): void => void tasks.set(name, `${tasks.get(name) ?? ""}\n${body}`);
  if (RUNS_SCRIPTS.test(gate)) {
    const { scripts } = Object(parseJson(await read("package.json")));
    for (const [name, body] of Object.entries(Object(scripts))) add(name.replace(/^(pre|post)(?=test)/, ""), body);
  }
  for (const [file, runner] of [
    ["Makefile", /\bmake\b/],
    ["justfile", /\bjust\b/],
  ] as const) {
    const rules = runner.test([gate, ...tasks.values()].join("\n")) ? [...(await read(file)).matchAll(RULE)] : [];
    for (const [, name = "", body] of rules) add(name, body);
    const [, first] = rules.find(([, name]) => !name?.startsWith(".")) ?? [];
    // Without a target, make builds the first one.
    if (first && new RegExp(`${runner.source}( -\\S+)*\\s*($|[;&|])`).test(gate)) gate += ` ${first}`;
  }
  const reached = new Set([gate]);
  for (const command of reached)
    for (const word of command.split(/[\s;&|"']+/)) if (tasks.has(word)) reached.add(tasks.get(word) ?? "");
  return [...reached].slice(1);
}
