import { expect, test } from "vitest";
import { Replay } from "../../src/agent/acp/replay.ts";

const chunk = (sessionUpdate, text, messageId?) => ({ sessionUpdate, content: { type: "text", text }, messageId });
const user = (text) => chunk("user_message_chunk", text);
const said = (text, messageId?) => chunk("agent_message_chunk", text, messageId);
const call = (toolCallId, status = "completed", sessionUpdate = "tool_call") => ({ sessionUpdate, toolCallId, status });
const conversation = (...texts) => texts.map((text, at) => ({ role: at % 2 ? "assistant" : "user", text }));
const history = conversation("First", "One.", "Second", "All done.");
const whole = [user("Rules. First"), call("a"), said("One."), user("Second"), said("All "), said("done.")];

test.each([
  ["a replay that the prompt cuts in two", whole.slice(0, 3), [...whole.slice(3), said("New")], "New"],
  ["a replay without the user's side", [], [call("a"), said("One."), said("All done."), said("New")], "New"],
  ["a replay that ends in an echo of the prompt", [], [user("First"), said("One."), user("Third"), said("New")], "New"],
  ["no replay, and the same reply as last time", [], [call("b"), said("All done.")], "b,All done."],
  [
    "no replay, and a call that is under way",
    [],
    [call("b", "pending"), said("All done."), said("!")],
    "b,All done.,!",
  ],
  ["the same reply after a replay", whole, [said("All done.")], "All done."],
  ["the end of an old call", whole, [call("a", "failed", "tool_call_update"), said("New")], "New"],
  ["a new call under an old id", whole, [call("a", "pending"), call("a", "failed", "tool_call_update")], "a,a"],
  ["the rest of an old message", [said("All", "m1")], [said(" done.", "m1"), said("New", "m2")], "New"],
  ["an old prompt in the words of the new", [], [...whole, said("New")], "New", "Second"],
])("%s", (_, beforePrompt, afterPrompt, expected, prompt = "Third") => {
  expect(newOf(history, prompt, beforePrompt, afterPrompt, true)).toBe(expected);
});

const twice = conversation("Go on", "Done.", "Go on", "Done.");
const turn = (id) => [user("Go on"), call(id), said("Done.")];

test.each([
  ["a late replay", [], [...turn("a"), ...turn("b"), call("c"), said("Done.")], true],
  ["a replay that the prompt cuts in two", turn("a"), [...turn("b"), call("c"), said("Done.")], true],
  ["a replay and an echo", [...turn("a"), ...turn("b")], turn("c"), true],
  ["a shortened replay and an echo", turn("b"), turn("c"), true],
  ["a replay and a longer echo", [...turn("a"), ...turn("b")], [user("> Go on"), call("c"), said("Done.")], true],
  ["no replay owed, and a longer echo", [], [user("> Go on"), call("c"), said("Done.")], false],
  ["no replay owed, and a subagent's prompt", [], [user("Go on reading"), call("c"), said("Done.")], false],
])("the same prompt and reply a third time, after %s", (_, beforePrompt, afterPrompt, isOwed) => {
  expect(newOf(twice, "Go on", beforePrompt, afterPrompt, isOwed)).toBe("c,Done.");
});

function newOf(messages, prompt, beforePrompt, afterPrompt, isOwed) {
  const replay = new Replay(messages);
  const taken = [];
  for (const update of beforePrompt) replay.note(update);
  if (isOwed && !replay.hasBegun) replay.expectLate();
  replay.begin(prompt, (update) => update.sessionUpdate !== "user_message_chunk" && taken.push(update));
  for (const update of afterPrompt) replay.note(update);
  replay.finish();
  return taken.map((update) => update.toolCallId ?? update.content.text).join();
}
