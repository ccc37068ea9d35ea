import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shell } from "../support/loop.ts";
import { scene } from "../support/scene.ts";
import { SLOW } from "../support/slow.ts";
import { MB, mountSmallDisk } from "../support/small-disk.ts";
import { temporaryFolder, write } from "../workspace/setup.ts";

test("a command that fills the store's disk is ended, and every chat goes on", SLOW, async ({ skip }) => {
  const { folder, freeMegabytes } = mountSmallDisk(join(temporaryFolder(), "disk"), skip);
  const env = { GOALPOST_DATA_DIR: join(folder, "data"), GOALPOST_WORKSPACE: undefined };
  const { user, model, join: joinChat, bot, start } = await scene("telegram", { env });
  model.script("agent", shell("yes > out.log"), "That was too much.", "Still here.", "Back.");
  const notice = await user.asks("Make a log", "was ended");
  expect(notice).toMatch(/The command yes > out.log was ended: it filled the disk. Removed: out.log \(\d+ MB\)/);
  await user.hears("That was too much.");
  expect(model.requests[1].text).toContain("it filled the disk. Removed: out.log");
  expect(model.requests[1].text).not.toContain("Ended by a signal");
  await joinChat("group").asks("/goal status", "There is no goal");
  await user.asks("Are you there?", "Still here.");

  await bot.stop("SIGTERM");
  const [home] = readdirSync(join(folder, "data/chats"));
  const left = join(folder, "data/chats", home, "tmp/out.log");
  write("/", { [left]: "" });
  writeFileSync(left, Buffer.alloc(freeMegabytes() * MB));
  await start();
  await user.asks("And now?", "Back.");
  expect(existsSync(left)).toBe(false);
});
