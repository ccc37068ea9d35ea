import { expect, test } from "vitest";
import { GitFailure } from "../../src/forge/git/failure.ts";
import { progressIn, withoutProgress } from "../../src/forge/git/progress.ts";

const PRINTED =
  "remote: Counting objects: 100% (403/403), done.\nReceiving objects:   9% (37/403)\rReceiving objects:  45% (182/403)\r";

test("a fetch's progress is its newest percentage", () => {
  expect(progressIn(PRINTED)).toEqual({ text: "Downloading the repository", percent: 45 });
  expect(progressIn("remote: Enumerating objects: 403, done.\n")).toBeUndefined();
});

test("a fetch that breaks off is explained by its complaint, and not by a count of objects", () => {
  const failure = new GitFailure("fetch", withoutProgress(`${PRINTED}fatal: early EOF\n`));
  expect(failure.message).toBe("git fetch failed: fatal: early EOF.");
});
