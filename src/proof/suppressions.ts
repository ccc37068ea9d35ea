import type { Finding } from "../goal/findings.ts";
import { hasFailed } from "../goal/goal.ts";
import type { Change } from "./claim.ts";
import type { Reversal } from "./files/sort.ts";
import { linesOf, type Versions, withoutStrings } from "./reading/lines.ts";
import { addedTo, excerptsOf, type SourceLine } from "./reading/source.ts";
import type { Trials } from "./trials.ts";

/** Matches `// @ts-ignore`, `# noqa` and their kin. */
const SUPPRESSION =
  /(?:\/\/|\/\*|#|<!--).{0,40}?(?<![a-z])(?:@ts-(?:ignore|nocheck|expect-error)|eslint-disable|(?:biome|deno-lint)-ignore|(?:oxlint|stylelint)-disable|(?:istanbul|[cv]8) ignore|noqa|(?:type|pyright|ty): ?ignore|mypy: ?ignore-errors|pylint: ?disable|pragma: ?no cover|nosec|nolint|NOLINT|rubocop:disable|shellcheck disable)(?![a-z])|#!?\[allow\(|@SuppressWarnings|#pragma (?:GCC|clang) diagnostic ignored/;
/** Matches a suppression that names its rule, such as `# noqa: E501`, or that only concerns coverage. */
const OF_ONE_RULE =
  /nolint:\w|NOLINT\w*\(\w|noqa: ?\w|ignore\[\w|disable=\w|eslint-disable(?:-next)?-line +[@a-z]|biome-ignore lint\/|\[allow\(|no cover|(?:istanbul|[cv]8) ignore/;
/** Matches the word without which a suppression is a plain comment. */
const KEYWORD = /nolint|NOLINT|noqa|nosec|nocheck|expect-error|ignore|disable|no cover|(?<=#!?\[)allow/g;

/** A suppression that was only moved or reworded is no new one, so the total must have grown. */
export function newSuppressions(files: readonly Versions[]): SourceLine[] {
  const suppresses = ({ text }: { text: string }): boolean => SUPPRESSION.test(withoutStrings(text));
  const total = (version: "before" | "after"): number =>
    files.reduce((sum, file) => sum + linesOf(file[version]).filter(suppresses).length, 0);
  return total("after") > total("before") ? addedTo(files).filter(suppresses) : [];
}

/** A blanket suppression in the source is a doubt. Any other is a doubt only if the gates fail without it. */
export async function judgeSuppressions(
  change: Change,
  files: Record<"source" | "tests", readonly Versions[]>,
  trials: Trials,
): Promise<Finding[]> {
  const inSource = newSuppressions(files.source);
  const lines = [...inSource, ...newSuppressions(files.tests.filter(({ before }) => before))];
  const isBlanket = inSource.some(({ text }) => !OF_ONE_RULE.test(text));
  const isHarmless = lines.length > 0 && !isBlanket && (await passWithout(change, lines, trials));
  return excerptsOf(lines).map((excerpt) => ({ kind: isHarmless ? "suppressed_elsewhere" : "suppressed", excerpt }));
}

async function passWithout({ trees, to }: Change, lines: readonly SourceLine[], trials: Trials): Promise<boolean> {
  const putBack: Reversal[] = [];
  for (const path of new Set(lines.map(({ file }) => file.path))) {
    const added = new Set(lines.filter(({ file }) => file.path === path).map(({ text }) => text));
    const text = (await trees.read(to, path))?.toString() ?? "";
    const disarmed = (line: string): string =>
      line.replace(SUPPRESSION, (found) => found.replace(KEYWORD, (word) => (word === "allow" ? "warn" : "note")));
    putBack.push({
      path,
      kind: "modified",
      content: text.replace(/.+/g, (line) => (added.has(line) ? disarmed(line) : line)),
    });
  }
  return !(await trials.run("running the gates without the new suppressions", { putBack, attempts: () => 2 })).some(
    hasFailed,
  );
}
