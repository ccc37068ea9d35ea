import { Refusal } from "../util/errors.ts";
import { hasCjk, narrowed } from "../util/input-method.ts";
import { oneLine } from "../util/text.ts";
import { parseDuration } from "./amounts.ts";
import { GATE_ATTEMPTS, GATE_TIMEOUT_MS, type Gate, MAX_GATE_TIMEOUT_MS } from "./terms.ts";

const MAX_ATTEMPTS = 20;
const MAX_COMMAND_LENGTH = 1000;

/** Matches `--timeout 10m`. */
const GATE_FLAG = /^--(retries|timeout)(?:=|\s+|$)(\S*(?: (?:sec(?:ond)?s?|min(?:ute)?s?|hours?|\d+[ms])(?=\s))?)\s*/i;

/** Undoes what phone keyboards, word processors and Markdown do to a shell command. */
export function repairCommand(text: string): string {
  const plain = text
    .replace(/\p{Cf}/gu, "")
    .replace(/\p{Zs}/gu, " ")
    .replace(/\r\n?/g, "\n")
    .replace(/[“”„‟]/g, '"')
    .replace(/[‘’‚‛]/g, "'")
    .replace(/[‐‑−]/g, "-")
    .replaceAll("…", "...")
    .replace(/(?<=\S)[。；] *$/, "")
    // Full-width characters are deliberate inside quotes, and in a CJK word such as a file's name.
    .replace(/"[^"]*"|'[^']*'|([^\s"']+)/g, (all, word) => (word ? narrowedWord(word) : all));
  return unwrapCode(plain.trim()).replace(/"[^"]*"|'[^']*'|(?<!\S)(?:(–)(?=[a-z](?!\S))|-?[—–]-?)/gi, restoreDash);
}

/** Converts full-width characters to ASCII, except in a CJK word or a lone mark, which may be a search pattern. */
function narrowedWord(word: string): string {
  return hasCjk(word) || /^[，：；！？（）]$/.test(word) ? word.replaceAll("＆＆", "&&") : narrowed(word);
}

/** A dash in quotes is text. An en dash before a single letter is how word processors spell `-x`. */
function restoreDash(match: string, beforeLetter: string | undefined): string {
  if (/^["']/.test(match)) return match;
  return beforeLetter ? "-" : "--";
}

function unwrapCode(text: string): string {
  const marker = /^(?:`+|~{3,})/.exec(text)?.[0];
  if (!marker || !text.endsWith(marker)) return text;
  const inner = text.slice(marker.length, -marker.length);
  if (inner.includes(marker)) return text;
  return (marker.length >= 3 ? inner.replace(/^[\w-]* *\n(?=\s*\S)/, "") : inner).trim();
}

/** Reads `[--retries N] [--timeout 10m] <command>`. */
export function parseGate(text: string): Gate {
  const gate = { attempts: GATE_ATTEMPTS, timeoutMs: GATE_TIMEOUT_MS };
  const usedFlags = new Set<string>();
  let rest = repairCommand(text);
  for (let flag = GATE_FLAG.exec(rest); flag; flag = GATE_FLAG.exec(rest)) {
    const [whole, spelling = "", value = ""] = flag;
    const name = spelling.toLowerCase();
    if (usedFlags.has(name)) throw new Refusal(`The gate has --${name} twice. Keep one.`);
    usedFlags.add(name);
    if (name === "retries") gate.attempts = parseAttempts(value);
    else gate.timeoutMs = parseTimeout(value);
    rest = rest.slice(whole.length);
  }
  // The shell would read a fully quoted command as one program's name, so unquote it. A quoted path keeps its quotes.
  const command = repairCommand(rest.replace(/^(["'])([\w-]+ (?:(?!\1).)*)\1$/, "$2"));
  checkCommand(command);
  return { command, ...gate };
}

export function parseTimeout(text: string): number {
  const timeoutMs = parseDuration(text);
  if (timeoutMs > MAX_GATE_TIMEOUT_MS) throw new Refusal("A gate can run for at most 2h. Make the timeout 2h or less.");
  return timeoutMs;
}

function parseAttempts(value: string): number {
  const attempts = /^\d+$/.test(value) ? Number(value) : 0;
  if (attempts >= 1 && attempts <= MAX_ATTEMPTS) return attempts;
  throw new Refusal(`--retries takes 1 to ${MAX_ATTEMPTS} attempts, not "${oneLine(value, 40)}". Write --retries 5.`);
}

function checkCommand(command: string): void {
  if (command === "") throw new Refusal("A gate needs a command, such as npm test.");
  if (command.startsWith("-")) {
    throw new Refusal(
      `"${oneLine(command, 40)}" starts with an unknown option. Write --retries 5 --timeout 10m npm test.`,
    );
  }
  if (command.includes("\0"))
    throw new Refusal("The gate command holds a null character. Type it again as plain text.");
  if (command.length > MAX_COMMAND_LENGTH) {
    throw new Refusal(`A gate command has at most ${MAX_COMMAND_LENGTH} characters. Put it in a script: sh check.sh.`);
  }
}

/** A word that starts a command far more often than a sentence. */
export function isKnownProgram(word: string): boolean {
  return /^(npm|npx|pnpm|yarn|bun|node|make|cargo|go|pytest|python3?|uv|bash|sh|test|mvn|gradle|dotnet|\.\/.*)$/.test(
    word,
  );
}
