import { renderDiscord } from "../src/adapters/discord/render.ts";
import { withoutPings } from "../src/adapters/telegram/mentions.ts";
import { renderTelegram } from "../src/adapters/telegram/render.ts";
import { typedText } from "../src/adapters/telegram/typed-text.ts";
import { renderTerminal } from "../src/adapters/terminal/render.ts";
import { numberToRemove } from "../src/commands/arguments.ts";
import { chooseVerb } from "../src/commands/goal/verbs.ts";
import { parseCommand } from "../src/commands/handler.ts";
import { parseDuration, parseExtension } from "../src/goal/amounts.ts";
import { summariseChanges } from "../src/goal/changes.ts";
import { parseDefaults } from "../src/goal/contract/defaults.ts";
import { parseContract } from "../src/goal/contract/index.ts";
import { warnOfStrayTerms } from "../src/goal/contract/stray-terms.ts";
import { parseGate } from "../src/goal/gate-syntax.ts";
import { protectedFiles } from "../src/goal/protect.ts";
import { readDraft, readVerdict } from "../src/goal/verdict.ts";
import { describeCard } from "../src/goal/views/status.ts";
import { ThinkingFilter } from "../src/model/thinking.ts";
import { testEditsIn } from "../src/proof/reading/test-edits.ts";
import { parseSettingsFile } from "../src/settings/file.ts";
import { parseWhen } from "../src/tasks/when/index.ts";
import { Refusal } from "../src/util/errors.ts";
import { code, literal } from "../src/util/markdown.ts";
import { withoutNoise } from "../src/util/text.ts";
import { riskOf } from "../src/workspace/sandbox/risk.ts";
import { Loop } from "../test/goal/loop.ts";
import { Random } from "./chaos/random.ts";
import { ms, type Row } from "./rig.ts";

const SHAPES = 100;
const GROWTH = 4;
/** Linear time gives 4 and quadratic time 16. */
const WORST_RATIO = 9;
/** Shorter times are mostly noise, and hold up nobody. */
const NOTICEABLE_MS = 60;

const COMMON = [" ", "\n", "\t", "a", "1", "\\", '"', "'", ".", ",", "-", ":", "/", "é", "😀"];
const MARKDOWN = [
  ..."*_`~[]()<>#|!@+=",
  "**",
  "```",
  "](",
  "> ",
  "- ",
  "1. ",
  "|-",
  "|a",
  "http://a.b",
  "\n\n",
  "[ ] ",
];
const TERMS = [
  ..."*_`#|;{}$“”—=",
  "gate:",
  "gate: ",
  "time:",
  "--gate ",
  "--turns 1 ",
  "protect: ",
  "```",
  "1m",
  "and ",
];
const SPOKEN = [..."“`(?", "at most ", "5 turns", "$3", ", ", ". ", " and ", "tests: ", "npm test ", "until ", "-a "];
const TIMES = [..."*(@", "mon", "mon ", "s,", " and ", "at ", "9", "9am ", "1st,", "every ", "1h", "except ", "the "];
const ANSWERS = [..."{}[]`<", '{"', '":', '"verdict":', '"done"', "<think>", "</think>", "true"];
const SHELL = [..."$(){}`;|&<>#=~*", "$(", "${", "<<", "sh -c ", "eval ", "rm ", "cd ", "a=", "mvn ", "$a", "if "];
const terminal = { isTTY: true, columns: 80 } as NodeJS.WriteStream;
const me = { id: 1, username: "bot" } as Parameters<typeof typedText>[2];
const { goal } = new Loop("Work\ngate: npm test");
const changed = (path: string) => [{ path, kind: "modified" as const, added: 1, removed: 0 }];

/** Each parser, with the length of the longest text that can reach it. */
const PARSERS: Record<string, [limit: number, pieces: string[], read: (text: string) => unknown]> = {
  "Telegram messages": [
    16_000,
    MARKDOWN,
    (text) => renderTelegram(text).map((each) => withoutPings(each.text, each.entities)),
  ],
  "Discord messages": [16_000, MARKDOWN, renderDiscord],
  "Terminal output": [200_000, MARKDOWN, (text) => renderTerminal(text, terminal)],
  Escaping: [40_000, MARKDOWN, (text) => literal(text) + code(text)],
  "The card's plan": [8000, MARKDOWN, (text) => describeCard(goal, undefined, text, 0)],
  Commands: [40_000, [...TERMS, "/goal", "\u200b"], (text) => [parseCommand(text), typedText(text, [], me)]],
  Verbs: [
    40_000,
    ["wait ", "extend ", "gate ", "1m", "1 ", "more ", "please "],
    (argument) => chooseVerb({ argument }),
  ],
  Numbers: [40_000, ["remove ", "and ", "#"], (text) => numberToRemove(text, "")],
  Amounts: [40_000, TERMS, (text) => [refusing(parseDuration)(text), parseExtension(text)]],
  Contracts: [16_000, TERMS, (text) => warnOfStrayTerms(parseContract(text))],
  "Limits in words": [16_000, SPOKEN, (text) => warnOfStrayTerms(parseContract(text))],
  "A schedule's time": [
    40_000,
    TIMES,
    (text) =>
      ["", "daily at 9", "every 6h "].map((start) => refusing((whole) => parseWhen(whole, "UTC", 0))(start + text)),
  ],
  Gates: [40_000, TERMS, parseGate],
  Globs: [1000, [..."*?{}()[]|+@!", "**/", "*a", "{a,a}"], matchHostileNames],
  "File names": [4000, ["test", "_", "Test"], (path) => summariseChanges(changed(path), goal.contract)],
  Verdicts: [200_000, ANSWERS, (text) => [readVerdict(text), readDraft(text)]],
  Thinking: [200_000, ANSWERS, filterThinking],
  "Shell commands": [120_000, SHELL, (text) => riskOf(text, { folder: "/p", scratchpad: "/s" })],
  "A changed test": [
    12_000,
    ['it("a", () => {\n', "assert.equal(a, ", "if (", "/*", '"', "\n", "== "],
    (text) => testEditsIn([{ path: "a.test.js", before: text, after: `b${text}` }]),
  ],
  "Project defaults": [16_000, ["setup:", "gate:", " ", "\n", "; "], parseDefaults],
  "Command output": [12_000, ["\x1b[", "0x", "1s", "time", "…", "/tmp/", "Compiling "], withoutNoise],
  "The settings file": [40_000, [..."=#$`", "A=", "${", "export "], (text) => parseSettingsFile(Buffer.from(text))],
};

function matchHostileNames(glob: string) {
  const contract = parseContract(`Work\nprotect: ${glob.replace(/[\n,]/g, "")}`);
  const names = ["a".repeat(255), `${"a/".repeat(100)}a`];
  return protectedFiles(names.flatMap(changed), contract);
}

function filterThinking(text: string) {
  const filter = new ThinkingFilter();
  for (let at = 0; at < text.length; at += 20) filter.push(text.slice(at, at + 20));
  return filter.end();
}

function refusing(read: (text: string) => unknown) {
  return (text: string) => {
    try {
      read(text);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  };
}

/** Texts of the form `start A A A … middle B B B … end`, which is what makes a parser retrace its steps. */
function shapesOf(pieces: string[], random: Random): ((length: number) => string)[] {
  const some = (least: number, most: number) =>
    Array.from({ length: least + random.below(most - least + 1) }, () =>
      random.pick(random.percent(60) ? pieces : COMMON),
    ).join("");
  const table = (cell: string) => (length: number) => {
    const columns = Math.floor(length / 2 / (cell.length + 3));
    return `${`|${cell}`.repeat(columns)}|\n${"|-".repeat(columns)}|\n${"a\n".repeat(length / 4)}`;
  };
  const drawn = Array.from({ length: SHAPES }, () => {
    const [start, first, middle, second, end] = [some(0, 2), some(1, 2), some(0, 2), some(1, 3), some(0, 2)];
    const fill = (unit: string, length: number) => unit.repeat(Math.max(0, length / 2 - 30) / unit.length);
    return (length: number) => start + fill(first, length) + middle + fill(second, length) + end;
  });
  const runs = [...pieces, ...COMMON].flatMap((piece) =>
    ["", "a", ...pieces.slice(0, 3)].map(
      (start) => (length: number) => `${start}${piece.repeat((length - 20) / piece.length)}x!`,
    ),
  );
  return [table("a"), table("a".repeat(200)), ...runs, ...drawn];
}

function timeOf(read: (text: string) => unknown, text: string) {
  const began = performance.now();
  refusing(read)(text);
  return performance.now() - began;
}

export async function parsers(): Promise<Row[]> {
  return Object.entries(PARSERS).map(([name, [limit, pieces, read]]) => {
    const worst = { time: 0, ratio: 0, text: "" };
    for (const shape of shapesOf(pieces, new Random(1, name))) {
      // The sizes rise in steps, so that a slow case is found before it takes minutes.
      let shorter = Number.POSITIVE_INFINITY;
      for (const length of [limit / GROWTH ** 2, limit / GROWTH, limit]) {
        const text = shape(length);
        let time = timeOf(read, text);
        if (time > NOTICEABLE_MS) time = Math.min(time, timeOf(read, text));
        const ratio =
          time > NOTICEABLE_MS && time / shorter > WORST_RATIO ? time / timeOf(read, shape(length / GROWTH)) : 0;
        worst.time = Math.max(worst.time, time);
        if (ratio > worst.ratio) Object.assign(worst, { ratio, text: shape(90) });
        if (ratio > WORST_RATIO) break;
        shorter = time;
      }
    }
    const isMet = worst.ratio <= WORST_RATIO;
    const result = `${ms(worst.time)} at worst${isMet ? "" : `; ${worst.ratio.toFixed(0)}x for ${JSON.stringify(worst.text)}`}`;
    return [`${name}, ${limit} characters`, result, `≤ ${WORST_RATIO}x for ${GROWTH}x the length`, isMet];
  });
}
