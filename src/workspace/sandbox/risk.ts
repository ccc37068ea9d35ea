import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { withinTime } from "../../util/time-limit.ts";
import { isInside } from "../paths.ts";
import { parseScript, type Script, type SimpleCommand } from "./shell-syntax.ts";

const MAX_NESTING = 8;
/** The parser's time is quadratic in the number of here-documents. */
const MAX_HERE_DOCUMENTS = 1000;
/** The check is synchronous, so it blocks all chats. */
const LONGEST_CHECK_MS = 500;
const ALWAYS_QUICK_LENGTH = 4000;
const MAX_EXPANSION = 4096;
/** Stands for a value that is known only when the command runs. As a path, it lies outside every workspace. */
const UNKNOWN = "/\0";

/** Matched against the program and its arguments, options left out. */
const RISKS: [RegExp, string][] = [
  [/^(sudo|sudoedit|doas|su|pkexec|run0)( |$)/, "runs with another user's privileges"],
  [/^(shutdown|reboot|poweroff|halt|mkfs\S*|wipefs|passwd|user(add|del|mod))( |$)/, "changes the machine"],
  [/^(git( lfs| subtree)?|hg) push( |$)/, "pushes to a remote repository"],
  [/^(npm|pnpm|yarn( npm| workspace \S+)?|bun|lerna|changeset)( run)? (un)?publish( |$)/, "publishes a package"],
  [/^(cargo|poetry|uv|flit|hatch|pdm|deno|jsr|vsce|gradlew?)( \+\S+)? (publish|yank)( |$)/, "publishes a package"],
  [/^(twine upload|(gem|helm|(dotnet )?nuget) push|mvnw?( \S+)* deploy)( |$)/, "publishes a package"],
  [/^(docker|podman)( image| compose| manifest)? push( |$)/, "publishes an image"],
  [/^gh (release|repo|pr|gist) (create|delete|merge|upload)( |$)/, "publishes to GitHub"],
  [/^((terraform|tofu|pulumi) (apply|destroy|up)|kubectl (apply|delete))( |$)/, "changes live infrastructure"],
  [/^(fly|flyctl|vercel|netlify|wrangler|firebase) deploy( |$)/, "deploys"],
];
/** Matches a word such as `env` or `timeout`, which may come before the program that really runs. */
const PREFIX = /^(export|local|env|command|exec|builtin|time|timeout|nice|nohup|setsid|stdbuf|xargs|npx|bunx|uvx)$/;
const PREFIX_OPTION_WITH_VALUE = /^-([usknILP]|-unset|-signal)$/;
const OPTION_WITH_VALUE = /^(-[CcRn]|--(git-dir|work-tree|prefix|filter|workspace|cwd|dir|registry|context|repo))$/;
/** Matches `node`, by which `pkill` finds Goalpost too. */
const OWN_PROCESS = /^(node(js)?|npm|goalpost)$/i;
const HELP = /^--(help|dry-run)$/;

interface Place {
  allowed: string[];
  /** Includes `PWD`. */
  variables: Map<string, string>;
  depth: number;
  /** The command cannot see the processes outside its sandbox. */
  isIsolated: boolean;
}

/** Why a command needs approval, or undefined. Guards only against accidents: scripts that it calls are not read. */
export function riskOf(
  command: string,
  { folder, scratchpad, temporaryFolders = [] }: { folder: string; scratchpad: string; temporaryFolders?: string[] },
): string | undefined {
  const isIsolated = temporaryFolders.length > 0;
  const TMPDIR = temporaryFolders[0] ?? UNKNOWN;
  const variables = new Map(Object.entries({ PWD: folder, HOME: homedir(), GOALPOST_SCRATCHPAD: scratchpad, TMPDIR }));
  const check = (): string | undefined =>
    riskOfText(command, { allowed: [folder, scratchpad, ...temporaryFolders], variables, depth: 0, isIsolated });
  if (command.length <= ALWAYS_QUICK_LENGTH) return check();
  try {
    return withinTime(LONGEST_CHECK_MS, check);
  } catch {
    return "takes too long to check";
  }
}

function riskOfText(text: string, place: Place): string | undefined {
  if (place.depth > MAX_NESTING) return "is nested too deeply to check";
  if (text.split("<<").length > MAX_HERE_DOCUMENTS) return "has too many << to check";
  return riskOfScript(parseScript(text), { ...place, depth: place.depth + 1 });
}

function riskOfScript(script: Script, outer: Place): string | undefined {
  const place = { ...outer, variables: new Map(outer.variables) };
  for (const step of script) {
    const risk = Array.isArray(step) ? riskOfScript(step, place) : riskOfCommand(step, place);
    if (risk) return risk;
  }
  return undefined;
}

function riskOfCommand({ words, input, source }: SimpleCommand, place: Place): string | undefined {
  const [path = "", ...rest] = withoutPrefixes(words, place);
  const program = basename(path);
  const operands = rest.filter((word, at) => !word.startsWith("-") && !OPTION_WITH_VALUE.test(rest[at - 1] ?? ""));
  if (/^(ba|da|z|k)?sh$/.test(program)) {
    const flag = rest.findIndex((word) => /^-[a-z]*c[a-z]*$/.test(word));
    if (flag >= 0) return riskOfText(rest.slice(flag + 1).find((word) => !word.startsWith("-")) ?? "", place);
    return operands.length > 0 ? undefined : riskOfText(input || source?.input || "", place);
  }
  if (program === "eval") return riskOfText(rest.join(" "), place);
  if (/^python[\d.]*$/.test(program) && rest[0] === "-m") return listedRisk(operands);
  if (program === "cd" || program === "pushd") place.variables.set("PWD", locate(operands[0] ?? "~", place));
  if (program === "for" && operands[0]) {
    const values = operands.slice(2);
    place.variables.set(operands[0], expand(values.find((each) => isOutside(each, place)) ?? values[0] ?? "$1", place));
  }
  const piped = words.includes("xargs") && source ? pathsListedBy(source.words) : [];
  if (deletedBy(program, rest, piped).some((target) => isOutside(target, place)))
    return "deletes outside the workspace";
  if (!place.isIsolated && /^(pkill|killall)$/.test(program) && operands.some((word) => OWN_PROCESS.test(word)))
    return "would also end Goalpost and other chats' commands";
  const risk = listedRisk([program, ...operands]);
  return rest.some((word) => HELP.test(word)) && !listedRisk([program]) ? undefined : risk;
}

function listedRisk(words: string[]): string | undefined {
  const line = words.join(" ");
  return RISKS.find(([pattern]) => pattern.test(line))?.[1];
}

/** Drops leading wrappers and assignments, and records the assigned variables in `place`. */
function withoutPrefixes(words: string[], place: Place): string[] {
  for (const [at, word] of words.entries()) {
    const previous = words[at - 1] ?? "";
    const [, name, value = ""] = /^(\w+)=(.*)$/s.exec(word) ?? [];
    if (previous === "command" && /^-v$/i.test(word)) break;
    if (name) place.variables.set(name, expand(value, place));
    else if (!PREFIX.test(basename(word)) && !/^(-|[\d.]+[smhd]?$)/.test(word)) {
      if (!PREFIX_OPTION_WITH_VALUE.test(previous)) return words.slice(at);
    }
  }
  return [];
}

function deletedBy(program: string, rest: string[], piped: string[]): string[] {
  const deletes = (word: string): boolean => /^(rm|rmdir|unlink|shred|rimraf)$/.test(basename(word));
  if (deletes(program)) return [...rest.filter((word) => !word.startsWith("-")), ...piped];
  if (
    program === "find" &&
    rest.some((word, at) => word === "-delete" || (/^-exec/.test(rest[at - 1] ?? "") && deletes(word)))
  ) {
    return pathsListedBy([program, ...rest]);
  }
  const isClean = program === "git" && rest[rest[0] === "-C" ? 2 : 0] === "clean";
  return isClean ? [(rest[0] === "-C" && rest[1]) || "."] : [];
}

function pathsListedBy([program, ...rest]: string[]): string[] {
  if (program !== "find") return /^(ls|echo)$/.test(program ?? "") ? [".", ...rest] : ["."];
  const start = rest.filter((word) => !/^-[HLP]$/.test(word));
  const end = start.findIndex((word) => /^[-(!]/.test(word));
  return end === 0 || start.length === 0 ? ["."] : start.slice(0, end < 0 ? undefined : end);
}

function isOutside(word: string, place: Place): boolean {
  const path = locate(word, place);
  return !place.allowed.some((folder) => isInside(path, folder));
}

function locate(word: string, place: Place): string {
  return resolve(place.variables.get("PWD") ?? UNKNOWN, expand(word, place));
}

function expand(word: string, { variables }: Place): string {
  const expanded = word
    .replace(/^~(?=\/|$)/, "$HOME")
    .replace(/^~/, UNKNOWN)
    .replace(/\$\(pwd\)|`pwd`/g, "$PWD")
    // A command may delete what it has just created with mktemp.
    .replace(/^\$\(mktemp[^)]*\)/, join("$GOALPOST_SCRATCHPAD", "temporary"))
    .replace(/\$\{(\w+)[^}]*\}|\$(\w+)|\$[(@*]|`/g, (_, braced, bare) => variables.get(braced ?? bare) ?? UNKNOWN);
  return expanded.length > MAX_EXPANSION ? UNKNOWN : expanded;
}
