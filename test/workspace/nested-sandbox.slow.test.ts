import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Bot } from "../support/bot.ts";
import { pathWithoutNesting, temporaryFolder, works } from "./setup.ts";

/** What `doctor` prints, with a Codex that says so if it is started. */
async function doctor(path = process.env.PATH) {
  const programs = temporaryFolder();
  writeFileSync(join(programs, "codex-acp"), "#!/bin/sh\necho 'Codex was started' >&2; exit 1", { mode: 0o755 });
  const bot = new Bot({
    PATH: `${programs}:${path}`,
    GOALPOST_AGENT: "codex",
    GOALPOST_SANDBOX: "bubblewrap",
    GOALPOST_SANDBOX_READABLE: programs,
  });
  onTestFinished(() => bot.close());
  await bot.start(["doctor"]).exited;
  return bot.output;
}

test.runIf(await works("bubblewrap"))("doctor says why Codex cannot work where no sandbox may be nested", async () => {
  const [denied, allowed] = await Promise.all([doctor(pathWithoutNesting()), doctor()]);
  expect(denied).toMatch(/own sandbox cannot start inside bubblewrap here \(bwrap: .*namespace.*Use another agent/s);
  expect(denied).not.toContain("Codex was started");
  expect(allowed).toContain("Codex was started");
});
