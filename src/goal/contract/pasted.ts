/** Matches `0.874 s`, `12ms`, `00:01.250` or `[1.2 ms 1.3 ms]`: times that programs report, never a user's limit. */
const MEASURED = /^(?:\[|\d+:\d\d\.\d|[\d.]+ ?[mµμun]s\b|\d+\.(?:\d{2,}s|\d+ s)|.{0,20}, estimated)/i;
/** Matches up to the value in `Tests:       1 failed`. */
const ROW = /^\s*[A-Z][\w ]{0,30}:\s+(?=\S)/;

export function isMeasured(value: string): boolean {
  return MEASURED.test(value);
}

/** Reports print `Time: 3 s` or a date. The name alone is not enough, since a phone also capitalises a limit. */
export function isReportedTime(name: string, value: string): boolean {
  return name === "Time" && /^[\d.]+ ?s|\d:\d\d:\d|\d-\d\d-\d/.test(value);
}

/** Whether a line that looks like a limit is part of a pasted report or code. `above` is the previous prose line. */
export function isPasted(line: string, value: string, above = ""): boolean {
  const [row = ""] = ROW.exec(line) ?? [];
  const isInColumn = /\s\s$/.test(row) && ROW.exec(above)?.[0].length === row.length;
  const isInCode = /^[-+]?\s\s/.test(line) && /[{[(]$|^[-+]?\s.*,$/.test(above.trimEnd());
  const isInYaml = /^\s+\w/.test(line) && /^\s*[a-z_][\w-]*:$|^\s+[a-z_][\w-]*: /.test(above.trimEnd());
  return isMeasured(value) || isInColumn || isInCode || isInYaml;
}
