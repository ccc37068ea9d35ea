import { nearest } from "../../util/text.ts";
import { repairCommand } from "../gate-syntax.ts";

export interface SpokenGate {
  command: string;
  /** The line can mean nothing else. */
  isSure: boolean;
}

/** Matches the label and the value of `teste: npm test`, `**Test command** = …` or `gate npm test`. */
const LABELLED =
  /^[*_]{0,2}(\p{L}{2,12}(?: (?:command|with|gate|pass))?)[*_]{0,2}(?: ?[:：=;][*_]{0,2} ?| [-–—] |(?<=^gates?) )(\S.*)$/iu;
const SURE_LABEL = /^(gates?|(test|check)s?( command| with| gate)?|must pass)$/;
/** A goal with a gate of its own is given none of the project's checks, so a linter alone is only asked about. */
const UNSURE_LABEL = /^(run|lint|build|typecheck|ci|proof|validat(e|ion)|verify( with)?|acceptance|testing|success)$/;
/** Words that are one letter from a label, and no slip of it. */
const OTHER_WORDS = /^([^g]ate|ga[mvzlp]e|[^t]est|text|tent|c?heck|chuck|cheek)s?$/;
/** Matches the start of a command that checks a project. `make sure` and `go through` are English. */
const CHECK =
  /^(?:(?:npm|pnpm|yarn|bun|deno)(?: run [\w:-]+| (?:test|t|lint|build|check|typecheck)(?::[\w:-]+)?)|(?:npx|(?:uv|poetry) run|bundle exec|python3? -m) [\w-]+|(?:make|just|go|cargo|dotnet|mvn|gradle|mix|swift|rake|composer|flutter|ruff|\.\/\w+) (?:tests?|check|lint|build|vet|clippy|verify|ci)|pytest|tox|jest|vitest|rspec|phpunit|ctest|mypy|eslint|tsc|(?:node|python3?|bash|sh)(?= -|\s\S+\.\w)|\.\/[\w./-]+)(?= |$)/;
/** Matches a command whose name says that it checks. `npm run seed` may do anything. */
const NAMES_CHECK = /test|spec|check|lint|verify|\b(?:t|ci|e2e|vet|tox|tsc|jest|mypy|clippy|phpunit|build)\b/;
/** Matches `./tests/login.ts`, which is more likely a file to look at than a program. */
const MAY_BE_FILE = /^\.\/\S*(?<!\.sh)$/;
/** Matches an option, a path or a quoted text. A word that only ends in dots is none of them. */
const ARGUMENT = /^(?!\w+[.:]+$)(?:--?\w[\w=:,./-]*|--|[\w*:.-]*[/._][\w*:./-]*|"[^"]*"|'[^']*'|\d+|run|tests?|src)$/;
/** After another option, as in `pytest -q fails`, a plain word may be English. */
const TAKES_WORD = /^(?:-[kmnptw]|-run|--(?:project|filter|package|workspace|features|grep|config|reporter))$/;
const REPORTS_FAULT = /\b(?:fail|broke|crash|hang|error|red\b|flak|slow|times? out)|n['’]t\b/i;
const MUST_PASS = "(?:must|should|has to|have to|needs? to) (?:still |both |all )?(?:pass|succeed|be green|exit 0)";
const DOES_PASS = "(?:pass(?:es)?|succeeds?|(?:is|are) green)";
const PASSES = new RegExp(` (?:${MUST_PASS}|${DOES_PASS})$`, "i");
/** Each matches a sentence that asks for a command to pass, and captures the command. */
const IN_SENTENCE = [
  `\\b(?:done when|until|make sure(?: that)?|ensure(?: that)?) (.{2,80}?) (?:both )?${DOES_PASS}`,
  `(?:^|, )([^,]{2,80}?) ${MUST_PASS}`,
  "\\brun (.{2,80}?) (?:to (?:verify|check|confirm)|before|after(?:wards)?|when|at the end)",
  "\\b(?:verify|check|test)(?: it)? (?:with|using|by running) (.{2,80}?)\\.?$",
].map((pattern) => new RegExp(`${pattern}(?!\\w)`, "i"));

/** The gate that a line such as `Tests: npm test` means. */
export function gateOfLine(line: string): SpokenGate | undefined {
  const [, written = "", value = ""] = LABELLED.exec(line) ?? [];
  const label = written.toLowerCase();
  const slipOf = OTHER_WORDS.test(label) ? undefined : nearest(label, ["gate", "gates", "test", "tests", "check"], 1);
  const isSure = SURE_LABEL.test(label) || slipOf !== undefined;
  const claim = value.replace(/(?<=[\w`])\.$/, "").replace(PASSES, "");
  const command = commandOf(claim);
  // A label in another language may well mean "tests".
  if (isCheck(command)) return { command, isSure: isSure && (/^g/.test(slipOf ?? label) || isPlainlyCheck(command)) };
  if (!isSure && !UNSURE_LABEL.test(label)) return undefined;
  const isCode = /^`[^`]+`$/.test(claim) && command.includes(" ");
  if (slipOf?.startsWith("gate") && /^\S+ ?[:：]/.test(line))
    return { command, isSure: !label.startsWith("gate") && (isCode || /^[a-z][\w -]* --?\w/.test(command)) };
  const likely = isCode ? command : leadingCheck(command);
  return likely ? { command: likely, isSure: false } : undefined;
}

/** The command of a sentence such as "npm test must pass". The judge reads that, but no code runs it. */
export function gateInSentence(sentence: string): SpokenGate | undefined {
  const command = IN_SENTENCE.map((pattern) => commandOf(pattern.exec(sentence)?.[1] ?? "")).find(isCheck);
  return command ? { command, isSure: false } : undefined;
}

/** Joins `npm test and npm run lint` into one command, and undoes the capital that a phone starts it with. */
function commandOf(words: string): string {
  const commands = words
    .split(/,? and |, /)
    .map((each) => repairCommand(each).replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase()));
  return commands.every(isCheck) ? commands.join(" && ") : repairCommand(words);
}

/** The check in `npm test (takes 2 min)`, where other words follow it and report no fault. */
function leadingCheck(text: string): string | undefined {
  if (REPORTS_FAULT.test(text)) return undefined;
  const words = text.replaceAll("`", "").split(/[ ;,]+/);
  const starts = words.flatMap((word, index) => (TAKES_WORD.test(word) ? [] : words.slice(0, index + 1).join(" ")));
  return starts.findLast(isCheck);
}

function isPlainlyCheck(text: string): boolean {
  return text.split(/ ?&& ?/).every((command) => NAMES_CHECK.test(command) && !MAY_BE_FILE.test(command));
}

/** Whether `text` is a check and no more. `npm test fails on main` is a report. */
export function isCheck(text: string): boolean {
  return text.split(/ ?&& ?/).every((command) => {
    const start = CHECK.exec(command)?.[0];
    if (start === undefined) return false;
    const words = command.slice(start.length).match(/"[^"]*"|'[^']*'|\S+/g) ?? [];
    return words.every(
      (word, index) => ARGUMENT.test(word) || (TAKES_WORD.test(words[index - 1] ?? "") && /^[\w@/:-]+$/.test(word)),
    );
  });
}
