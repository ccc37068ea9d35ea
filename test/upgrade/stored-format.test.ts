import { expect, test } from "vitest";
import { fileIn } from "../support/faults.ts";
import { shell } from "../support/loop.ts";
import { readFixture, sceneFrom } from "./fixtures.ts";

/** The release was killed in a goal's second turn, with one message waiting and Telegram refusing sends. */
test("a store of format 1 opens whole, and its goal, inbox and outbox carry on", async () => {
  const { user, model, bot, store, start } = await sceneFrom("format-1");
  bot.write({ "greeting.txt": "Hello\n" });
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
  expect(spent.tokens).toBeGreaterThan(readFixture("format-1").store[`chat:${user.chat.id}`].goal.spent.tokens);
});

const CHATS = ["finished", "undone", "blocked", "waiting"];

/** Each of the four chats has a project of its name, which is a git repository with an ignored `.env`. */
async function upgraded() {
  const made = await sceneFrom("format-1-projects");
  const { model } = made;
  const people = [made.user, ...CHATS.slice(1).map(() => made.join())];
  for (const { chat } of people) chat.room.lastMessageId = 1000;
  model.always("agent", ({ last }) => (last.includes("Announce the price") ? shell("echo 2 > NEWS.md") : "Done."));
  await made.start();
  return { ...made, ...Object.fromEntries(CHATS.map((name, index) => [name, people[index]])) };
}

test("the release's checkpoints still show and undo its work, and spare what the user wrote since", async () => {
  const { finished, undone, bot } = await upgraded();
  bot.write({ "finished/thesis.md": "Mine\n" });
  await finished.asks("/diff", /NEWS\.md.*README\.md.*price = 2/s);
  await finished.asks("/undo", "back as they were before turn 2");
  const read = (...names: string[]) => names.map((name) => fileIn(bot, name));
  expect(read("finished/NEWS.md", "finished/README.md", "finished/thesis.md")).toEqual([
    undefined,
    "# Shop\n",
    "Mine\n",
  ]);
  await finished.asks("/undo 1", "back as they were before turn 1");
  expect(read("finished/src/price.js", "finished/.env")).toEqual(["export const price = 1;\n", "MODE=local\n"]);

  await undone.asks("/undo", "back as they were before the last /undo");
  expect(read("undone/NEWS.md", "undone/README.md")).toEqual(["Prices doubled.\n", undefined]);
});

test("the release's waiting, queued and blocked goals carry on, with their protected files", async () => {
  const { waiting, blocked, model } = await upgraded();
  expect((await waiting.hears("✓ Goal achieved")).text).toMatch(/1 file changed .*modified src\/price\.js/);
  await waiting.hears("⊙ Goal set (20-turn budget): Announce the price");
  expect((await waiting.hears("✓ Goal achieved")).text).toMatch(/1 file changed .*added NEWS\.md/);

  await blocked.asks("/goal status", "blocked — Which currency?");
  model.script("agent", shell("echo true > test/price.sh"), "Euro it is.", shell("git checkout test"));
  await blocked.asks("Euro", "protected files changed: test/price.sh (modified)");
  expect((await blocked.hears("✓ Goal achieved")).text).toMatch(/1 file changed .*modified src\/price\.js/);
});
