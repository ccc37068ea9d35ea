import { describe, expect, test } from "vitest";
import { parseWhen } from "../src/tasks/when/index.ts";
import { nextRun } from "../src/tasks/when/next-run.ts";
import { describeRhythm } from "../src/tasks/when/words.ts";

describe("a schedule's time", () => {
  const NOW = Date.parse("2027-01-01T12:00Z");
  const read = (text: string) => parseWhen(text, "UTC", NOW);

  test.each([
    ["daily 03:00", "every day at 03:00"],
    ["Every day at 3pm:", "every day at 15:00"],
    ["weekdays 9.30\n", "on weekdays at 09:30"],
    ["mondays 12am", "on Mondays at 00:00"],
    ["mondays 6pm", "on Mondays at 18:00"],
    ["daily at midnight", "every day at 00:00"],
    ["mon–fri 09:00", "on weekdays at 09:00"],
    ["every night at 11", "every day at 23:00"],
    ["nightly at 2", "every day at 02:00"],
    ["every day at 9am except weekends", "on weekdays at 09:00"],
    ["every day but weekends at 18:00 hrs", "on weekdays at 18:00"],
    ["daily at 9am (weekdays only)", "on weekdays at 09:00"],
    ["weekdays except Friday at 4 p.m. -", "on Mondays, Tuesdays, Wednesdays and Thursdays at 16:00"],
    ["fri-mon at half past 8", "on Sundays, Mondays, Fridays and Saturdays at 08:30"],
    ["at 9 in the evening on Tue and Thu", "on Tuesdays and Thursdays at 21:00"],
    ["9am UTC on weekends", "on weekends at 09:00"],
    ["twice a day at 9am and 5pm", "every day at 09:00 and 17:00"],
    ["DAILY　０３：００", "every day at 03:00"],
    ["monthly on the 1st and 15th at noon", "on the 1st and 15th of the month at 12:00"],
    ["last day of the month at 18:00", "on the last day of the month at 18:00"],
    ["second Monday of every month at 10", "on the second Monday of the month at 10:00"],
    ["last Friday of the month at 3pm", "on the last Friday of the month at 15:00"],
    ["every 6h", "every 6h"],
    ["every 1 hour 30 minutes", "every 1h 30m"],
    ["hourly", "every 1h"],
    ["every half hour", "every 30m"],
    ["every 2 weeks", "every 14 days"],
    ["every hour at :15", "every day every 1h from 00:15 to 23:15"],
    ["every 6h on weekdays", "on weekdays at 00:00, 06:00, 12:00 and 18:00"],
    ["every 30m from 9 to 5", "every day every 30m from 09:00 to 16:30"],
  ])("%j runs %s", (text, words) => {
    const { rhythm, when, rest } = read(`${text} Go`);
    expect([describeRhythm(rhythm), rest]).toEqual([words, "Go"]);
    // The label in the list of schedules can be sent again.
    expect(describeRhythm(read(`${when} Go`).rhythm)).toBe(words);
  });

  test.each([
    ["@daily", "0 0 * * *", "every day at 00:00"],
    ["0/15 * * * *", "0-59/15 * * * *", "every day every 15m from 00:00 to 23:45"],
    ["`*/15 9-17 * * MON-FRI`", "*/15 9-17 * * MON-FRI", "on weekdays every 15m from 09:00 to 17:45"],
    ["0 9 1 jan 1", "0 9 1 JAN 1", "on the 1st of the month and also on Mondays in January at 09:00"],
  ])("%j is the cron line %s", (text, rhythm, words) => {
    expect(read(`${text} Go`)).toEqual({ when: rhythm, rhythm, rest: "Go" });
    expect(describeRhythm(rhythm)).toBe(words);
  });

  test.each([
    ["tomorrow", "a time that I can read"],
    ["daily", "needs a time of day"],
    ["at 9am", "on which days"],
    ["daily 25:00", "no time of day"],
    ["weekdays at 5", "05:00 or 17:00"],
    ["daily at 8 and 10pm", "08:00 or 20:00"],
    ["every night at 6", "no clear time"],
    ["friday night at 1", "that day or the next"],
    ["daily 09:00, 17:30", "different minutes"],
    ["every 2 days at 9am", "mixes an interval"],
    ["every 2h from 10pm to 6am", "of one day"],
    ["monthly on the 31st at 9", "some months lack"],
    ["daily 03:00 CET", "GOALPOST_TIME_ZONE"],
    ["daily 03:00 Europe/Berlin", '"europe/berlin"'],
    ["daily 9am New York time", '"new york time"'],
    ["daily 08:00 +02:00", '"+02:00"'],
    ["0 0 3 * * *", '"*" as part'],
    ["0 0 3 * * 1", '"1" as part'],
    ["0 0 3 * * MON", '"mon" as part'],
    ["daily at 9 30", '"30" as part'],
    ["daily at nine thirty", '"thirty" as part'],
    ["every hour and a half", '"and a half"'],
    ["daily 7:30 evening", '"evening"'],
    ["daily 9am Tokyo", '"tokyo"'],
    ["daily 9am New York", '"new york"'],
    ["daily 9:00 außer Sonntag", '"außer sonntag"'],
    ["daily 9am alternate days", '"alternate days"'],
    ["daily 9am except holidays", '"except holidays"'],
    ["daily 9am\nexcept weekends\n", '"except weekends"'],
    ["daily 9am weekends off", '"weekends"'],
    ["daily 9am if it's a weekday", '"if it\'s a weekday"'],
    ["daily 9am for 2 weeks", '"for 2 weeks"'],
    ["mondays 9am every other week", '"every other week"'],
    ["every 6h starting at 3", '"starting at 3"'],
    ["0 3 31 2 *", "never comes"],
    ["* * * * *", "every 5m at most"],
    ["every 10s", "every 5m at most"],
  ])("%j is refused", (text, reason) => expect(() => read(`${text} Go`)).toThrow(reason));

  test.each([
    "REST API check",
    "On failure, open an issue",
    "At least one test per module",
    "3 flaky tests need fixing",
    "Monday's report must be current",
    "Nightly build must stay green",
    "Every test must pass",
    "Evening report must be current",
    ".gitignore needs a look",
  ])("%j is the objective", (rest) =>
    expect(read(`daily 9 p.m. ${rest}`)).toEqual({ when: "daily 21:00", rhythm: "0 21 * * *", rest }),
  );

  test.each(["Friday deploys need a checklist", "Check the links except on weekends"])(
    "%j is an objective only after a colon",
    (rest) => {
      expect(() => read(`daily 09:00 ${rest}`)).toThrow("/schedule daily 09:00: …");
      expect(read(`daily 09:00: ${rest}`)).toMatchObject({ rhythm: "0 9 * * *", rest });
    },
  );

  test.each(["tues ", "9am and ", "0930, ", "1st & "])(
    "a long list of %j is refused, and not searched for ever",
    (item) => expect(() => read(`monthly (${item.repeat(60)}`)).toThrow(/cannot read|needs/),
  );

  test.each([
    ["forward", "2027-03-27T00:00Z", ["03-27T01:30", "03-28T01:00", "03-29T00:30"]],
    ["back", "2027-10-30T00:00Z", ["10-30T00:30", "10-31T00:30", "11-01T01:30"]],
  ])("runs once a day when the clocks go %s", (_way, from, expected) => {
    const when = parseWhen("daily 02:30 Go", "Europe/Berlin", NOW);
    let time = Date.parse(from);
    const runs = expected.map(() => {
      time = nextRun(when, "Europe/Berlin", time + 1000);
      return new Date(time).toISOString().slice(5, 16);
    });
    expect(runs).toEqual(expected);
  });
});
