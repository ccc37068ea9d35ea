import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { storeOf } from "../support/faults.ts";
import { scene } from "../support/scene.ts";

/**
 * Every key of a store as Goalpost left it when killed in a goal's second turn, with one message waiting and
 * Telegram refusing sends. Only the folder names were changed. It stands for users' stores: never regenerate it.
 */
const FORMAT_1 = JSON.parse(readFileSync(new URL("../fixtures/format-1.json", import.meta.url), "utf8"));

test("a store of format 1 opens whole, and its goal, inbox and outbox carry on", async () => {
  const { user, model, bot, start } = await scene("telegram", { files: { "greeting.txt": "Hello\n" } });
  const store = storeOf(bot);
  await bot.stop();
  for (const [key, value] of Object.entries(FORMAT_1)) await store.put(key, JSON.stringify(value));
  // New messages must not reuse the ids that the record has seen.
  user.chat.room.lastMessageId = 1000;
  model.always("agent", ({ last }) => (last.includes("Make it French") ? "Bonjour it is." : "Done."));
  await start();

  await user.hears("User id: 1001");
  await user.hears("Goalpost restarted. The goal carries on (1/10 turns): Write a greeting and a farewell");
  await user.hears("Bonjour it is.");
  await user.hears("✓ Goal achieved");
  await user.asks("/goal show", /Gate 1: test -s greeting.txt.*Limits:.*10 turns/s);
  await user.asks("/goal log", "The farewell is missing");

  expect(model.seen("agent")[0].text).toMatch(/write_file.*The greeting is written/s);
  expect(model.seen("judge")[0].text).toContain('turn 1: "write_file"');
  const { spent } = (await store.record(user.chat.id)).goal;
  expect(spent.tokens).toBeGreaterThan(FORMAT_1[`chat:${user.chat.id}`].goal.spent.tokens);
  expect(await store.rows("damaged:")).toEqual([]);
});
