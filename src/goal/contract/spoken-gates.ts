import { nearest } from "../../util/text.ts";
import { repairCommand } from "../gate-syntax.ts";

export interface SpokenGate {
  command: string;
  /** The line can mean nothing else. */
  isSure: boolean;
}

/** Matches the label and the value of `teste: npm test`, `**Test command** = …` or `gate npm test`. */
const LABELLED =
  /^[*_]{0,2}([a-z]{2,12}(?: (?:command|with|gate|pass))?)[*_]{0,2}(?: ?[:：=;][*_]{0,2} ?| [-–—] |(?<=^gates?) )(\S.*)$/i;
const SURE_LABEL = /^(gates?|(test|check)s?( command| with| gate)?|must pass)$/;
/** A goal with a gate of its own is given none of the project's checks, so a linter alone is only asked about. */
const UNSURE_LABEL = /^(run|lint|build|typecheck|ci|proof|validat(e|ion)|verify( with)?|acceptance|testing|success)$/;
/** Words that are one letter from a label, and no slip of it. */
const OTHER_WORDS = /^([^g]ate|ga[mvzlp]e|[^t]est|text|tent|c?heck|chuck|cheek)s?$/;
/** Matches the start of a command that checks a project. `make sure` and `go through` are English. */
const CHECK =
  /^(?:(?:npm|pnpm|yarn|bun|deno)(?: run [\w:-]+| (?:test|t|lint|build|check|typecheck)(?::[\w:-]+)?)|(?:npx|(?:uv|poetry) run|bundle exec|python3? -m) [\w-]+|(?:make|just|go|cargo|dotnet|mvn|gradle|mix|swift|rake|composer|flutter|ruff|\.\/\w+) (?:tests?|check|lint|build|vet|clippy|verify|ci)|pytest|tox|jest|vitest|rspec|phpunit|ctest|mypy|eslint|tsc|(?:node|python3?|bash|sh)(?= -|\s\S+\.\w)|\.\/[\w./-]+)(?= |$)/;
const PASSES =
  / (?:(?:must|should|has to|needs to) (?:still )?(?:pass|succeed|be green|exit 0)|passes|succeeds|is green)$/i;
/** Matches the command in `done when npm test passes` and in `npm test must pass`. */
const IN_SENTENCE =
  /(?:\b(?:done when|until|make sure(?: that)?|ensure(?: that)?) (.{2,80}?) (?:passes|succeeds|is green)|^(.{2,80}?) (?:must|has to) (?:still )?(?:pass|succeed))\b/i;

/** The gate that a line such as `Tests: npm test` means. */
export function gateOfLine(line: string): SpokenGate | undefined {
  const [, written = "", value = ""] = LABELLED.exec(line) ?? [];
  const label = written.toLowerCase();
  const slipOf = OTHER_WORDS.test(label) ? undefined : nearest(label, ["gate", "gates", "test", "tests", "check"], 1);
  const isSure = SURE_LABEL.test(label) || slipOf !== undefined;
  if (!isSure && !UNSURE_LABEL.test(label)) return undefined;
  const claim = value.replace(/(?<=[\w`])\.$/, "").replace(PASSES, "");
  const command = repairCommand(claim);
  if (isCheck(command)) return { command, isSure };
  const isCode = /^`[^`]+`$/.test(claim) && command.includes(" ");
  if (slipOf?.startsWith("gate") && /^\S+ ?[:：]/.test(line))
    return { command, isSure: !label.startsWith("gate") && (isCode || /^[a-z][\w -]* --?\w/.test(command)) };
  return isCode ? { command, isSure: false } : undefined;
}

/** The command of a sentence such as "npm test must pass". The judge reads that, but no code runs it. */
export function gateInSentence(sentence: string): SpokenGate | undefined {
  const [, after, before] = IN_SENTENCE.exec(sentence) ?? [];
  const command = repairCommand(after ?? before ?? "");
  return isCheck(command) ? { command, isSure: false } : undefined;
}

/** Whether `text` is a check and no more. `npm test fails on main` is a report. */
export function isCheck(text: string): boolean {
  return text.split(/ ?&& ?/).every((command) => {
    const start = CHECK.exec(command)?.[0];
    if (start === undefined) return false;
    const words = command.slice(start.length).match(/"[^"]*"|'[^']*'|\S+/g) ?? [];
    return words.every(
      (word, index) =>
        /^(--?\w[\w=:,./-]*|--|[\w*:.-]*[/._][\w*:./-]*|["'].*|run|tests?|src)$/.test(word) ||
        /^--?\w/.test(words[index - 1] ?? ""),
    );
  });
}
