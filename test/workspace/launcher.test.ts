import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { identify, membersOf } from "../../src/workspace/process/identity.ts";
import { Launcher } from "../../src/workspace/process/launcher.ts";
import { ResidentShell } from "../../src/workspace/process/resident-shell.ts";
import { until } from "../support/until.ts";
import { temporaryFolder } from "./setup.ts";

function launcherIn(folder: string) {
  const launcher = new Launcher();
  return (script: string, options = {}, ...words: string[]) =>
    launcher.run({
      words: ["/bin/sh", "-c", script, "sh", ...words],
      folder,
      variables: {},
      maxBytes: 1000,
      ...options,
    });
}

test("words, variables, folders and bytes pass through as they are, and one shell serves call after call", async () => {
  const awkward = `it's "$(touch made)" \`touch made\` %s\n\\ *`;
  const folder = join(temporaryFolder(), awkward);
  mkdirSync(folder);
  const inputFile = join(folder, awkward);
  writeFileSync(inputFile, Buffer.from([0, 255, 10]));
  const run = launcherIn(folder);

  const echoed = await run('printf %s "$1$VALUE$PWD"', { variables: { VALUE: awkward } }, awkward);
  expect(echoed).toEqual({ exitCode: 0, output: awkward + awkward + folder, complaint: "" });
  expect(await run("cat; echo trouble >&2; exit 3", { inputFile })).toEqual({
    exitCode: 3,
    output: "\0\xff\n",
    complaint: "trouble",
  });
  expect((await run('printf %s "$VALUE"; cat')).output).toBe("");
  expect(existsSync(join(folder, "made"))).toBe(false);
});

test("an abort or too much output ends the program, and later calls still work", async () => {
  const folder = temporaryFolder();
  const run = launcherIn(folder);
  const controller = new AbortController();
  const running = run("echo $$ > pid; exec sleep 600", { signal: controller.signal });
  const pid = await until(() => existsSync(join(folder, "pid")) && Number(readFileSync(join(folder, "pid"), "utf8")));
  controller.abort();
  expect((await running).exitCode).toBeUndefined();
  await until(() => identify(pid) === undefined);

  const flood = await run("exec yes");
  expect(flood.exitCode).toBeUndefined();
  expect(flood.output.length).toBeGreaterThan(1000);
  expect((await run("echo fine")).output).toBe("fine\n");
});

test("a shell keeps nothing of a script, and leaves nothing when it is dismissed", async () => {
  const shell = await ResidentShell.start();
  const leader = Number((await shell.run("export LEFT=over; cd /dev; echo $$", () => {})).output);
  expect((await shell.run('echo "$LEFT$PWD"', () => {})).output).toBe("/\n");
  expect(membersOf({ leader })).toEqual([leader]);
  shell.dismiss();
  await until(() => membersOf({ leader }).length === 0);
});
