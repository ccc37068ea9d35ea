import { expect, test } from "vitest";
import { byUrgency } from "../src/digest/entries.ts";
import type { Listed } from "../src/digest/gather.ts";
import { describeDigest } from "../src/digest/wording.ts";
import { quietHours } from "../src/settings/readers.ts";
import { isQuiet, lastMorning } from "../src/util/quiet-hours.ts";

const read = (text: string) => quietHours.read(text, { cwd: "/", home: "/" });

test.each([
  "23:00-07:00",
  "23:00 – 7:00",
  "11pm-7am",
  "11 P.M. to 7 a.m.",
  "23-7",
  "23h—07h00",
  "2300-0700",
  "from 23.00 until 7.00",
  "２３：００～０７：００",
])("quiet hours can be written as %s", (text) => {
  expect(read(text)).toEqual({ from: 23 * 60, to: 7 * 60 });
});

test.each([
  "23:00",
  "11-7",
  "11-7am",
  "10:30-6:30",
  "11:00-7am",
  "7:00-7:00",
  "25:00-7:00",
  "23:60-7:00",
  "13pm-7am",
  "23:00-7:00 CET",
  "1-2-3",
])("%s is refused as quiet hours", (text) => expect(read(text)).toBeUndefined());

test.each([
  ["go forward", "2027-03-27T21:00Z", "23:00-07:00", 7],
  ["go back", "2027-10-30T20:00Z", "23:00-07:00", 9],
  ["skip the end", "2027-03-27T21:00Z", "midnight-2:30", 2],
  ["pass the end twice", "2027-10-30T20:00Z", "midnight-2:30", 3],
])("when the clocks %s, the night goes by them and has one morning", (_, start, text, hours) => {
  const clock = { quietHours: read(text) || undefined, timeZone: "Europe/Berlin" };
  const times = Array.from({ length: 48 }, (_, half) => Date.parse(start) + half * 1_800_000);
  expect(times.filter((time) => isQuiet(clock, time))).toHaveLength(hours * 2);
  const awake = times.filter((time) => !isQuiet(clock, time));
  expect(new Set(awake.map((time) => lastMorning(clock.quietHours, clock.timeZone, time))).size).toBe(2);
});

const asking = (reason: string): Listed => {
  const buttons = ["Allow", "Deny"].map((label) => ({ label, data: "0123456789|/approve goal 0123456789" }));
  return {
    ...{ chat: "telegram:-1001234567890123:1234567890", kind: "need", at: Date.now(), user: "1", buttons },
    goal: { id: "a", objective: "Fix *all* [this](https://example.com)", status: "blocked", isEarlier: false },
    need: { kind: "approval", reason, since: 0, buttons },
  };
};
const digestOf = (entries: Listed[]) =>
  describeDigest(entries, { here: "", isPrivate: true, since: 0, timeZone: "UTC" });

test("a full digest says what it has no room for", () => {
  const { text, buttons } = digestOf(Array(30).fill(asking("ls")));
  expect(text).toMatch(/30 need you.*No room for the buttons of 13 of these.*Not shown: 5 need you/s);
  expect(text).toContain("Fix \\*all\\* [this]\\(");
  expect([buttons.length, buttons.at(-1)?.label]).toEqual([24, "12 · Deny"]);
  expect(Buffer.byteLength(`t999999>${buttons[0].data}`)).toBeLessThanOrEqual(64);
  expect(digestOf(Array(25).fill(asking("x".repeat(600)))).text).toMatch(/^.{0,12500}Not shown: \d+ need you/s);
});

test("a command that is not shown whole cannot be allowed from the digest", () => {
  expect(digestOf([asking("x".repeat(601))])).toEqual({ text: expect.stringContaining("only the start"), buttons: [] });
});

test("goals that were left long ago do not crowd out last night's", () => {
  const left = { ...asking("ls"), at: Date.now() - 4 * 86_400_000 };
  const ready: Listed = {
    ...asking(""),
    kind: "merge",
    need: undefined,
    buttons: [{ label: "Merge", data: "a|/merge" }],
  };
  const { text, buttons } = digestOf([...Array(25).fill(left), ready].sort(byUrgency));
  expect(text).toMatch(/: 1 ready to merge, 25 waiting for over 3 days\./);
  expect(buttons[0].label).toBe("1 · Merge");
});

test("answers that a button cannot show whole are spelled out", () => {
  const start = "Drop the old column from the orders table ";
  const buttons = ["now", "after a backup"].map((end) => ({ label: start + end, data: "a|#b" }));
  const digest = digestOf([{ ...asking(""), buttons, need: { kind: "blocked", reason: "When?", since: 0, buttons } }]);
  expect(digest.text).toContain(`When?\nA: ${start}now\nB: ${start}after a backup`);
  expect(digest.buttons.map(({ label }) => label.slice(0, 11))).toEqual(["1 · A: Drop", "1 · B: Drop"]);
});
