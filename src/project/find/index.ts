import { MAX_GATES } from "../../goal/terms.ts";
import { code } from "../../util/markdown.ts";
import { oneLine } from "../../util/text.ts";
import type { Trees } from "../../workspace/checkpoints/types.ts";
import { type Root, rootsAmong } from "../layout.ts";
import { type Check, inFolder, type Suggestions } from "../suggestions.ts";
import { Base, isWithin } from "./base.ts";
import { goPart, javaPart, makePart, rustPart } from "./compiled.ts";
import { reachOf } from "./follow.ts";
import { AGENTS, type Hint, hintsIn } from "./hints.ts";
import { nodePart } from "./node.ts";
import type { Part } from "./part.ts";
import type { Use } from "./programs.ts";
import { pythonPart } from "./python.ts";
import { uncheckedIn } from "./unchecked.ts";

const MAX_PARTS = 6;
/** One gate stays free, for a plan's step or the user's own. */
const MAX_FOUND = MAX_GATES - 1;
const MAX_WAYS = 3;
const MAX_OTHERS = 3;
const MAX_REMARKS = 3;
/** Matches the options that run only some tests, or that write reports into the project, such as `-k` and `--cov`. */
const NARROWS =
  /^--?(k|m|t|g|p|run|grep|test-name.*|package|lib|doc|test|bin|no-run|bench.*|cov.*|junit.*|target.*|version|help)(=|$)/;
const PARTS = { node: nodePart, python: pythonPart, go: goPart, rust: rustPart, java: javaPart, make: makePart };

interface Candidate {
  command: string;
  uses: Use[];
  source?: string;
}

/** Works out a base's installs and checks from its files. It runs nothing. `top` is the folder that the user is in. */
export async function findSuggestions(
  trees: Pick<Trees, "read">,
  tree: string,
  paths: readonly string[],
  top = ".",
): Promise<Suggestions> {
  const base = new Base(trees, tree, paths);
  const hints = await hintsIn(base, top);
  const suggested: Suggestions = { installs: [], checks: [], remarks: [] };
  const taken: (Root & { part: Part })[] = [];
  for (const root of rootsAmong(paths, top)) {
    const { language, folder } = root;
    const isCovered = taken.some(
      (outer) => outer.language === language && isWithin(folder, outer.folder) && outer.part.covers(folder),
    );
    if (isCovered || language === "make") continue;
    if (taken.length === MAX_PARTS) {
      suggested.remarks.push(`Only the first ${MAX_PARTS} parts of the project are checked, and not ${code(folder)}.`);
      break;
    }
    const part = await PARTS[language](base, folder);
    taken.push({ ...root, part });
    const checks = await checksOf(base, root, part, hints, suggested.remarks);
    suggested.checks.push(...checks);
    // A manifest without a check may still be what the user's own gate needs.
    if (part.install && (checks.length > 0 || (language === "node" && folder === top)))
      suggested.installs.push({ ...part.install, folder });
  }
  await addMake(base, top, hints, suggested);
  const unreadable = [...base.unreadable].map((path) => `${code(path)} cannot be parsed, so it names no check.`);
  const rank = ({ purpose, behind }: Check): number => (behind ? 2 : purpose === "test" ? 0 : 1);
  const kept = suggested.checks.toSorted((a, b) => rank(a) - rank(b)).slice(0, MAX_FOUND);
  return {
    installs: suggested.installs,
    checks: suggested.checks.filter((check) => kept.includes(check)),
    remarks: [...unreadable, ...suggested.remarks].slice(0, MAX_REMARKS),
  };
}

/** make serves where no manifest names tests. Otherwise its tests are most likely the same ones, and only a last way to run them. */
async function addMake(base: Base, top: string, hints: readonly Hint[], suggested: Suggestions): Promise<void> {
  const root = rootsAmong(base.paths, top).find(({ language }) => language === "make");
  if (!root) return;
  const [own, ...more] = suggested.checks.filter(({ purpose, behind }) => purpose === "test" && !behind);
  const checks = await checksOf(base, root, await makePart(base, top), hints, own ? [] : suggested.remarks);
  const [command] = checks.find(({ purpose }) => purpose === "test")?.commands ?? [];
  if (!own) suggested.checks.push(...checks);
  if (!own || !command || more.length > 0) return;
  const isAskedFor = hints.some(
    ({ source, words }) => source === AGENTS && command.endsWith(` ${words[1]}`) && words[0] === "make",
  );
  own.commands = isAskedFor ? [command, ...own.commands] : [...own.commands, command];
}

/** `AGENTS.md` is written for this very purpose, so it comes first. CI comes last, since its tests often need its services. */
async function checksOf(
  base: Base,
  { folder }: Root,
  part: Part,
  hints: readonly Hint[],
  remarks: string[],
): Promise<Check[]> {
  const allowed = async (list: readonly Omit<Candidate, "uses">[]): Promise<Candidate[]> => {
    const reaches = await Promise.all(list.map(({ command }) => reachOf(base, command, folder)));
    return list.flatMap((each, index) => (reaches[index]?.uses ? { ...each, uses: reaches[index].uses } : []));
  };
  const hinted = await allowed(
    hints.flatMap(({ words, source, ...hint }) => {
      const command = hint.folder === folder && isWhole(base, folder, words) && part.adopt(words);
      return command ? { command, source } : [];
    }),
  );
  const usual = await allowed([...part.tests, ...part.others].map((command) => ({ command })));
  const [first] = part.tests;
  const asked = hinted.filter(({ source }) => source === AGENTS);
  // The file often lists every script, such as one for browser tests, in no order of merit.
  const all = [...asked.filter(({ command }) => command === first), ...asked, ...usual, ...hinted];
  const tests = all.filter((each) => serves(each, "test"));
  const { obstacle } = first ? await reachOf(base, first, folder) : {};
  if (first && obstacle && obstacle !== first)
    remarks.push(
      `${code(inFolder(folder, first))} is not used, since it runs ${code(oneLine(obstacle, 80))}, which is not known to be only a check.`,
    );

  const covered = new Set(tests[0]?.uses.map(({ tool }) => tool));
  const others: Check[] = [];
  // CI names a linter with the options that the project means.
  for (const candidate of [...hinted, ...usual].filter((each) => !serves(each, "test"))) {
    const { command, uses, source } = candidate;
    const isBuild = serves(candidate, "build") || /\bbuild$/.test(command);
    const isNeeded =
      tests.length === 0 ||
      (source !== AGENTS &&
        hinted.slice(hinted.indexOf(candidate)).some((later) => later.source === source && serves(later, "test")));
    const tools = uses.filter(({ purpose }) => purpose !== "helper").map(({ tool }) => tool);
    // Go and Cargo build what they test.
    if (tools.every((tool) => covered.has(tool)) || (isBuild && (!isNeeded || /^(go|cargo) /.test(command)))) continue;
    for (const tool of tools) covered.add(tool);
    others.push({ purpose: isBuild ? "build" : "lint", commands: [inFolder(folder, command)] });
  }
  const ways = [...new Set(tests.map(({ command }) => inFolder(folder, command)))].slice(0, MAX_WAYS);
  const kept = others.slice(0, MAX_OTHERS);
  const best = tests[0]?.command ?? "";
  const later = await allowed((part.later?.(best) ?? []).map((command) => ({ command })));
  const skipped = (await fillingGaps(base, folder, best, later)).map((step): Check => {
    const purpose = serves(step, "test") ? "test" : "lint";
    return { purpose, commands: [inFolder(folder, step.command)], behind: ways[0] };
  });
  return [
    ...kept.filter(({ purpose }) => purpose === "build"),
    ...(ways.length > 0 ? [{ purpose: "test" as const, commands: ways }] : []),
    ...skipped,
    ...kept.filter(({ purpose }) => purpose === "lint"),
  ];
}

/** Those of `later` that check something which a failing test in `command` would keep from being checked. */
async function fillingGaps(
  base: Base,
  folder: string,
  command: string,
  later: readonly Candidate[],
): Promise<Candidate[]> {
  const gapsWith = async (others: readonly Candidate[]): Promise<number> => {
    const outcomes = [{ command }, ...others].map((each) => ({ command: each.command, isExcused: true }));
    return (await uncheckedIn(base, folder, outcomes))[0]?.length ?? 0;
  };
  const taken: Candidate[] = [];
  for (const each of later) if ((await gapsWith([...taken, each])) < (await gapsWith(taken))) taken.push(each);
  return taken;
}

function serves({ uses }: Candidate, wanted: Use["purpose"]): boolean {
  return uses.some(({ purpose }) => purpose === wanted);
}

/** Whether a command is for the whole part, unlike an example such as `pytest tests/test_a.py -k total`. */
function isWhole(base: Base, folder: string, words: readonly string[]): boolean {
  const own = words.filter((word, index) => !(word === "-m" && /^python/.test(words[index - 1] ?? "")));
  if (own.some((word) => NARROWS.test(word))) return false;
  const isFolder = (word: string): boolean =>
    word === "./..." || (base.hasFolder(folder, word) && !/\w\/\w/.test(word.replace(/^src\//, "")));
  if (
    own.some((word) => /[./]/.test(word) && !word.startsWith("-") && !/^(python|\.venv)/.test(word) && !isFolder(word))
  )
    return false;
  // A bare word after `cargo test` picks tests by their name.
  return own[0] !== "cargo" || own[1] !== "test" || own.slice(2).every((word) => word.startsWith("-"));
}
