import { z } from "zod";
import { head } from "../util/text.ts";
import { MAX_CHECKS, type Verdict, verdictSchema } from "./terms.ts";

const MAX_REASON_LENGTH = 600;
const MAX_CRITERION_LENGTH = 300;
const MAX_CRITERIA = 60;
const MAX_CHECK_LENGTH = 2000;
const MAX_DRAFT_FIELD_LENGTH = 1000;

/** Matches a backslash, plus what follows if that is a valid JSON escape: all of `\n`, but only the `\` of `\d`. */
const ESCAPE = /\\(["\\/bfnrt]|u[\da-fA-F]{4})?/g;

type Fields = Record<string, unknown>;
type Format = { name: string; schema: Fields };
export type Draft = Partial<Record<"outcome" | "verify" | "constraints" | "boundaries" | "stopWhen" | "gate", string>>;

const VERDICTS = verdictSchema.shape.verdict.options;

/** Models write keys in schema order, so the evidence comes before the verdict that rests on it. */
export const VERDICT_FORMAT: Format = formatOf("verdict", {
  criteria: z.array(z.object({ criterion: z.string(), evidence: z.string(), met: z.boolean() })),
  checks: z.array(z.string()),
  withdrawn: z.array(z.object({ check: z.string(), reason: z.string() })),
  reason: z.string(),
  verdict: z.enum(VERDICTS),
  wait: z.object({ process: z.number().nullable(), seconds: z.number().nullable() }).nullable(),
});

export const DRAFT_FORMAT: Format = formatOf("contract", {
  outcome: z.string(),
  verify: z.string(),
  constraints: z.string().nullable(),
  boundaries: z.string().nullable(),
  stop_when: z.string().nullable(),
  gate: z.string().nullable(),
});

function formatOf(name: string, shape: z.ZodRawShape): Format {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(z.object(shape));
  return { name, schema };
}

/** The judge's last real verdict. Undefined if that verdict is malformed, since it may overrule an earlier `done`. */
export function readVerdict(answer: string): Verdict | undefined {
  for (const source of objectsIn(answer).reverse()) {
    const fields = parseObject(source);
    if (!fields && /"verdict"\s*:\s*"(done|continue|blocked|wait)"/i.test(source)) return undefined;
    const verdict = fields && toVerdict(fields);
    if (verdict) return verdict;
  }
  return undefined;
}

function toVerdict(fields: Fields): Verdict | undefined {
  const verdict = VERDICTS.find((name) => name === textOf(fields.verdict).toLowerCase());
  const reason = textOf(fields.reason);
  if (!verdict || isPlaceholder(reason)) return undefined;
  const all = [fields.criteria].flat().flatMap(toCriterion);
  const criteria = all.slice(0, MAX_CRITERIA);
  const unmet = all.find(({ met }) => !met);
  if (verdict === "done" && unmet) {
    const shortfall = `Not met: ${unmet.criterion}${unmet.evidence && ` (${unmet.evidence})`}`;
    return { verdict: "continue", reason: head(shortfall, MAX_REASON_LENGTH), criteria, ...toChecks(fields) };
  }
  const wait = verdict === "wait" ? toWait(fieldsOf(fields.wait) ?? fields) : undefined;
  const shown = head(reason || "The judge gave no reason.", MAX_REASON_LENGTH);
  return { verdict, reason: shown, criteria, ...(wait && { wait }), ...toChecks(fields) };
}

/** A cut command would be another command, so an overlong check is dropped. A withdrawal needs its reason. */
function toChecks(fields: Fields): Pick<Verdict, "checks" | "withdrawn"> {
  const commandOf = (value: unknown): string => textOf(fieldsOf(value)?.check ?? fieldsOf(value)?.command ?? value);
  const checks = [...new Set([fields.checks].flat().map(commandOf))]
    .filter((check) => check && check.length <= MAX_CHECK_LENGTH && !check.includes("\0") && !isPlaceholder(check))
    .slice(0, MAX_CHECKS.inVerdict);
  const withdrawn = [fields.withdrawn]
    .flat()
    .map((each) => ({
      check: head(commandOf(each), MAX_CHECK_LENGTH),
      reason: head(textOf(fieldsOf(each)?.reason), MAX_CRITERION_LENGTH),
    }))
    .filter(({ check, reason }) => check && reason && !isPlaceholder(reason))
    .slice(0, MAX_CHECKS.kept);
  return { ...(checks.length > 0 && { checks }), ...(withdrawn.length > 0 && { withdrawn }) };
}

function toCriterion(value: unknown): Verdict["criteria"] {
  const fields = fieldsOf(value);
  if (!fields || Object.keys(fields).length === 0) return [];
  const criterion = head(textOf(fields.criterion) || "an unnamed criterion", MAX_CRITERION_LENGTH);
  const met = /^(true|yes|met|1)$/i.test(textOf(fields.met));
  return [{ criterion, met, evidence: head(textOf(fields.evidence), MAX_CRITERION_LENGTH) }];
}

function toWait(fields: Fields): Verdict["wait"] {
  const pid = Number(textOf(fields.process ?? fields.pid));
  const seconds = Math.ceil(Number(textOf(fields.seconds)));
  const usable = Object.entries({ process: pid, seconds }).filter(([, n]) => Number.isSafeInteger(n) && n > 0);
  return usable.length > 0 ? Object.fromEntries(usable) : undefined;
}

export function readDraft(answer: string): Draft | undefined {
  for (const source of objectsIn(answer).reverse()) {
    const fields = parseObject(source) ?? {};
    const gate = textOf(fields.gate, " && ");
    const usable = Object.entries({
      outcome: textOf(fields.outcome),
      verify: textOf(fields.verify) || textOf(fields.verification),
      constraints: textOf(fields.constraints),
      boundaries: textOf(fields.boundaries),
      stopWhen: textOf(fields.stopwhen),
      // A truncated command would be a different command, so an overlong gate is dropped.
      gate: gate.length > MAX_DRAFT_FIELD_LENGTH ? "" : gate,
    }).filter(([, text]) => text !== "" && !isPlaceholder(text) && !/^(none|null|n\/a)\.?$/i.test(text));
    if (usable.length > 0) {
      return Object.fromEntries(usable.map(([name, text]) => [name, head(text, MAX_DRAFT_FIELD_LENGTH)]));
    }
  }
  return undefined;
}

/** The outermost JSON objects outside thinking blocks, whole or damaged. Each character is visited once. */
function objectsIn(answer: string): string[] {
  const landmark = /<(\/?)(?:think|thinking|thought|reasoning)>|("\s{0,9}:[\s[]{0,40})?\{(?=\s*")/gi;
  const objects: string[] = [];
  let thinkingFrom: number | undefined;
  for (let found = landmark.exec(answer); found; found = landmark.exec(answer)) {
    const [, slash, parentKey] = found;
    if (slash === undefined) {
      const source = readObject(answer, landmark.lastIndex - 1);
      landmark.lastIndex += source.length - 1;
      if (!parentKey) objects.push(source);
    } else if (slash) {
      // Some servers put the opening tag in the prompt, so the answer has only the closing tag.
      objects.length = thinkingFrom ?? 0;
      thinkingFrom = undefined;
    } else thinkingFrom ??= objects.length;
  }
  return objects.slice(0, thinkingFrom);
}

/** The text from the brace at `start` to its closing brace, or to the first token that is not JSON. */
function readObject(answer: string, start: number): string {
  const token = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}]|[\s\d[\]:,.+e-]+|true|false|null/isy;
  token.lastIndex = start;
  let end = start;
  let depth = 0;
  do {
    const text = token.exec(answer)?.[0];
    if (!text) break;
    end = token.lastIndex;
    if (text === "{") depth++;
    if (text === "}") depth--;
  } while (depth > 0);
  return answer.slice(start, end);
}

/** Forgives raw line breaks in strings, backslashes that were not doubled, trailing commas and `True`. */
function parseObject(source: string): Fields | undefined {
  const mended = source.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|,(?=\s*[\]}])|(true|false|null)/gis, (_all, text, word) =>
    text
      ? text.replace(/[\t\r\n]/g, " ").replace(ESCAPE, (all: string, valid?: string) => (valid ? all : "\\\\"))
      : (word?.toLowerCase() ?? ""),
  );
  try {
    return fieldsOf(JSON.parse(mended));
  } catch {
    return undefined;
  }
}

/** An object's entries under keys reduced to lower-case letters. */
function fieldsOf(value: unknown): Fields | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  return Object.fromEntries(
    Object.entries(value).map(([key, entry]) => [key.toLowerCase().replace(/[ _-]/g, ""), entry]),
  );
}

function textOf(value: unknown, separator: string = "; "): string {
  const parts = [value].flat().filter((part) => part !== undefined && typeof part !== "object");
  return parts
    .map((part) => String(part).trim())
    .filter(Boolean)
    .join(separator);
}

function isPlaceholder(text: string): boolean {
  return /^(…|\.{3}|<[^<>]*>)$/.test(text);
}
