import { narrowed } from "../../util/input-method.ts";
import { NUMBER_WORD } from "../amounts.ts";
import { parseGate } from "../gate-syntax.ts";
import type { Contract, Limits } from "../terms.ts";
import { linesByVoice, type Voice } from "./borrowed.ts";
import { BULLET } from "./sections.ts";
import { gateInSentence, gateOfLine, type SpokenGate } from "./spoken-gates.ts";
import { hintOfLimit } from "./spoken-hints.ts";
import { limitInClause, limitOfClause, type SpokenLimit } from "./spoken-limits.ts";

/** A limit or a gate that is written in the user's own words, and not as a field. */
export type SpokenTerm = { words: string } & (SpokenGate | (SpokenLimit & { isSure: boolean }));

/** A part of the prose, with or without a term. */
type Piece = SpokenTerm | { words: string };

/** No limit or gate is longer, and so no pattern sees a longer text. */
const MAX_CLAUSE = 200;
const MAY_HOLD_AMOUNT = new RegExp(`\\d|\\b(?:${NUMBER_WORD}|hour|minute|day|noon|midnight)\\b`);
const BARE_AMOUNT = /^[\d.,]{1,12} ?[km]? (?:turns|tokens)\.?$/i;
/** Matches the space after a sentence. The dots of `go vet ./...` and `pytest .` end none. */
const SENTENCE_END = /(?<=[^\s./][.!?。])(?<!\bmax\.) /i;
const CLAUSE_END = /[,;] |[()]| [-–—|] (?![\d$])|—| (?=but )/;
/** Matches `if the server is down`. What follows it in the sentence describes how the software behaves. */
const CONDITION =
  /^(?:if|when|whenever|on|for (?:each|every)|per|by default|currently|today|now)\b|\b(?:should|must)\b/;
/** Work in which such an amount is at home. After "Add retries.", "Stop after 5 minutes." may say what to build. */
const TOPICS: Record<keyof Limits, RegExp> = {
  timeMs: /\b(?:retr(?:y|ies)|poll(?:s|er|ing)?|back-?off|time-?outs?|timers?|expir\w+|watchdog|daemon)\b/,
  tokens: /\b(?:prompts?|context|truncat\w+|chunk\w*|llm|models?|tokens|tokeni[sz]\w+|budgets?)\b/,
  turns: /\b(?:games?|players?|agents?|conversations?|solver|turns)\b/,
  cost: /\b(?:pric\w+|discounts?|billing|fees?|bid\w*|budgets?|costs?)\b/,
};
/** Matches words that nobody says of software. */
const TO_WORKER = /\b(?:spend|spending|you|yourself|time-?box|keep to|stick to|(?:on|for) this)\b/;
/** Matches words that are seldom said of software. "Under 2 minutes" and "up to $5" are said of it all the time. */
const OF_GOAL =
  /\b(?:turns?|times|tries|attempts|tokens?|budget|stop|give up|(?:time|cost|hard) (?:limit|cap)|(?:keep|cap|limit) the cost|max(?:imum)? (?:cost|time)|^(?:don'?t|do not|use|finish|(?:try to )?stay))\b/;

/**
 * Puts in force what can only be a limit or a gate of this goal. A limit's own field wins, and the words stay in
 * the objective, so that nothing is lost if they were meant otherwise. An objective of nothing else becomes empty.
 */
export function adoptSpokenTerms(contract: Contract): void {
  for (const term of spokenTermsOf(contract).filter(({ isSure }) => isSure)) {
    if (!("command" in term)) contract.limits[term.field] ??= term.amount;
    else if (!contract.gates.some(({ command }) => command === term.command))
      contract.gates.push(parseGate(term.command));
  }
  const { terms, work } = readProse(contract.objective);
  if (terms.length > 0 && work === "") contract.objective = "";
}

/** Whether `text` is one doubtful term, such as `5 turns`, and says nothing of any work. */
export function isLoneTerm(text: string): boolean {
  const [term] = readProse(text).terms;
  return term?.words.replace(/\.$/, "").toLowerCase() === text.replace(/\.$/, "").toLowerCase();
}

export function spokenTermsOf({ objective, constraints = "", boundaries = "", stopWhen = "" }: Contract): SpokenTerm[] {
  // `stop when: 2 hours have passed` says "stop after 2 hours".
  const stop = stopWhen.replace(
    /^(?:after )?(.{1,30}?)(?: (?:have|has|are|is) (?:passed|used|spent|up))?\.?$/i,
    "stop after $1",
  );
  return [objective, constraints, boundaries, stop].flatMap((text) => readProse(text).terms);
}

/** `work` is what the text says besides its sure terms. */
function readProse(text: string): { terms: SpokenTerm[]; work: string } {
  // A label such as `Tests:` may have its command on the next line.
  const joined = text.replace(/^((?:tests?|checks?):) ?\n(?:[-*•] )?/gim, "$1 ");
  const pieces = linesByVoice(joined).flatMap(({ line, voice }): Piece[] => {
    const words = line
      .replace(BULLET, "")
      .replace(/\p{Cf}/gu, "")
      .replace(/\s+/g, " ")
      .trim();
    if (!words) return [];
    if (voice === "quoted") return [{ words }];
    return piecesOfLine(words).map((piece) => doubtedIf(!isUsersOwn(piece, voice), piece));
  });
  const work = workOf(pieces).toLowerCase();
  const topics = Object.entries(TOPICS).flatMap(([field, topic]) => (topic.test(work) ? [field] : []));
  const weighed = pieces.map((piece) =>
    doubtedIf("field" in piece && topics.includes(piece.field) && !TO_WORKER.test(piece.words), piece),
  );
  return { terms: weighed.filter((piece) => "isSure" in piece), work: workOf(weighed) };
}

/** Below a pasted text, only a cap on money or time counts. Turns or tokens could lift the default turn limit. */
function isUsersOwn(piece: Piece, voice: Voice): boolean {
  if (voice === "own") return true;
  if (!("field" in piece) || !/^(?:don'?t|do not) spend|\byou/.test(piece.words)) return false;
  return voice === "described" || piece.field === "cost" || piece.field === "timeMs";
}

function workOf(pieces: Piece[]): string {
  return pieces.flatMap((piece) => (isSure(piece) ? [] : [piece.words])).join("\n");
}

function isSure(piece: Piece): boolean {
  return "isSure" in piece && piece.isSure;
}

function doubtedIf(isDoubted: boolean, piece: Piece): Piece {
  return isDoubted && "isSure" in piece ? { ...piece, isSure: false } : piece;
}

function piecesOfLine(line: string): Piece[] {
  const gate = line.length <= MAX_CLAUSE && gateOfLine(line);
  if (gate) return [{ ...gate, words: line }];
  const pieces = line.split(SENTENCE_END).flatMap((sentence, index): Piece[] => {
    const gate = sentence.length <= MAX_CLAUSE && (gateOfLine(sentence) ?? gateInSentence(sentence));
    const amount = BARE_AMOUNT.test(sentence) && listedLimit(sentence.toLowerCase().replace(/\.$/, ""));
    if (amount) return [doubtedIf(true, amount)];
    const gates = gate ? [{ ...gate, words: sentence }] : [];
    // A label that starts a line has been read as a field already, or found to be part of a pasted report.
    const unlabelled = index > 0 ? sentence.replace(/^([a-z ]{4,14}): /i, "$1 ") : sentence;
    return gates.some(isSure) ? gates : [...gates, ...piecesOfSentence(unlabelled)];
  });
  // On a line of nothing but limits, "max $3" has no other work to belong to.
  if (pieces.every((piece) => "field" in piece)) return pieces;
  const isOfGoal = pieces.some(namesGoalLimit);
  return pieces.map((piece) => doubtedIf("field" in piece && !isOfGoal, piece));
}

/** In "5 turns max, $2 tops", the first limit shows what the second is. */
function namesGoalLimit(piece: Piece): boolean {
  return "field" in piece && piece.isSure && (TO_WORKER.test(piece.words) || OF_GOAL.test(piece.words));
}

function piecesOfSentence(sentence: string): Piece[] {
  const clauses = narrowed(sentence)
    .toLowerCase()
    .replaceAll("’", "'")
    .replace(/"[^"]{0,200}"|“[^”]{0,200}”|`[^`]{0,200}`/g, "…")
    .replace(/[*_\p{Extended_Pictographic}]|\ufe0f/gu, "")
    .replace(/[.!。 ]{1,4}$/, "")
    .split(CLAUSE_END)
    .map((clause) =>
      clause
        .trim()
        .replace(/^note: /, "")
        .replace(/^limits?: (?=[$\d])/, "at most ")
        .replace(/^limits: /, ""),
    )
    .filter(Boolean);
  let [isConditional, followsLimit] = [sentence.endsWith("?"), false];
  return clauses.flatMap((clause) => {
    const listed = followsLimit ? listedLimit(clause) : undefined;
    const pieces = (listed ? [listed] : piecesOfClause(clause)).map((piece) => doubtedIf(isConditional, piece));
    followsLimit = pieces.some((piece) => "field" in piece);
    isConditional ||= CONDITION.test(clause);
    return pieces;
  });
}

function piecesOfClause(clause: string): Piece[] {
  if (!MAY_HOLD_AMOUNT.test(clause)) return [{ words: clause }];
  const alone = wholeLimit(clause);
  if (alone) return [alone];
  const [first = "", ...others] = clause.split(/ (?:and|or) (?!less|fewer)/);
  const opening = others.length > 0 ? wholeLimit(first) : undefined;
  if (opening) return [opening, ...others.map((words) => listedLimit(words) ?? { words })];
  // In "make it retry and stop after 2 hours", the one to stop is "it".
  const last = wholeLimit(others.at(-1) ?? "");
  if (last)
    return [
      { words: clause.slice(0, -last.words.length) },
      doubtedIf(!TO_WORKER.test(last.words) && !/turns|budget/.test(last.words), last),
    ];
  const limit = limitInClause(clause.slice(-MAX_CLAUSE));
  if (!limit) {
    const hint = clause.length <= MAX_CLAUSE && hintOfLimit(clause);
    return [hint ? { ...hint, words: clause, isSure: false } : { words: clause }];
  }
  const isOfTurns = /^(?:in|within) .*turns/.test(limit.words) && clause.endsWith(limit.words);
  return [{ words: clause.replace(limit.words, "") }, { ...limit, isSure: isOfTurns }];
}

/** In "at most 5 turns and $3", the second amount shares the words of the first. */
function listedLimit(words: string): SpokenTerm | undefined {
  const limit = wholeLimit(words) ?? wholeLimit(`at most ${words.replace(/^(?:and|or) /, "")}`);
  return limit && { ...limit, words };
}

function wholeLimit(words: string): SpokenTerm | undefined {
  const limit = words.length <= MAX_CLAUSE ? limitOfClause(words) : undefined;
  if (!limit || !(limit.isLikely || TO_WORKER.test(words) || OF_GOAL.test(words))) return undefined;
  return { ...limit, words, isSure: limit.isLikely };
}
