import { expect, test } from "vitest";
import { isCourtesy } from "../../src/forge/follow/courtesy.ts";

const inConversation = (body: string) => isCourtesy(body, { isAnswer: false, author: "Helper" });
const onLine = (body: string) => isCourtesy(body, { isAnswer: true, author: "Helper" });

test.each([
  "LGTM",
  "lgtm 👍🏽",
  "Thanks!",
  "Thank you very much @helper 🎉",
  "Looks good to me, thanks for the fix.",
  "Nice catch — ship it :shipit:",
  "@bob can you review?",
  "@bob, could you take a look at this when you get a chance?",
  "cc @shop/payments",
  "LGTM. @bob PTAL",
  "> Should this round?\r\n\r\nPerfect, thanks",
  "/retest",
  "+1",
  "❤️",
  "",
])("%j asks nothing of the agent", (body) => {
  expect(inConversation(body)).toBe(true);
});

test.each([
  "Thanks, fix this",
  "Thanks fix this",
  "LGTM, but rename x",
  "Looks good. One nit: the name.",
  "Does not look good",
  "Is this fine?",
  "good?",
  "?",
  "👎",
  "-1",
  "@bob can you review? Also, round the total.",
  "@bob please round the total",
  "@helper please take a look at this",
  "@goalpost can you have a look?",
  "Please take a look",
  "Bitte umbenennen",
  "```suggestion\n```",
  "```suggestion\nok\n```",
  "![](https://example.com/broken.png)",
])("%j goes to the agent", (body) => {
  expect(inConversation(body)).toBe(false);
});

test("assent to a suggestion on a line asks for it, and thanks there do not", () => {
  expect(["+1", "OK", "👍", "Good catch", "Good catch, thanks", "Thanks!", "LGTM"].map(onLine)).toEqual([
    ...[false, false, false, false, false],
    ...[true, true],
  ]);
});
