import { formatDuration } from "../goal/amounts.ts";
import { describeFailing } from "../goal/views/findings.ts";
import { code } from "../util/markdown.ts";
import { count, oneLine } from "../util/text.ts";
import { gatesOf, type Survey, type Tried } from "./survey.ts";

const NAMED_TESTS = 3;

export const HOW_TO_CHANGE = "\nTo use others, send /project gate: and a command. /project checks off drops them.";

/** The whole message after a trial. */
export function describeSurvey(survey: Survey): string {
  const opening =
    gatesOf(survey).length > 0
      ? "I found this project's checks, and tried them. A goal without a gate of its own is held to them."
      : "⚠ I found no check that can be used here, so a goal without a gate rests on the judge.";
  return [opening, ...listSurvey(survey)].join("\n");
}

export function listSurvey({ tried, remarks }: Survey): string[] {
  return [...tried.map(describeTried), ...remarks];
}

export function describeTried({ command, purpose, outcome, timeMs, tests, failing, reason }: Tried): string {
  const time = formatDuration(Math.max(timeMs, 1000));
  const name = code(oneLine(command, 200));
  const why = reason ? `: ${code(reason)}` : "";
  if (purpose === "install")
    return outcome === "passes"
      ? `✓ Install: ${name} · ${time}`
      : `✗ The install ${name} ${outcome === "too_slow" ? `did not end in ${time}` : `failed${why}`}`;
  const measured = `${name} · ${time}${tests ? ` · ${count(tests, "test")}` : ""}`;
  switch (outcome) {
    case "passes":
      return `✓ ${measured}`;
    case "old_failures":
      return `⚠ ${measured}. Already ${describeFailing({ failing }, NAMED_TESTS)}. Only new failures count, unless the goal is to make the tests pass.`;
    case "fails":
      return `✗ ${name} · ${time}. Left out unless the goal is to mend it, since it fails already${why}`;
    case "cannot_start":
      return `✗ ${name} is left out, since it cannot run here${why || " without the install."}`;
    case "too_slow":
      return `✗ ${name} is left out, since ${timeMs > 0 ? `it did not end in ${time}` : "the trial's time was up"}.`;
    case "rewrites":
      return `✗ ${name} is left out, since it rewrites files that git tracks.`;
  }
}
