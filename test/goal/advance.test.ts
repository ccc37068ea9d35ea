import { describe, expect, test } from "vitest";
import { advance } from "../../src/goal/advance.ts";
import { parseContract } from "../../src/goal/contract/index.ts";
import type { GoalEvent } from "../../src/goal/events.ts";
import { parseGate } from "../../src/goal/gate-syntax.ts";
import { type Claim, elapsedMs, turnLimit } from "../../src/goal/goal.ts";
import { Refusal } from "../../src/util/errors.ts";
import { Loop, NOON, setEvent } from "./loop.ts";

type Row = [name: string, play: (loop: Loop) => Loop, expected: string];

const TERMS = "Fix it\ngate: npm test\nbudget: 10k\nturns: 5\ntime: 1h\ncost: $1";
const HOUR = 3_600_000;
const question: Claim = { kind: "question", question: "Which one?", options: ["A", "B"] };
const obstacle: Claim = { kind: "obstacle", reason: "no key" };
const nap: Claim = { kind: "wait", seconds: 600 };
const idle = { filesChanged: false };
const pause = { type: "pause" } as const;
const resume = { type: "resume" } as const;
const restarted = { type: "restarted" } as const;
const caughtUp = (loop: Loop) => ({ type: "caught_up", goalId: loop.stamp.goalId }) as const;
const wait = { type: "wait", wait: { on: "time", label: "a timer", until: NOON + 600_000 } } as const;
const red = (l: Loop, output = "1 failed", snapshot = "a") => l.turn().check({ exitCode: 1, output }, { snapshot });
const tampered = (l: Loop) => l.turn().check({}, { violations: ["a.test.ts (deleted)"], gates: [] });
const overspent = (l: Loop) => l.start().spend(10_000).end({ cutShort: true });
const limited = (l: Loop) => overspent(l).round();
const claimed = (l: Loop) => l.turn({ claim: { kind: "complete", revision: l.goal.revision } });
const unjudged = (l: Loop, exitCode = 0) => l.check({ exitCode }, { judgeIsOff: true });
const outOfTurns = (l: Loop) => l.times(5, () => l.round());

function leadsTo(rows: Row[]) {
  test.each(rows)("%s", (_name, play, state) => expect(play(new Loop(TERMS)).state).toBe(state));
}

describe("after a turn", () => {
  leadsTo([
    ["the gates come first", (l) => l.turn(), "check"],
    ["a stop outranks the turn's end", (l) => l.start().send({ type: "stop" }).end({ claim: question }), "aborted"],
    ["so does a pause", (l) => l.start().send(pause).end({ claim: nap }), "paused"],
    ["a waiting message outranks a question", (l) => l.turn({ claim: question, messageWaiting: true }), "check"],
    ["a waiting message outranks a wait", (l) => l.turn({ claim: nap, messageWaiting: true }), "check"],
    ["a limit outranks a wait", (l) => l.spend(10_000).turn({ cutShort: true, claim: nap }), "wrap_up"],
    ["a question blocks under a red gate", (l) => red(l).turn({ claim: question }), "blocked"],
    ["a wait parks under a red gate", (l) => red(l).turn({ claim: nap }), "waiting"],
    ["two obstacles go on", (l) => l.times(2, () => l.round("continue", { claim: obstacle })), "turn"],
    ["the third blocks", (l) => l.times(3, () => l.round("continue", { claim: obstacle })), "blocked"],
    [
      "unless a turn broke the row",
      (l) => l.times(4, (_, n) => l.round("continue", n === 1 ? {} : { claim: obstacle })),
      "turn",
    ],
    [
      "a protected file outranks green gates",
      (l) =>
        l
          .turn()
          .check({}, { violations: ["a"] })
          .judge("done"),
      "turn",
    ],
    ["a red gate keeps the judge out", (l) => red(l).judge("done"), "turn"],
    ["a killed gate is red", (l) => l.turn().check({ exitCode: null }), "turn"],
    ["a gate that exits 0 on its timeout is red", (l) => l.turn().check({ timedOut: true }), "turn"],
    ["a claim proves nothing", (l) => claimed(l).check(), "judge"],
    ["done completes", (l) => l.round("done"), "complete"],
    ["blocked blocks", (l) => l.round("blocked"), "blocked"],
    [
      "wait parks on a live process",
      (l) =>
        l
          .turn()
          .check()
          .judge("wait", { wait: { process: 42 } }),
      "waiting",
    ],
    [
      "but not on a dead one",
      (l) =>
        l
          .turn()
          .check()
          .judge("wait", { wait: { process: 7 } }),
      "turn",
    ],
    ["nor on nothing", (l) => l.round("wait"), "turn"],
    ["done outranks the turn limit", (l) => l.times(4, () => l.round()).round("done"), "complete"],
    [
      "the budget outranks the turn limit",
      (l) =>
        l
          .times(4, () => l.round())
          .turn()
          .spend(10_000)
          .check()
          .judge("continue"),
      "wrap_up",
    ],
  ]);
});

describe("with the judge off", () => {
  leadsTo([
    ["a claim and green gates complete", (l) => unjudged(claimed(l)), "complete"],
    ["a red gate refuses the claim", (l) => unjudged(claimed(l), 1), "turn"],
    ["silence continues", (l) => unjudged(l.turn()), "turn"],
    ["new terms void the claim", (l) => unjudged(claimed(l).edit("verify: more")), "turn"],
    ["a claim for old terms is void", (l) => unjudged(l.turn({ claim: { kind: "complete", revision: 0 } })), "turn"],
  ]);
});

describe("budgets", () => {
  leadsTo([
    ["one token short goes on", (l) => l.spend(9999).round(), "turn"],
    ["tokens", (l) => l.spend(10_000).round(), "wrap_up"],
    ["time", (l) => l.after(HOUR).round(), "wrap_up"],
    ["cost", (l) => l.spend(1, 1).round(), "wrap_up"],
    ["done after the wrap-up completes", (l) => overspent(l).round("done"), "complete"],
    ["continue ends the run", limited, "budget_limited"],
    ["so does blocked", (l) => overspent(l).round("blocked"), "budget_limited"],
    ["so does a failed judge", (l) => overspent(l).round("error"), "budget_limited"],
    ["so does a red gate", (l) => red(overspent(l)), "budget_limited"],
    ["a user's turn brings no second wrap-up", (l) => overspent(l).turn().userTurn({ cutShort: true }), "check"],
    ["a planned turn gives way to the wrap-up", (l) => l.round().spend(10_000), "wrap_up"],
    ["a wait that outlasts the time limit", (l) => l.turn({ claim: nap }).after(HOUR).wake(), "wrap_up"],
    ["a lowered turn limit cancels the planned turn", (l) => l.round().edit("turns: 1"), "check"],
    ["a wait inside the last turn buys no other", (l) => l.edit("turns: 1").start().send(wait).wake().end(), "check"],
  ]);

  test.each([
    ["", 20],
    ["budget: 1m", 100],
    ["budget: -1", 100],
    ["budget: 1m\nturns: 7", 7],
    ["time: 1h", 20],
    ["turns: 500", 100],
  ])("%j pauses after %i turns", (terms, turns) => {
    const loop = new Loop(`Fix it\n${terms}`).times(turns - 1, (l) => l.round());
    expect(loop.state).toBe("turn");
    expect(loop.round().said).toContain(`⏸ Goal paused — ${turns}/${turns} turns used.`);
  });

  test("users' turns, failed turns and waits are free", () => {
    const loop = new Loop().round().userTurn().check().judge("continue").start().outage().wake().send(wait).wake();
    expect(loop.goal).toMatchObject({ turns: 1, spent: { turns: 1 } });
  });

  test("time counts while active or waiting, and not while paused or down", () => {
    const loop = new Loop().after(1).send(wait).after(2).send(pause).after(HOUR).send(resume);
    loop.after(HOUR).send(restarted).after(4);
    expect(elapsedMs(loop.goal, loop.now)).toBe(7);
  });
});

describe("streaks", () => {
  const reading = (call: string) => ({ ...idle, calls: [call] });
  leadsTo([
    ["two idle turns go on", (l) => l.times(2, () => l.round("continue", idle)), "turn"],
    ["three pause", (l) => l.times(3, () => l.round("continue", idle)), "paused"],
    ["new calls are progress", (l) => l.times(4, (_, n) => l.round("continue", reading(`${n}`))), "turn"],
    ["repeated calls are not", (l) => l.times(4, () => l.round("continue", reading("same"))), "paused"],
    ["looking again after a wait is no stall", (l) => l.times(4, () => l.turn({ ...idle, claim: nap }).wake()), "turn"],
    ["the same failure twice goes on", (l) => red(red(l)), "turn"],
    ["three times pauses, timings aside", (l) => l.times(3, (_, n) => red(l, `failed in ${n}.5s`, `${n}`)), "paused"],
    ["different output is progress", (l) => l.times(4, (_, n) => red(l, `${9 - n} failed`)), "turn"],
    ["so is a file change under a silent gate", (l) => l.times(4, (_, n) => red(l, "", `${n}`)), "turn"],
    ["a silent gate with no change pauses", (l) => l.times(3, () => red(l, "")), "paused"],
    ["a pass restarts the count", (l) => red(red(red(l)).round()), "turn"],
    ["a user's turn is no attempt", (l) => red(red(l)).userTurn().check({ exitCode: 1, output: "1 failed" }), "turn"],
    ["a gate has its own number of attempts", (l) => red(l.edit("gate: --retries 1 make")), "paused"],
    ["protected files count like a gate", (l) => l.times(3, tampered), "paused"],
    ["two judge failures go on", (l) => l.times(2, () => l.round("error")), "turn"],
    ["three judge failures pause", (l) => l.times(3, () => l.round("error")), "paused"],
    ["a verdict breaks their row", (l) => l.round("error").round("error").round().round("error"), "turn"],
    ["so does a red gate", (l) => red(l.round("error").round("error")).round("error"), "turn"],
  ]);
});

describe("resume, extend and answers", () => {
  const extend = (l: Loop, by: object) => l.send({ type: "extend", by });
  leadsTo([
    ["more tokens resume a goal that ran out of them", (l) => extend(limited(l), { tokens: 5000 }), "turn"],
    ["even after an overshoot", (l) => extend(limited(l).spend(90_000), { tokens: 5000 }), "turn"],
    ["more time does not", (l) => extend(limited(l), { timeMs: HOUR }), "budget_limited"],
    ["more turns resume a goal that ran out of them", (l) => extend(outOfTurns(l), { turns: 2 }), "turn"],
    ["more tokens do not", (l) => extend(outOfTurns(l), { tokens: 5000 }), "paused"],
    ["a pause by hand stays", (l) => extend(l.send(pause), { turns: 2 }), "paused"],
    ["an extension cancels the wrap-up", (l) => extend(overspent(l), { tokens: 5000 }), "check"],
    ["and one that an outage put off", (l) => extend(overspent(l).start().outage(), { tokens: 5000 }).wake(), "check"],
    ["a resume without budget gets its one turn", (l) => limited(l).send(resume), "turn"],
    ["an answer resumes a blocked goal", (l) => l.round("blocked").userTurn(), "check"],
    ["a message leaves a paused goal", (l) => l.send(pause).userTurn(), "paused"],
    ["and a stopped one", (l) => l.send({ type: "stop" }).userTurn({ claim: question }), "aborted"],
    ["the first turn is still owed after a message", (l) => l.userTurn(), "turn"],
  ]);

  test("resume zeroes the counters, keeps the totals, and is not undone by the turn in flight", () => {
    const loop = red(red(new Loop(TERMS).spend(70)))
      .start()
      .send(pause)
      .send(resume)
      .end(idle);
    expect(loop.goal).toMatchObject({ turns: 0, step: { cause: "resume" }, spent: { turns: 3, tokens: 70 } });
    expect(loop.goal.streaks).toEqual({ idle: 0, obstacle: 0, judgeFailure: 0, outage: 0, restart: 0 });
  });

  test("extend keeps the count, and logs each revision", () => {
    const loop = outOfTurns(new Loop(TERMS));
    const { revision } = loop.goal;
    extend(loop, { turns: 2 });
    expect([loop.goal.turns, turnLimit(loop.goal)]).toEqual([5, 7]);
    const logged = loop.effects.flatMap((effect) => (effect.type === "changed" ? [effect.goal.revision] : []));
    expect(logged).toEqual([revision + 1, revision + 2]);
  });

  test("edit replaces the named fields only", () => {
    const { goal } = new Loop(`${TERMS}\nverify: old`).round().edit("verify: new\nturns: 9");
    expect(goal.contract).toEqual(parseContract(`${TERMS.replace("turns: 5", "turns: 9")}\nverify: new`));
    expect(goal.turns).toBe(1);
  });
});

describe("outages and restarts", () => {
  leadsTo([
    ["an outage parks", (l) => l.start().outage(), "waiting"],
    ["then the turn is tried again", (l) => l.start().outage().wake(), "turn"],
    ["or the evaluation, from the gates", (l) => l.turn().check().outage().wake(), "check"],
    ["or the wrap-up", (l) => overspent(l).start().outage().wake(), "wrap_up"],
    [
      "the seventh outage pauses",
      (l) =>
        l
          .times(6, () => l.start().outage().wake())
          .start()
          .outage(),
      "paused",
    ],
    ["a bad key pauses at once", (l) => l.start().send({ type: "failed", goalId: "first", reason: "401" }), "paused"],
    ["two restarts carry on", (l) => l.start().send(restarted).send(restarted), "running"],
    ["three restarts pause", (l) => l.times(3, () => l.send(restarted)), "paused"],
    ["a finished turn breaks their row", (l) => l.times(4, () => l.send(restarted).round()), "turn"],
    ["a parked goal is no crash loop", (l) => l.send(wait).times(4, () => l.send(restarted)), "waiting"],
    ["a restart reruns the gates", (l) => l.turn().check().send(restarted), "check"],
    ["so does a user's turn that never ends", (l) => l.turn().check().send({ type: "user_turn_started" }), "check"],
    ["so do new terms", (l) => l.turn().check().send({ type: "add_subgoal", text: "docs" }), "check"],
  ]);

  test.each<[string, (loop: Loop) => Loop, number]>([
    ["Retry-After", (l) => l.start().outage(HOUR), HOUR],
    ["a process", (l) => l.turn({ claim: { kind: "wait", process: 42 } }), HOUR / 2],
    ["a year", (l) => l.turn({ claim: { kind: "wait", seconds: 31_536_000 } }), 24 * HOUR],
  ])("the wait for %s has an end", (_name, play, length) =>
    expect(play(new Loop()).goal.wait?.until).toBe(NOON + length),
  );
});

describe("late results", () => {
  const answer = { verdict: "done" as const, reason: "", criteria: [] };
  describe.each<[string, (loop: Loop) => Loop, object]>([
    ["a verdict", (l) => l.turn().check(), { type: "judged", answer, liveProcesses: [] }],
    ["a gate result", (l) => l.turn(), { type: "checked", violations: [], gates: [], judgeIsOff: false }],
    ["a timer", (l) => l.send(wait), { type: "woke", summary: "" }],
  ])("%s", (_name, play, result) => {
    test.each([
      [{ revision: 0 }, false],
      [{ goalId: "earlier" }, false],
      [{}, true],
    ])("stamped %j decides: %s", (stamp, decides) => {
      const loop = play(new Loop());
      const before = loop.state;
      expect(loop.send({ ...result, ...loop.stamp, ...stamp } as GoalEvent).state !== before).toBe(decides);
    });
  });
});

describe("every request in every status", () => {
  const statuses: Record<string, (loop: Loop) => Loop> = {
    active: (l) => l,
    waiting: (l) => l.send(wait),
    paused: (l) => l.send(pause),
    blocked: (l) => l.round("blocked"),
    budget_limited: limited,
    aborted: (l) => l.send({ type: "stop" }),
    complete: (l) => l.round("done"),
  };
  const staying: GoalEvent[] = [
    { type: "edit", contract: parseContract("Other") },
    { type: "add_gate", gate: parseGate("make") },
    { type: "remove_gate", number: 1 },
    { type: "clear_gates" },
    { type: "add_subgoal", text: "more" },
    { type: "remove_subgoal", number: 1 },
    { type: "clear_subgoals" },
  ];
  // The columns follow `statuses`, and "-" is a refusal.
  const rows: [GoalEvent, string][] = [
    [setEvent("Other", "second"), "- - active active active active active"],
    [setEvent("Other", "second", true), "- - - - - - -"],
    [pause, "paused paused - paused - - -"],
    [resume, "- active active active active active -"],
    [{ type: "stop" }, "aborted aborted aborted aborted aborted aborted -"],
    [{ type: "clear" }, "gone gone gone gone gone gone gone"],
    [wait, "waiting waiting - - - - -"],
    [{ type: "unwait" }, "- active - - - - -"],
    [{ type: "extend", by: { tokens: 5000 } }, "active waiting paused blocked active aborted -"],
    ...staying.map((event): [GoalEvent, string] => [event, "active waiting paused blocked budget_limited aborted -"]),
  ];

  test.each(rows.map(([event, expected]) => [event.type, event, expected] as const))("%s", (type, event, expected) => {
    const outcomes = Object.entries(statuses).map(([status, reach]) => {
      const loop = reach(new Loop(TERMS).send({ type: "add_subgoal", text: "docs" }));
      expect(loop.goal.status).toBe(status);
      try {
        loop.send(event);
      } catch (error) {
        if (error instanceof Refusal) return "-";
        throw error;
      }
      expect(loop.said).not.toBe("");
      return loop.goal?.status ?? "gone";
    });
    expect(outcomes.join(" ")).toBe(expected);
    if (type !== "set") expect(() => advance(undefined, event, NOON)).toThrow("There is no goal");
  });

  test.each<[GoalEvent, string]>([
    [{ type: "remove_gate", number: 0 }, "no gate 0"],
    [{ type: "remove_gate", number: 2 }, "no gate 2"],
    [{ type: "add_gate", gate: parseGate("make") }, "gate 1 already"],
    [{ type: "remove_subgoal", number: 1 }, "no subgoals"],
    [{ type: "add_subgoal", text: "a".repeat(1001) }, "1000 characters"],
    [{ type: "extend", by: { cost: 1 } }, "no cost limit"],
    [{ type: "extend", by: { turns: 1 } }, "100 turns in a row is the most"],
  ])("refuses bad request %#", (event, reason) => {
    expect(() => new Loop("A\ngate: make\nturns: 100").send(event)).toThrow(reason);
  });
});

describe("what is said", () => {
  test.each<Row>([
    ["set", () => new Loop(), "⊙ Goal set (20-turn budget): Fix it"],
    ["continue", () => new Loop().round(), "↻ Continuing toward goal (1/20): why"],
    ["a red gate", red, "↻ Continuing toward goal (1/5): gate failed (exit 1): npm test"],
    ["waiting", (l) => l.turn({ claim: nap }), "⏳ Goal waiting: a timer, until 12:10 UTC (in 10m)"],
    ["paused", (l) => l.send(pause), "⏸ Goal paused — you asked for it. Send /goal resume to go on."],
    [
      "out of turns",
      outOfTurns,
      "⏸ Goal paused — 5/5 turns used. Still open: why. Send /goal resume for 5 more turns.",
    ],
    [
      "blocked",
      (l) => l.turn({ claim: question }),
      "⛔ Goal blocked — Which one?\nReply to this message and the goal goes on.",
    ],
    ["stopped", (l) => l.send({ type: "stop" }), "⏹ Goal stopped — send /goal resume to go on, or set a new /goal."],
    [
      "budget",
      limited,
      "◔ Goal budget reached — used 10k of 10k tokens, and it is not done. Send /goal extend 200k to go on.",
    ],
    [
      "restart",
      (l) => l.round().send(restarted).send(caughtUp(l)),
      "Goalpost restarted. The goal carries on (1/5 turns): Fix it",
    ],
    ["no restart notice when paused", (l) => l.send(restarted).send(pause).send(caughtUp(l)), ""],
    [
      "the wrong limit raised",
      (l) => limited(l).send({ type: "extend", by: { turns: 1 } }),
      "Limits now: 6 turns, 10k tokens, 1h, $1.00\nIt has used 10k of 10k tokens. Send /goal extend 200k to go on.",
    ],
  ])("%s", (_name, play, line) => expect(play(new Loop(TERMS)).said).toBe(line));

  test.each([
    ["Fix the tests gate: npm test", "gate"],
    ["Fix it, budget: 50k please", "budget"],
    ["Fix it --turns 5 and then tidy up", "turns"],
    ["Fix it\nverify: it passes time: 2h", "time"],
    ["Parse `gate: x` and `--turns 5` in the file", undefined],
    ["Fix this first time: it hangs\ngate: make", undefined],
    ["Cut the response time: 200ms, and fix the login gate: it rejects users", undefined],
    ["Fix the aggregate: it is off by one", undefined],
  ])("a term left in the prose of %j is pointed out", (text, name) => {
    expect(/put (\w+):/.exec(new Loop(text).said)?.[1]).toBe(name);
  });

  test("the receipt", () => {
    const listed = ["modified a.ts", "deleted a.test.ts"];
    const changes = { files: 2, added: 3, removed: 9, listed, suspicious: listed.slice(1) };
    const criteria = [
      { criterion: "Tests pass", met: true, evidence: "12 passed" },
      { criterion: "Tidy", met: true, evidence: "" },
    ];
    const loop = new Loop("A\ngate: make").spend(1500).after(90_000).turn().check({}, { changes });
    expect(loop.judge("done", { criteria }).said.split("\n")).toEqual([
      "✓ Goal achieved: why",
      "",
      "Unproven: nothing is wrong, but no check can tell this work from none.",
      "✓ Tests pass — 12 passed",
      "✓ Tidy",
      "Gate `make`: exit 0 · its result at the start is not known",
      "2 files changed (+3 −9): modified a.ts, deleted a.test.ts",
      "1 turn · 1.5k tokens · 1m 30s",
      "Still running in the background: process 42. /stop ends that.",
    ]);
    expect(new Loop().turn().check({}, { changes }).judge("done").said).toContain(
      "⚠ Existing tests or gate scripts were changed: deleted a.test.ts. Check them with /diff.",
    );
  });

  test("a receipt without a gate says what it rests on", () => {
    expect(new Loop().round("done").said).toContain("rests on the judge alone");
    expect(unjudged(claimed(new Loop())).said).toContain("rests on the agent's word alone");
  });

  test("the reply goes out once, with the decision, and an overruled question is still shown", () => {
    const loop = new Loop(TERMS).round("continue", { reply: "Tried." });
    expect(loop.effects).toMatchObject([{ tone: "progress", reply: "Tried." }]);
    loop.start().spend(10_000).end({ cutShort: true, claim: question });
    expect(loop.effects).toMatchObject([{ tone: "alert", markdown: "Which one?\n· A\n· B", options: undefined }]);
  });

  test.each<Row>([
    ["the gate's failure", red, "(exit 1): npm test\nIts output ends:\n1 failed"],
    ["the file to restore", tampered, "a.test.ts (deleted). Restore"],
    ["the judge's reason", (l) => l.round(), "not done yet: why"],
    ["the process's output", (l) => l.send(wait).wake("built"), "it ended.\nIts output ends:\nbuilt"],
  ])("the next turn is told %s", (_name, play, note) => {
    expect(play(new Loop(TERMS)).goal.step).toMatchObject({ note: expect.stringContaining(note) });
  });
});
