import { basename, dirname } from "node:path/posix";
import type { WriteUp } from "../../goal/write-up.ts";
import { head, parseJson } from "../../util/text.ts";
import { readable } from "../../workspace/checkpoints/repository.ts";
import type { CommitStore } from "../../workspace/commit-store.ts";

const MAX_FILE_BYTES = 200_000;
const MAX_TEMPLATES = 3;
const MAX_GUIDES = 8;
const READ_COMMITS = 40;
const READ_LOG_BYTES = 200_000;
const SHOWN_COMMITS = { subjects: 15, whole: 3, length: 600 };

/** Where each host looks for a template, in its order. Gitea's list also has GitHub's places, for a mirrored project. */
const PLACES = { github: [".github", ".", "docs"], gitea: [".", ".forgejo", ".gitea", ".github", "docs"] };
const TEMPLATE = /^pull_request_template(\.(md|markdown|txt|ya?ml))?$/i;
/** Matches `CONTRIBUTING.rst`, `AGENTS.md` and `commit-convention.md`. */
const GUIDE = /^(contributing|agents|claude|copilot-instructions|commit[\w-]*)(\.(md|markdown|rst|adoc|txt))?$/i;
/** Matches `commitlint.config.mjs`, `.commitlintrc.yml` and `.gitlint`. */
const LINTER = /^(commitlint\.config\.\w+|\.commitlintrc(\.\w+)?|\.gitlint|\.gitmessage|semantic\.ya?ml)$/i;
/** Matches the file that holds the certificate, and the settings or the workflow of a check for it. */
const DCO_FILE = /(^|\/)dco([-_]check)?(\.(md|txt|ya?ml))?$/i;
/** Matches `Signed-off-by`, `DCO` and `git commit -s`. */
const SIGN_OFF = /signed-off-by|\bDCO\b|certificate of origin|commit (-\w*s\b|--signoff)/i;
/** Matches `no DCO` and `we don't require a Signed-off-by`. */
const NO_SIGN_OFF =
  /\b(no|(not|n't|never|no longer) (need|require|use|add)s?( an?| the)?) [`"]?(DCO|sign(ed)?[- ]off)|(DCO|sign(ed)?[- ]off(-by)?)`? (is|are) (not|no longer) /i;
const ABOUT_COMMITS = /\bcommit(s|ting)?\b|pull request|\bPRs?\b|sign(ed)?[- ]off|\bDCO\b/i;
/** Matches the start of `fix(cart)!: round once`. */
const TYPED = /^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^)]*\))?!?: /;

export interface Document {
  path: string;
  text: string;
}

/** How a repository wants its pull requests and commits written. */
export interface Conventions {
  /** The usual template, or else those that an author picks from. */
  templates: Document[];
  /** The settings of a linter for commits, and what the guides say about commits and pull requests. */
  rules: Document[];
  /** Recent commits by people, newest first. The first few are whole, and the others only a subject. */
  history: string[];
  style: WriteUp["style"];
}

type Git = Pick<CommitStore, "git" | "list">;

/** Reads them from one of the host's commits, which the agent cannot have changed. Takes three runs of git, or four. */
export async function conventionsAt(store: Git, commit: string, host: keyof typeof PLACES): Promise<Conventions> {
  const places = PLACES[host];
  const folders = places.flatMap((place) => (place === "." ? place : [`${place}/`, `${place}/workflows/`]));
  const entries = await entriesIn(store, commit, folders);
  const named = (pattern: RegExp, type = "file"): Entry[] =>
    places.flatMap((place) =>
      entries.filter((each) => each.type === type && dirname(each.path) === place && pattern.test(basename(each.path))),
    );
  const [[usual], [folder]] = [named(TEMPLATE), named(TEMPLATE, "folder")];
  const choices = usual ? [usual] : folder ? await entriesIn(store, commit, [`${folder.path}/`]) : [];
  const wanted = [
    choices.filter(({ type }) => type === "file").slice(0, MAX_TEMPLATES),
    named(LINTER).slice(0, MAX_GUIDES),
    named(GUIDE).slice(0, MAX_GUIDES),
    entries.filter(({ path, type }) => path === "package.json" && type === "file"),
  ];
  const texts = await textsOf(store, wanted.flat());
  const [templates = [], linters = [], guides = [], [manifest] = []] = wanted.map((some) =>
    some.map(({ path, id }) => ({ path, text: texts.get(id) ?? "" })).filter(({ text }) => text.trim()),
  );
  const { commitlint } = Object(parseJson(manifest?.text ?? ""));
  if (commitlint) linters.push({ path: "package.json", text: JSON.stringify({ commitlint }) });

  const messages = await recentMessages(store, commit);
  const isUsual = (pattern: RegExp): boolean =>
    messages.filter((each) => pattern.test(each)).length > Math.max(1, messages.length / 2);
  const signsOff =
    entries.some(({ path }) => DCO_FILE.test(path)) ||
    [...linters, ...guides, ...templates].some(({ text }) => SIGN_OFF.test(text) && !NO_SIGN_OFF.test(text)) ||
    isUsual(/^Signed-off-by: /m);
  const isTyped = linters.some(({ text }) => /conventional|angular/.test(text)) || isUsual(TYPED);
  const excerpts = guides.map(({ path, text }) => ({ path, text: sectionsOnCommits(text) }));
  return {
    templates,
    rules: [...linters, ...excerpts.filter(({ text }) => text)],
    history: messages
      .slice(0, SHOWN_COMMITS.subjects)
      .map((each, index) =>
        head(index < SHOWN_COMMITS.whole ? each : (each.split("\n")[0] ?? ""), SHOWN_COMMITS.length),
      ),
    style: { signsOff, isTyped },
  };
}

interface Entry {
  path: string;
  id: string;
  /** A link, and a file that is too large, are `other`. */
  type: "file" | "folder" | "other";
}

async function entriesIn(store: Git, commit: string, folders: readonly string[]): Promise<Entry[]> {
  return (await store.list(["ls-tree", "-z", "--long", commit, "--", ...folders])).map((line) => {
    const [mode = "", kind, id = "", size] = line.split(/\s+/);
    const isFile = mode.startsWith("100") && Number(size) <= MAX_FILE_BYTES;
    const path = readable(line.slice(line.indexOf("\t") + 1));
    return { path, id, type: kind === "tree" ? "folder" : isFile ? "file" : "other" };
  });
}

/** By id. `cat-file` prints a line such as `1a2b… blob 12` before each file, and a line break after it. */
async function textsOf(store: Git, files: readonly Entry[]): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  const text = files.map(({ id }) => `${id}\n`).join("");
  const output = text && (await store.git(["cat-file", "--batch"], { text }));
  for (let at = 0; at < output.length; ) {
    const start = output.indexOf("\n", at) + 1;
    const [id = "", , size] = output.slice(at, start - 1).split(" ");
    if (size) texts.set(id, readable(output.slice(start, start + Number(size))).replaceAll("\r\n", "\n"));
    at = size ? start + Number(size) + 1 : start;
  }
  return texts;
}

/** Bots have conventions of their own: Dependabot signs off everywhere. */
async function recentMessages(store: Git, commit: string): Promise<string[]> {
  const words = ["log", "-z", "--no-merges", "--format=%an%n%B", `-${READ_COMMITS}`, commit, "--"];
  return (await store.list(words, { cutAt: READ_LOG_BYTES })).map(readable).flatMap((entry) => {
    const [author = "", ...lines] = entry.split("\n");
    return /\[bot\]|\bbot$|^renovate/i.test(author) ? [] : lines.join("\n").trim();
  });
}

/** Those whose heading is about commits come first, since a long guide is cut. */
function sectionsOnCommits(guide: string): string {
  const sections = guide.split(/\n(?=#{1,4} |.+\n(?:={3,}|-{3,}|~{3,})\n)/).filter((each) => ABOUT_COMMITS.test(each));
  const rankOf = (section: string): number => {
    const [heading = ""] = section.split("\n");
    return /commit/i.test(heading) ? 0 : ABOUT_COMMITS.test(heading) ? 1 : 2;
  };
  return sections.toSorted((a, b) => rankOf(a) - rankOf(b)).join("\n");
}
