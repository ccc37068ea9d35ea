import { expect, test } from "vitest";
import { settleAborted } from "../../src/loop/settle.ts";
import { setEvent } from "../goal/loop.ts";
import { ended, PureChat } from "./chat.ts";

const withGoal = (terms = "Fix it") => new PureChat().apply(setEvent(terms));
const goalTurn = (terms?: string) => withGoal(terms).open();
const userTurn = (chat = new PureChat()) => chat.receive("Hello").open();
const stateOf = ({ record: { goal } }: PureChat) => goal?.step?.kind ?? goal?.status;
const question = { kind: "question", question: "Which?", options: ["A"] } as const;
const failure = (outage?: object) => ended({ ending: "provider_failed", reply: "Bad day", outage });
const call = (kind: string, fingerprint: string, summary = "") => ({
  tool: "t",
  kind,
  summary,
  output: "",
  failed: false,
  fingerprint,
});

test.each([
  ["finishes", ended({ reply: "Done." }), "check", 1, ""],
  ["asks", ended({ claim: question }), "blocked", 1, "⛔ Goal blocked — Which?"],
  ["waits", ended({ claim: { kind: "wait", seconds: 5 } }), "waiting", 1, "⏳ Goal waiting"],
  ["meets an outage", failure({}), "waiting", 0, "the model provider (Bad day)"],
  ["meets a bad key", failure(), "paused", 0, "the model failed: Bad day"],
  ["throws", { kind: "failed", reason: "no disk" }, "paused", 0, "⏸ Goal paused — no disk"],
])("a goal's turn that %s", (_name, result, state, turns, said) => {
  const chat = goalTurn().settle(result);
  expect([stateOf(chat), chat.record.goal.spent.turns, chat.record.turn]).toEqual([state, turns, undefined]);
  expect([chat.said, chat.last.traces.length]).toEqual([expect.stringContaining(said), 1]);
});

test.each([
  ["finishes", ended({ reply: "Hi." }), "Hi."],
  ["says nothing", ended(), "The model ended its turn without a reply."],
  ["asks", ended({ reply: "Well.", claim: question }), "Well.\n\nWhich?"],
  ["loops", ended({ ending: "looping" }), "I stopped, because I kept making the same call with the same result."],
  [
    "runs out of steps",
    ended({ ending: "step_limit", calls: Array(60).fill(call("execute", "a")) }),
    "I stopped after 60 steps. Tell me to go on, or make it a /goal.",
  ],
  [
    "meets an installed agent's own limit",
    ended({ ending: "step_limit", calls: [call("execute", "a")] }),
    "I stopped at my limit of steps. Tell me to go on, or make it a /goal.",
  ],
  [
    "meets a limit",
    failure({ retryAfterMs: 60_000 }),
    "The model could not answer: Bad day\nSend your message again in 1m.",
  ],
  ["throws", { kind: "failed", reason: "no disk" }, "I could not answer that: no disk"],
])("a user's turn that %s is answered once", (_name, result, markdown) => {
  const { record } = userTurn().settle(result);
  expect(record).toMatchObject({ inbox: [], outbox: [{ markdown, loud: true, answers: "message-1" }] });
});

test("a turn that a used-up budget cuts short is followed by the wrap-up", () => {
  const chat = goalTurn("Fix it\nbudget: 10").apply({ type: "spent", goalId: "first", tokens: 10, estimated: false });
  expect(stateOf(chat.settle(ended({ ending: "yielded" })))).toBe("wrap_up");
});

test.each([
  [call("execute", "a"), 0],
  [call("goal", "a"), 1],
  [call("edit", "a", "GOAL.json"), 1],
])("a turn with no changed file and the call %j adds %i to the idle turns", (made, idle) => {
  expect(goalTurn().settle(ended({ after: "a", calls: [made] })).record.goal.streaks.idle).toBe(idle);
});

test.each([
  ["a message", (chat) => chat.receive("Wait")],
  ["a pause", (chat) => chat.apply({ type: "pause" })],
  ["another goal", (chat) => chat.apply({ type: "clear" }).apply(setEvent("Other", "second"))],
])("no turn opens if %s came while it was prepared", (_name, happen) => {
  const chat = withGoal();
  const { order } = chat;
  expect(happen(chat).settle({ kind: "prepared", context: [] }, order).record.turn).toBeUndefined();
});

test.each([
  [undefined, "check", "this is the user's answer"],
  ["Another goal is here.", "blocked", "Do not work on it"],
])("an answer to a blocked goal, with the folder refused as %j", (folderRefusal, state, note) => {
  const chat = goalTurn().settle(ended({ claim: question }));
  chat.receive("A").settle({ kind: "prepared", context: ["Context"], text: "A", folderRefusal });
  expect([stateOf(chat), chat.record.offers]).toEqual([state, []]);
  expect(chat.record.turn.prompt.split("\n\n")).toEqual(["Context", expect.stringContaining(note), "A"]);
});

test.each([
  [goalTurn, "⏸ Goal paused — the turn was interrupted 4 times"],
  [userTurn, "I could not answer that: the turn was interrupted 4 times"],
])("an interrupted turn is taken up three times, and then given up", (open, said) => {
  const chat = open();
  const reopen = () => Object.assign(chat, { readyTurn: undefined }).settle({ kind: "nothing" }).order?.kind;
  expect([reopen(), reopen(), reopen(), reopen()]).toEqual(["turn", "turn", "turn", undefined]);
  expect(chat.said).toContain(said);
});

test("an aborted turn leaves its trace, and stays open", () => {
  const chat = goalTurn().edit((edit) => settleAborted(edit, ended({ reply: "Done." })));
  expect([stateOf(chat), chat.said, chat.last.traces[0].trace.ending]).toEqual(["running", "", "stopped"]);
});

const enqueue = (id: string) => ({ ...setEvent(`Goal ${id}`, id), type: "enqueue" });

test.each([
  [{ type: "dequeue", number: 1 }, ["c"], "Dropped from the queue: Goal b"],
  [{ type: "clear_queue" }, [], "Dropped 2 queued goals."],
  [{ type: "clear" }, [], "Dropped 2 queued goals too."],
  [{ type: "stop" }, ["b", "c"], "⏹ Goal stopped"],
  [enqueue("d"), ["b", "c", "d"], "Queued (3 waiting)"],
])("with two goals queued, %j leaves %j", (event, ids, said) => {
  const chat = new PureChat().apply(enqueue("a")).apply(enqueue("b")).apply(enqueue("c")).apply(event);
  expect([chat.record.nextGoals.map(({ id }) => id), chat.said]).toEqual([ids, expect.stringContaining(said)]);
});
