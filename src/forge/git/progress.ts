/** Takes what a slow step is doing. `percent` is of that stage alone. */
export type Report = (progress: { text: string; percent?: number }) => void;

/** Matches `Receiving objects:  45% (9/20)`. */
const STAGE = /(Receiving objects|Resolving deltas): +(\d+)%/g;
/** Matches the lines that `--progress` adds, such as `remote: Total 403 (delta 0)` or ` * [new branch] main -> main`. */
const PROGRESS_LINE = /^(?:(?:remote: )?(?:\w+ (?:objects|deltas):|Total \d)|From | [ *+t-] .* -> )/;

/** The newest progress in a piece of what `git fetch --progress` prints. */
export function progressIn(printed: string): Parameters<Report>[0] | undefined {
  const [, stage, percent] = [...printed.matchAll(STAGE)].at(-1) ?? [];
  if (!stage) return undefined;
  const text = stage === "Receiving objects" ? "Downloading the repository" : "Unpacking the repository";
  return { text, percent: Number(percent) };
}

/** Leaves the complaints. A count of objects could be taken for an HTTP status, and would hide the cause. */
export function withoutProgress(printed: string): string {
  return printed
    .split(/[\r\n]+/)
    .filter((line) => !PROGRESS_LINE.test(line))
    .join("\n");
}
