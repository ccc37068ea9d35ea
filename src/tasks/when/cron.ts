const NICKNAMES: Record<string, string> = {
  hourly: "0 * * * *",
  daily: "0 0 * * *",
  midnight: "0 0 * * *",
  weekly: "0 0 * * 0",
  monthly: "0 0 1 * *",
  yearly: "0 0 1 1 *",
  annually: "0 0 1 1 *",
};
/** Matches `0 3 * * 1` or `@daily`. */
const CRON = new RegExp(
  `^(?:cron:? )?[\`"']?(?:@(${Object.keys(NICKNAMES).join("|")})\\b|((?:[\\d*][\\d*,/-]* ){2}[\\dlw*?][\\dlw*,/-]* [\\w*,/-]+ [\\w*?,/#-]*[\\w*?]))[\`"']?`,
);
/** The highest value of each field. */
const HIGHEST = [59, 23, 31, 12, 6];

/** Reads a cron line from the start of `text`, which is in lower case with single spaces. */
export function readCron(text: string): { line: string; length: number } | undefined {
  const [written, nickname = "", line = NICKNAMES[nickname]] = CRON.exec(text) ?? [];
  if (!written || !line) return undefined;
  // Croner refuses the common `0/15`, which is short for `0-59/15`.
  const fields = line.split(" ").map((field, index) => field.replace(/(?<=^|,)\d+(?=\/)/g, `$&-${HIGHEST[index]}`));
  return { line: fields.join(" ").toUpperCase(), length: written.length };
}
