import { expect, test } from "vitest";
import { parseContract } from "../../src/goal/contract/index.ts";
import { directionOf, isOutdated, mayContinue } from "../../src/loop/plan.ts";
import { setEvent } from "../goal/loop.ts";
import { ended, PureChat } from "./chat.ts";

const withGoal = (terms = "Fix it") => new PureChat().apply(setEvent(terms));
const restarted = (chat: PureChat) => Object.assign(chat, { readyTurn: undefined });
const edit = (terms: string) => ({ type: "edit", contract: parseContract(terms) }) as const;

test.each([
  ["an empty chat", undefined, new PureChat()],
  ["a new goal", "prepare", withGoal()],
  ["a paused goal", undefined, withGoal().apply({ type: "pause" })],
  ["a goal and a message", "read_message", withGoal().receive("Hello")],
  ["a goal and a command", undefined, withGoal().receive("/stop")],
  ["a message and then a command", undefined, withGoal().receive("Hello").receive("/stop")],
  ["the first piece of a paste", undefined, withGoal().receive("Hel", { heldUntil: 1 })],
  ["a turn just opened", "turn", withGoal().open()],
  ["a turn just opened, and a message", "turn", withGoal().open().receive("Hello")],
  ["a turn just opened, and a pause", "retry_turn", withGoal().open().apply({ type: "pause" })],
  ["a turn from before a restart", "retry_turn", restarted(withGoal().open())],
  ["a finished turn", "check", withGoal().open().settle(ended())],
  ["a finished turn and a message", "read_message", withGoal().open().settle(ended()).receive("Hello")],
])("for %s, the order is %s", (_name, kind, chat) => expect(chat.order?.kind).toBe(kind));

const spent = { type: "spent", goalId: "first", tokens: 100, estimated: false } as const;

test.each([
  ["nothing happens", true, true, (chat) => chat],
  ["a command waits", true, true, (chat) => chat.receive("/goal status")],
  ["a message waits", false, true, (chat) => chat.receive("Hello")],
  ["the goal is paused", false, true, (chat) => chat.apply({ type: "pause" })],
  ["the objective changes", false, true, (chat) => chat.apply(edit("Another"))],
  ["a gate or limit changes", true, true, (chat) => chat.apply(edit("gate: true\nturns: 9"))],
  ["the budget is used up", false, false, (chat) => chat.apply(spent)],
])("when %s, a goal's turn goes on: %s, and a user's: %s", (_name, goalTurn, userTurn, happen) => {
  const goesOn = (chat: PureChat) => {
    const direction = directionOf(chat.open().record.goal);
    return mayContinue(happen(chat).record, direction, chat.now);
  };
  const terms = "Fix it\nbudget: 100";
  expect([goesOn(withGoal(terms)), goesOn(withGoal(terms).receive("Why?"))]).toEqual([goalTurn, userTurn]);
  // The turn for the answer to a blocked goal works on that goal.
  const blocked = withGoal(terms)
    .open()
    .settle(ended({ claim: { kind: "question", question: "Which?", options: [] } }));
  expect(goesOn(blocked.receive("The first"))).toBe(goalTurn);
});

test.each([
  [{ type: "pause" }, false],
  [{ type: "add_subgoal", text: "More" }, true],
  [{ type: "clear" }, true],
])("after %j, a running check is outdated: %s", (event, expected) => {
  const chat = withGoal().open().settle(ended());
  const { order } = chat;
  expect(isOutdated(order, chat.apply(event).record)).toBe(expected);
});
