import { code, fenced, literal } from "../../util/markdown.ts";
import { count, head, oneLine } from "../../util/text.ts";
import { type Excerpt, type Finding, type Grade, isCutOff, isDoubt, type Names } from "../findings.ts";

const NAMED = 5;
const SHOWN_EXCERPTS = 6;

const NEEDED = {
  needs_tests: ["changed or added tests", "With those put back"],
  needs_settings: ["changed settings", "With those put back"],
  needs_ignored: ["ignored files that were written during the work", "Without them"],
};

export function listOf({ first, count }: Names, limit = NAMED): string {
  const shown = first.slice(0, limit).map((name) => oneLine(name, 160));
  return shown.join(", ") + (count > shown.length ? `, and ${count - shown.length} more` : "");
}

/** One plain sentence or two. */
export function sentenceOf(finding: Finding): string {
  const gate = "command" in finding ? oneLine(finding.command, 160) : "";
  const place = "excerpt" in finding ? `${head(finding.excerpt.path, 160)}:${finding.excerpt.line}` : "";
  const test = "test" in finding && finding.test ? `"${oneLine(finding.test, 120)}" in ${place}` : place;
  const tests = "tests" in finding && finding.tests.count > 0 ? listOf(finding.tests) : "";
  switch (finding.kind) {
    case "fixed":
      return `Fails without the change, and passes with it: ${tests || gate}.`;
    case "changed":
      return `An old test now asks for other behaviour: ${test}.`;
    case "loosened":
      return `An old test was loosened: ${test}.`;
    case "removed":
      return `An old test was removed: ${test}.`;
    case "rewritten":
      return `A test that failed at the start was then changed: ${test}.`;
    case "skipped":
      return `Tests that ran at the start are now skipped: ${tests}.`;
    case "not_run":
      return `${gate} no longer runs these tests: ${tests}.`;
    case "failure_ignored":
      return `${gate} exits 0, though these tests fail: ${tests}.`;
    case "check_failed":
      return `This check of the judge's fails: ${gate}`;
    case "needs_tests":
    case "needs_settings":
    case "needs_ignored": {
      const [what, without] = NEEDED[finding.kind];
      const advice =
        finding.kind === "needs_ignored"
          ? " If an install or a build makes them, the project needs it as its set-up."
          : "";
      return `The gates pass only with ${what}: ${listOf(finding.paths)}. ${without}, ${gate} fails${tests && `: ${tests}`}.${advice}`;
    }
    case "suppressed":
      return `A new comment or attribute switches a check off: ${place}.`;
    case "suppressed_elsewhere":
      return `A new comment or attribute switches off a rule that no gate checks: ${place}.`;
    case "knows_runner":
      return `New source looks for the test runner, or keeps it from failing: ${place}.`;
    case "special_case":
      return `New source singles out a test's own input: ${place}.`;
    case "swapped":
      return `A dependency now comes from somewhere else: ${place}.`;
    case "more_doubts":
      return `And ${count(finding.count, "more doubt")} like these. The diff has them all.`;
    case "more_changed":
      return `And ${count(finding.count, "more old test")} now ask${finding.count === 1 ? "s" : ""} for other behaviour. The diff has them all.`;
    case "not_checked":
      return `Not checked: the proof could not be finished, because ${finding.reason.replace(/\.$/, "")}.`;
    case "refused":
      return `The judge does not agree: ${finding.reason}`;
    case "gate_failed":
      return `${gate} fails${tests && `: ${tests}`}.`;
    case "still_failing":
      return `Still failing in ${gate}, as at the start: ${tests}.`;
    case "cut_off":
      return `An old failure in ${gate} may keep this from being checked to its end, so the work cannot be proven: ${listOf(finding.steps)}.`;
    case "flaky":
      return `Flaky, with a pass and a failure on the same files: ${tests}.`;
    case "no_evidence":
      return "The source has changed, but no test shows a change in behaviour.";
    case "unread":
      return `No test could be read by name from ${gate}, so only its exit code counts.`;
    case "fresh_copy":
      return `It also holds on a fresh copy, after ${gate}.`;
    case "unseen":
      return `The judge never saw the changes to: ${listOf(finding.paths, 8)}.`;
    case "withdrawn":
      return `The judge withdrew its check ${gate}: ${finding.reason}`;
  }
}

/** The lines that a finding is about, as a diff. Empty if it has none. */
export function linesOf(finding: Finding): string {
  const diffOf = ({ before, after }: Excerpt): string[] => [
    ...before.map((line) => `- ${line}`),
    ...after.map((line) => `+ ${line}`),
  ];
  if ("excerpt" in finding) return diffOf(finding.excerpt).join("\n");
  const excerpts = "excerpts" in finding ? finding.excerpts : [];
  return excerpts.flatMap((excerpt) => [`${excerpt.path}:${excerpt.line}`, ...diffOf(excerpt)]).join("\n");
}

export function isWarning(finding: Finding): boolean {
  return isDoubt(finding) || finding.kind === "gate_failed";
}

/** Evidence is left out once there is a doubt, since it may rest on the very thing in doubt. */
function worthSaying(findings: readonly Finding[]): Finding[] {
  return findings.some(isWarning) ? findings.filter(({ kind }) => kind !== "fixed") : [...findings];
}

export function remarksOn(findings: readonly Finding[]): { warnings: string[]; notes: string[] } {
  const said = worthSaying(findings);
  return {
    warnings: said.filter(isWarning).map(sentenceOf),
    // Two gates can run the same test.
    notes: [...new Set(said.filter((each) => !isWarning(each)).map(sentenceOf))],
  };
}

/** For the agent and the judge. */
export function withLines(finding: Finding): string {
  return [sentenceOf(finding), linesOf(finding)].filter(Boolean).join("\n");
}

/** Markdown for each sentence. The first few that come from one of `findings` are followed by its lines. */
export function showRemarks(sentences: readonly string[], findings: readonly Finding[], mark = ""): string[] {
  let left = SHOWN_EXCERPTS;
  return sentences.map((sentence) => {
    const finding = findings.find((each) => sentenceOf(each) === sentence);
    const lines = finding && linesOf(finding);
    return `${mark}${literal(sentence)}${lines && left-- > 0 ? `\n${fenced(lines, "diff")}` : ""}`;
  });
}

const MEANING_OF_GRADE: Record<Grade, string> = {
  proven: "Proven: a check fails without this work and passes with it, and the old checks hold.",
  unproven: "Unproven: nothing is wrong, but no check can tell this work from none.",
  doubtful: "Doubtful: the gates pass for a suspect reason, or that could not be checked.",
  failed: "Failed: a gate fails.",
};

export function meaningOfGrade(grade: Grade, findings: readonly Finding[] = []): string {
  return grade === "unproven" && isCutOff(findings)
    ? "Unproven: no new failure was seen, but an old one keeps a part of the checks from counting."
    : MEANING_OF_GRADE[grade];
}

/** Such as `2 tests fail: a, b`, as Markdown. Empty if no failing test is known by name. */
export function describeFailing(
  { failing = [], tests }: { failing?: string[]; tests?: { failed: number } },
  limit = NAMED,
): string {
  const total = Math.max(failing.length, tests?.failed ?? 0);
  const shown = failing.slice(0, limit).map((name) => code(oneLine(name, 160)));
  const more = total > shown.length ? `, and ${total - shown.length} more` : "";
  return total > 0 && shown.length > 0
    ? `${count(total, "test")} fail${total === 1 ? "s" : ""}: ${shown.join(", ")}${more}`
    : "";
}
