import { readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, posix, resolve } from "node:path";
import picomatch from "picomatch";
import { foldersOf } from "../../util/file-names.ts";
import { abortsAfter } from "../../util/time-limit.ts";
import { inspect, realPath } from "../paths.ts";
import { bytesOf, type Repository, rawName, readable } from "./repository.ts";
import { asPattern, newFiles } from "./scan.ts";

const MAX_RULE_BYTES = 1024 * 1024;
const MAX_LISTING_BYTES = 64 * 1024 * 1024;
const MAX_NESTED_REPOSITORIES = 50;
const ANSWER_MS = 15_000;
/** Left out of checkpoints even where no ignore file names them, unless git tracks them. */
export const DEPENDENCIES_AND_CACHES: readonly string[] =
  `node_modules/ __pycache__/ *.pyc .pytest_cache/ .mypy_cache/ .ruff_cache/ .venv/ venv/ *.egg-info/ .coverage
  .nyc_output/ .tox/ .nox/ .gradle/ .next/ .nuxt/ .turbo/ .parcel-cache/ .terraform/ .hg/ .svn/ .DS_Store`.split(/\s+/);

/** One line of an ignore file. `parts` are its path segments, and start with `**` if the rule matches at any depth. */
interface Rule {
  negation: string;
  parts: string[];
  /** A final slash, if the rule is for folders only. */
  ending: string;
}

interface GitsView {
  rules: Rule[];
  tracked: string[];
}

/**
 * Copies every ignore rule that now applies in the folder into one file, which later scans use instead of the project's
 * ignore files. So the agent cannot hide a file with a new rule. Resolves to the files that the user's git tracks.
 */
export async function freezeIgnoreRules(
  repository: Repository,
  hidden: readonly string[],
  signal?: AbortSignal,
): Promise<string[]> {
  const { rules, tracked } = await askGit(repository, repository.folder, signal);
  const save = (): void => {
    const lines = rules.map(({ negation, parts, ending }) => {
      // Git matches a bare name much faster than the same rule with `**/` before it.
      const isBareName = parts.length === 2 && parts[0] === "**" && !/^[#!]/.test(parts[1] ?? "");
      return `${negation}${isBareName ? parts[1] : `/${parts.join("/")}`}${ending}`;
    });
    writeFileSync(repository.file("info/exclude"), bytesOf([...DEPENDENCIES_AND_CACHES, ...lines, ""].join("\n")));
  };
  save();
  // A .gitignore may list itself, and its rules still apply.
  const live = ["--exclude-per-directory=.gitignore", "--exclude=!.gitignore"];
  const names = [...(await newFiles(repository, hidden, signal, live)), ...(await repository.list(["ls-files", "-z"]))];
  // Sorting puts a folder before its subfolders, whose rules take precedence.
  const folders = [...new Set(["", ...names.flatMap(foldersOf)])].sort();
  let nested = 0;
  for (const folder of folders) {
    const inside = (name: string): string => posix.join(folder, name);
    const isRepository = folder && inspect(repository.locate(inside(".git"))) && ++nested <= MAX_NESTED_REPOSITORIES;
    const own = isRepository ? await askGit(repository, join(repository.folder, readable(folder)), signal) : undefined;
    for (const name of own?.tracked ?? []) tracked.push(inside(name));
    for (const rule of [...(own?.rules ?? []), ...readRules(repository.locate(inside(".gitignore")))]) {
      rules.push(folder ? { ...rule, parts: [asPattern(folder), ...rule.parts] } : rule);
    }
  }
  save();
  return tracked;
}

/** The `names` that the project's current ignore files cover. */
export async function ignoredNow(repository: Repository, names: readonly string[]): Promise<string[]> {
  if (names.length === 0) return [];
  // The `./` keeps a name such as `:(glob)*` from being read as pathspec magic.
  const options = { input: names.map((name) => `./${name}`), mayFindNothing: true };
  return (await repository.list(["check-ignore", "--no-index", "-z", "--stdin"], options)).map((name) => name.slice(2));
}

/** The files in `folder` that its enclosing repository tracks, and the ignore rules that apply from outside it. */
async function askGit(repository: Repository, folder: string, signal?: AbortSignal): Promise<GitsView> {
  const segments: string[] = [];
  let top = folder;
  for (; !inspect(join(top, ".git")); top = dirname(top)) {
    if (top === "/") return { rules: [], tracked: [] };
    segments.unshift(basename(top));
  }
  const { HOME = homedir(), XDG_CONFIG_HOME = join(HOME, ".config"), GIT_CONFIG_GLOBAL } = process.env;
  const deadline = abortsAfter(ANSWER_MS);
  // The agent may have written this repository's config. With fsmonitor and all protocols off, git runs no program.
  const ask = async (...parameters: string[]): Promise<string> => {
    const { exitCode, output } = await repository.launcher.run({
      words: [repository.findGit(), "-c", "core.fsmonitor=", "-c", "safe.directory=*", ...parameters],
      folder,
      variables: { HOME, XDG_CONFIG_HOME, ...(GIT_CONFIG_GLOBAL && { GIT_CONFIG_GLOBAL }), GIT_ALLOW_PROTOCOL: "none" },
      maxBytes: MAX_LISTING_BYTES,
      signal: AbortSignal.any(signal ? [signal, deadline] : [deadline]),
    });
    signal?.throwIfAborted();
    return exitCode === 0 ? output : "";
  };
  const [listing, globalFile, localFile, ignored] = await Promise.all([
    ask("ls-files", "-z"),
    ask("config", "--path", "core.excludesFile"),
    ask("rev-parse", "--git-path", "info/exclude"),
    segments.length > 0 && ask("check-ignore", "--no-index", "."),
  ]);
  const tracked = listing.split("\0").slice(0, -1);
  // A folder that its repository ignores entirely, as a dotfiles repository may, is a project of its own.
  if (ignored && tracked.length === 0) return { rules: [], tracked };
  let rules = [
    resolve(top, readable(globalFile).trim() || join(XDG_CONFIG_HOME, "git/ignore")),
    resolve(folder, readable(localFile).trim() || join(top, ".git/info/exclude")),
  ].flatMap((file) => readRules(realPath(file)));
  for (const step of segments) {
    rules = [...rules, ...readRules(join(top, ".gitignore"))].flatMap((rule) => relativeTo(rawName(step), rule));
    top = join(top, step);
  }
  return { rules, tracked };
}

/** Rewrites a rule to be relative to the subfolder `folder`. Returns no rules if the rule cannot match there. */
function relativeTo(folder: string, rule: Rule): Rule[] {
  const [first = "", ...parts] = rule.parts;
  if (first === "**") return [rule, ...relativeTo(folder, { ...rule, parts })];
  const asInGit = { dot: true, nobrace: true, noextglob: true, nonegate: true, posix: true };
  const matches = parts.length > 0 && first !== "" && (first === folder || picomatch.isMatch(folder, first, asInGit));
  return matches ? [{ ...rule, parts }] : [];
}

function readRules(file: string | Buffer): Rule[] {
  const found = inspect(file);
  if (!found?.isFile() || found.size > MAX_RULE_BYTES) return [];
  const lines = readFileSync(file, "latin1")
    .replace(/^\xef\xbb\xbf/, "")
    .split(/\r?\n/);
  return lines.flatMap((written) => {
    // Spaces at the end count only after a backslash, as in `name\ `.
    const line = written.replace(/(?<! ) +$/, (_, at) => (written[at - 1] === "\\" ? " " : ""));
    const [, negation = "", path = "", ending = ""] = /^(!?)(.*?)(\/?)$/s.exec(line) ?? [];
    if (line.startsWith("#") || path === "") return [];
    const parts = path.includes("/") ? path.replace(/^\//, "").split("/") : ["**", path];
    return [{ negation, parts, ending }];
  });
}
