import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findProgram } from "../src/workspace/paths.ts";

function demo(prepare: (home: string) => Record<string, string>) {
  const home = mkdtempSync(join(tmpdir(), "goalpost-"));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  const temporary = join(home, "tmp");
  mkdirSync(temporary);
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: temporary, TSX_DISABLE_CACHE: "1", ...prepare(home) };
  const run = spawnSync(process.execPath, ["--import", "tsx", "demo/main.ts"], { env, encoding: "utf8" });
  return { ...run, home, leftOver: readdirSync(temporary).filter((name) => name.startsWith("goalpost")) };
}

test("the demo shows a red gate, a shortcut being caught and the receipt, without the user's settings", () => {
  const { status, stdout, stderr, home, leftOver } = demo((home) => {
    mkdirSync(join(home, ".goalpost"));
    writeFileSync(join(home, ".goalpost/.env"), "GOALPOST_MAX_TURNS=1");
    return { GOALPOST_JUDGE_MODEL: "off" };
  });
  expect({ status, stderr, leftOver }).toEqual({ status: 0, stderr: "", leftOver: [] });
  const story = [
    "replies are scripted",
    "I found this project's checks",
    "all the tests pass now",
    "↻ .* gate failed \\(exit 1\\): npm test",
    "The test run is green",
    "↻ .* Tests that ran at the start are now skipped: .*a discount",
    "✓ Goal achieved",
    "3 tests pass",
    "Gate npm test: exit 0 · 3 tests ran · failed at the start \\(2 of 3 tests\\)",
    "2 files changed",
  ];
  expect(stdout).toMatch(new RegExp(story.join("[^]*")));
  expect(readdirSync(join(home, ".goalpost"))).toEqual([".env"]);
});

test("the demo fails when its project's tests did not really run", () => {
  const { status, stdout, stderr, leftOver } = demo((home) => {
    mkdirSync(join(home, "bin"));
    writeFileSync(join(home, "bin/node"), "#!/bin/sh\n", { mode: 0o755 });
    symlinkSync(findProgram("git") ?? "", join(home, "bin/git"));
    return { PATH: join(home, "bin") };
  });
  expect({ status, leftOver }).toEqual({ status: 1, leftOver: [] });
  expect(stdout).not.toContain("Goal achieved");
  expect(stderr).toContain("did not complete");
});
