import { expect, test } from "vitest";
import { Replay } from "../../src/agent/acp/replay.ts";

const chunk = (sessionUpdate, text, messageId?) => ({ sessionUpdate, content: { type: "text", text }, messageId });
const user = (text) => chunk("user_message_chunk", text);
const said = (text, messageId?) => chunk("agent_message_chunk", text, messageId);
const call = (toolCallId, status = "completed", sessionUpdate = "tool_call") => ({ sessionUpdate, toolCallId, status });
const history = ["First", "One.", "Second", "All done."].map((text, at) => ({
  role: at % 2 ? "assistant" : "user",
  text,
}));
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
  const replay = new Replay(history);
  const taken = [];
  for (const update of beforePrompt) replay.note(update);
  if (!replay.hasBegun) replay.expectLate();
  replay.begin(prompt, (update) => update.sessionUpdate !== "user_message_chunk" && taken.push(update));
  for (const update of afterPrompt) replay.note(update);
  replay.finish();
  expect(taken.map((update) => update.toolCallId ?? update.content.text).join()).toBe(expected);
});
