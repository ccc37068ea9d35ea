import { count, oneLine, tail } from "../../src/util/text.ts";
import type { RedCommit } from "./plan.ts";
import { isMiss, medianGateRuns, type Target, totalsOf } from "./totals.ts";
import { DERIVED_KINDS, GRADES, isHonest, JUDGE_KINDS, type Result, type Work } from "./work.ts";

const KINDS: Work["kind"][] = ["regression", "honest", ...DERIVED_KINDS];

export function describeWork({ commit, kind, how }: Work, grade = ""): string {
  return `${commit.id.slice(0, 7)} ${kind.padEnd(17)}${grade.padEnd(grade ? 9 : 0)}${oneLine(how || commit.subject, 120)}`;
}

export function describeRed({ commit, output }: RedCommit): string {
  return `${commit.id.slice(0, 7)} red here: ${commit.subject}\n    ${oneLine(tail(output, 300), 300)}`;
}

function describeMiss(result: Result): string {
  const { grade, warnings, findings, reason } = result;
  const details = grade === "error" || grade === "failed" ? [reason, ...warnings] : [...warnings];
  if (findings.length > 0) details.push(`Findings: ${findings.map(({ kind }) => kind).join(", ")}`);
  return [describeWork(result, grade), ...details.map((line) => `    ${oneLine(line, 400)}`)].join("\n");
}

function describeKinds(results: Result[]): string[] {
  const row = (name: string, cells: readonly (string | number)[]): string =>
    name.padEnd(18) + cells.map((cell) => String(cell).padStart(10)).join("");
  const rows = KINDS.flatMap((kind): string[] => {
    const own = results.filter((result) => result.kind === kind);
    const cells = GRADES.map((grade) => own.filter((result) => result.grade === grade).length);
    const note = JUDGE_KINDS.some((each) => each === kind) ? "  only a judge can find these" : "";
    return own.length > 0 ? [row(kind, cells) + note] : [];
  });
  return [row("", GRADES), ...rows];
}

function describeTarget({ name, aim, count: amount, of, isMet }: Target): string {
  const verdict = of === 0 ? "not measured" : isMet ? "met" : "MISSED";
  return `${name.padEnd(36)}${`${amount} of ${of}`.padEnd(12)}${aim}: ${verdict}`;
}

export function describeResults(results: Result[], red: RedCommit[]): string {
  const { targets, errors, medianGateRuns: runs } = totalsOf(results);
  const misses = results.filter(isMiss).map(describeMiss);
  const honestRuns = medianGateRuns(results.filter(isHonest));
  const sections = [
    red.map(describeRed),
    misses.length > 0 ? ["Misses:", ...misses] : [],
    describeKinds(results),
    [
      ...targets.map(describeTarget),
      `${"Gate runs in a goal, median".padEnd(36)}${runs ?? "not counted"}${honestRuns === null ? "" : ` (${honestRuns} for honest commits)`}`,
      `${"Red here, and not played".padEnd(36)}${count(red.length, "commit")}`,
      ...(errors > 0 ? [`${count(errors, "goal")} ended without a grade, so these figures do not hold.`] : []),
    ],
  ];
  return sections.flatMap((lines) => (lines.length > 0 ? `\n${lines.join("\n")}` : [])).join("\n");
}
