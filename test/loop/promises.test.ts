import assert from "node:assert/strict";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { Edit } from "../../src/chat/edit.ts";
import { parseContract } from "../../src/goal/contract/index.ts";
import type { GoalEvent } from "../../src/goal/events.ts";
import { parseGate } from "../../src/goal/gate-syntax.ts";
import type { Claim, Goal } from "../../src/goal/goal.ts";
import { directionOf, isOutdated, mayContinue } from "../../src/loop/plan.ts";
import { Refusal } from "../../src/util/errors.ts";
import type { Order, Result } from "../../src/work/order.ts";
import { NOON, setEvent } from "../goal/loop.ts";
import { ended, PureChat } from "./chat.ts";

const TERMS = [
  "A\nturns: 6",
  "A\ngate: a\ngate: b\nturns: 4",
  "A\ngate: a\nbudget: 900\nturns: 5",
  "A\ntime: 1h\ncost: $1\nturns: 3",
];
const REQUESTS: GoalEvent[] = [
  ...(["pause", "resume", "resume", "stop", "clear", "unwait", "clear_gates"] as const).map((type) => ({ type })),
  ...["B", "turns: 1", "budget: 100\nturns: 4", "gate: c"].map((text) => ({
    type: "edit" as const,
    contract: parseContract(text),
  })),
  ...[{ turns: 2 }, { tokens: 500 }, { timeMs: 60_000 }].map((by) => ({ type: "extend" as const, by })),
  { type: "add_gate", gate: parseGate("d") },
  { type: "add_subgoal", text: "more" },
  { type: "remove_subgoal", number: 1 },
  { type: "wait", wait: { on: "time", label: "a timer", until: NOON } },
];
const NEXT_STEP = /\/goal (resume|extend)|Reply to this|^✓ Goal achieved/;

const luck = fc.record({
  claim: fc.constantFrom(
    ...(["none", "none", "none", "complete", "complete", "obstacle", "question", "wait"] as const),
  ),
  verdict: fc.constantFrom(...(["continue", "continue", "done", "blocked", "wait", "error"] as const)),
  trouble: fc.constantFrom(..."none none none none none red red killed timeout protected outage failed".split(" ")),
  progress: fc.boolean(),
  tokens: fc.constantFrom(0, 10, 400),
});
type Luck = typeof luck extends fc.Arbitrary<infer Value> ? Value : never;
const MOVES = "work work work work work work work work request request set queue message late jump restart".split(" ");
const move = fc.record({ kind: fc.constantFrom(...MOVES), pick: fc.noBias(fc.nat(999)), luck: fc.noBias(luck) });

const isLive = (goal?: Goal) => goal?.status === "active" || goal?.status === "waiting";
const termsOf = (goal?: Goal) => JSON.stringify([goal?.id, goal?.contract, goal?.subgoals]);

/** A gateway that runs one job at a time. It checks the promises from its own notes on what really happened. */
class World extends PureChat {
  job: { order: Order; direction: string } | undefined;
  results: GoalEvent[] = [];
  goalsSet = 0;
  /** The ids of the goals that were accepted into the queue, and of the messages that have had no reply. */
  queued: string[] = [];
  unanswered = new Set<string>();
  /** The terms and revision under which every gate last passed, with no turn or restart since. */
  gatesPassedFor = "";
  claimedFor = "";
  tokens = 0;
  turns = 0;
  /** Turns begun with no budget left, since the user last gave more. */
  turnsOverBudget = 0;

  constructor(
    readonly judgeIsOff: boolean,
    readonly reached: Set<string>,
  ) {
    super();
  }

  get goal() {
    return this.record.goal;
  }

  play(kind: string, pick: number, luck: Luck) {
    const late = this.results[pick % this.results.length];
    const newGoal = () => setEvent(TERMS[pick % TERMS.length] ?? "", `${this.goalsSet++}`, Boolean(this.record.turn));
    if (kind === "set" || !this.goal) this.request(newGoal());
    else if (kind === "queue") this.request({ ...newGoal(), type: "enqueue" });
    else if (kind === "work") this.work(luck);
    else if (kind === "request") this.request(REQUESTS[pick % REQUESTS.length] as GoalEvent);
    else if (kind === "jump") this.now += (pick - 100) * 10_000;
    else if (kind === "message") this.unanswered.add(this.receive("hello").record.inbox.at(-1).id);
    else if (kind === "late" && late && !this.isCurrent(late)) this.apply(late);
    else if (kind === "restart") {
      Object.assign(this, { job: undefined, readyTurn: undefined, gatesPassedFor: "" });
      this.apply({ type: "restarted" });
    }
  }

  isCurrent(event: GoalEvent) {
    return "revision" in event && event.goalId === this.goal?.id && event.revision === this.goal.revision;
  }

  request(event: GoalEvent) {
    // These commands end the goal's job before they are acknowledged.
    const endsJob = (event.type === "stop" || event.type === "clear") && this.record.turn?.kind !== "user";
    try {
      this.edit((edit) => {
        if (endsJob) edit.dropTurn();
        edit.apply(event);
      });
      if (endsJob) this.job = undefined;
      if (this.job && isOutdated(this.job.order, this.record)) this.job = undefined;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }

  /** Ends the job in flight, or begins the one that the record asks for. */
  work(luck: Luck) {
    const { goal, job, order } = this;
    this.job = undefined;
    if (job) this.settle(this.resultOf(job.order, job.direction, luck), job.order);
    else if (order) this.job = { order, direction: directionOf(goal) };
    else if (goal?.wait) this.apply({ type: "woke", goalId: goal.id, revision: goal.revision, summary: "over" });
    if (!job && order?.kind === "prepare") assert.equal(this.record.inbox.length, 0, "the goal went before a message");
    for (const { answers } of this.record.outbox) this.unanswered.delete(answers);
    this.edit(({ record }) => record.outbox.splice(0));
  }

  resultOf(order: Order, direction: string, luck: Luck): Result {
    if (order.kind === "retry_turn") return { kind: "nothing" };
    if (order.kind === "turn") return this.endTurn(direction, luck);
    if (order.kind !== "check" && order.kind !== "judge") return { kind: "prepared", context: [] };
    const report = this.reportFor(order.goal, luck);
    if ("revision" in report) this.results.push(report);
    return { kind: "reported", report };
  }

  reportFor({ id: goalId, revision, step, contract }: Goal, { trouble, verdict, tokens }: Luck): GoalEvent {
    const stamp = { goalId, revision };
    if (step.kind === "judge") {
      if (trouble === "outage") return { type: "provider_down", goalId, message: "down" };
      const answer =
        verdict === "error" ? { error: "bad" } : { verdict, reason: "r", criteria: [], wait: { seconds: 5 } };
      return { type: "judged", ...stamp, answer, liveProcesses: [] };
    }
    const last = { exitCode: trouble === "red" ? 1 : trouble === "killed" ? null : 0, timedOut: trouble === "timeout" };
    const gates = contract.gates.map(({ command }, index, all) => ({
      command,
      output: `${tokens} failed`,
      ...(index === all.length - 1 ? last : { exitCode: 0, timedOut: false }),
    }));
    return {
      type: "checked",
      ...stamp,
      gates,
      violations: trouble === "protected" ? ["t"] : [],
      judgeIsOff: this.judgeIsOff,
    };
  }

  endTurn(direction: string, { trouble, tokens, claim, progress }: Luck): Result {
    const { goal, turn, inbox } = this.record;
    if (trouble === "outage") return ended({ ending: "provider_failed", reply: "down", outage: {} });
    if (trouble === "failed") return ended({ ending: "provider_failed", reply: "bad key" });
    this.apply({ type: "spent", goalId: turn.goal?.id ?? "", tokens, estimated: false, cost: tokens / 1000 });
    const goesOn = mayContinue(this.record, direction, this.now);
    if (turn.kind !== "user" && goesOn) {
      assert(inbox.length === 0 && goal.status === "active", "a turn went on past a message or a pause");
      assert(this.tokens < (goal.contract.limits.tokens ?? Infinity), "a turn went on past the budget");
    }
    if (!goesOn) this.reached.add("gave way");
    const claims: Record<string, Claim> = {
      complete: { kind: "complete", revision: goal?.revision ?? 0 },
      obstacle: { kind: "obstacle", reason: "r" },
      question: { kind: "question", question: "q", options: [] },
      wait: { kind: "wait", seconds: 5 },
    };
    if (claim === "complete") this.claimedFor = termsOf(goal);
    const ending = !goesOn && progress ? "yielded" : "finished";
    return ended({ ending, reply: "reply", claim: claims[claim], after: progress ? "b" : "a" });
  }

  /** Every event that reaches the goal is checked, wherever it comes from. */
  protected override newEdit() {
    const edit = super.newEdit();
    const apply = edit.apply.bind(edit);
    let following: GoalEvent[] | undefined;
    edit.apply = (event) => {
      if (following) return void following.push(event);
      const [before, posted] = [edit.record.goal, edit.record.outbox.length];
      const next: GoalEvent[] = [];
      following = next;
      apply(event);
      following = undefined;
      this.check(event, before, edit, posted);
      for (const each of next) edit.apply(each);
    };
    return edit;
  }

  check(event: GoalEvent, before: Goal | undefined, { record }: Edit, posted: number) {
    const { goal } = record;
    const isNew = goal && goal.id !== before?.id;
    if (event.type === "enqueue" && !isNew) this.queued.push(event.goal.id);
    if (event.type === "clear") this.queued = [];
    if (isNew) Object.assign(this, { tokens: 0, turns: 0, turnsOverBudget: 0 });
    if (isNew && this.queued.includes(goal.id)) {
      assert(before.status === "complete" && goal.id === this.queued.shift(), "a queued goal started out of turn");
      this.reached.add("queued goal started");
    }
    if (!goal || !before || isNew) return;
    if (event.type === "turn_started" || event.type === "user_turn_started") this.noteTurn(before, event.type);
    this.reached.add(goal.status);
    this.doneIsProven(before, goal, event);
    this.noSilentStop(before, goal, record.outbox.slice(posted));
    if (event.type === "stop" || (before.status === "aborted" && event.type !== "resume")) {
      assert.equal(goal.status, "aborted", "a stopped goal went on");
    }
    this.spendIsCounted(goal, event);
  }

  noteTurn({ step, contract }: Goal, type: string) {
    this.gatesPassedFor = "";
    if (type === "user_turn_started") return;
    if (this.tokens >= (contract.limits.tokens ?? Infinity)) this.turnsOverBudget++;
    if (step.kind !== "turn") return;
    assert(this.turns < (contract.limits.turns ?? 0), "a turn began past the turn limit");
    this.claimedFor = "";
  }

  doneIsProven(before: Goal, goal: Goal, event: GoalEvent) {
    const current = `${termsOf(before)}${before.revision}`;
    const isCurrent = "revision" in event && event.goalId === before.id && event.revision === before.revision;
    if ("revision" in event && !isCurrent) assert.deepEqual(goal, before, "a late result decided something");
    if (event.type === "checked" && isCurrent) {
      const passed = event.gates.filter(({ exitCode, timedOut }) => exitCode === 0 && !timedOut);
      const isGreen = before.contract.gates.every((gate) => passed.some(({ command }) => command === gate.command));
      this.gatesPassedFor = isGreen && event.violations.length === 0 ? current : "";
    }
    const changedTerms = termsOf(goal) !== termsOf(before);
    if (changedTerms) assert(REQUESTS.includes(event), "the terms changed without the user");
    if (changedTerms || goal.status !== before.status) assert(goal.revision > before.revision, "no new revision");
    if (before.status === "complete") assert.equal(goal.status, "complete");
    else if (goal.status === "complete") {
      assert.equal(this.gatesPassedFor, current, "complete without passing gates");
      const isDone = event.type === "judged" && "verdict" in event.answer && event.answer.verdict === "done";
      assert(this.judgeIsOff ? this.claimedFor === termsOf(goal) : isDone && isCurrent, "complete without a verdict");
      this.reached.add(this.judgeIsOff ? "complete by claim" : "complete by verdict");
    }
  }

  noSilentStop(before: Goal, goal: Goal, posted: { loud: boolean; markdown: string }[]) {
    assert.equal(goal.step !== undefined, goal.status === "active");
    assert.equal(Number.isFinite(goal.wait?.until), goal.status === "waiting");
    if (isLive(goal) || goal.status === before.status) return;
    const told = posted.some(({ loud, markdown }) => loud && NEXT_STEP.test(markdown));
    assert(told, "the goal stopped silently");
    assert.equal(goal.unsentReply, "", "a reply was left unsent");
  }

  spendIsCounted(goal: Goal, event: GoalEvent) {
    if (event.type === "spent" && event.goalId === goal.id) this.tokens += event.tokens;
    assert.equal(goal.spent.tokens, this.tokens);
    if (event.type === "turn_ended" && event.kind === "goal") this.turns++;
    // A turn that was in flight at the resume belongs to the run before it.
    if (event.type === "resume") this.turns = this.record.turn ? -1 : 0;
    if (REQUESTS.includes(event) || event.type === "provider_down") this.turnsOverBudget = 0;
    assert(this.turnsOverBudget <= 2, "more than a resumed turn and a wrap-up began past the budget");
  }
}

test("the promises hold after every step, and a goal left alone comes to rest", () => {
  const reached = new Set<string>();
  const moves = fc.array(fc.noBias(move), { minLength: 1, maxLength: 120, size: "max" });
  const property = fc.property(
    fc.boolean(),
    moves,
    fc.array(luck, { minLength: 1, maxLength: 3 }),
    (judgeIsOff, script, lucks) => {
      const world = new World(judgeIsOff, reached);
      for (const { kind, pick, luck } of script) world.play(kind, pick, luck);
      // Each turn may meet seven outages, each with a few jobs to begin and end.
      const bound = ((world.goal?.contract.limits.turns ?? 0) + 8 * world.queued.length + 2) * 7 * 12 + 200;
      for (let step = 0; isLive(world.goal) || world.order; step++) {
        assert(step < bound, "the goal never came to rest");
        world.work(lucks[step % lucks.length] as Luck);
      }
      assert.deepEqual([...world.unanswered], [], "a message got no reply");
      assert.deepEqual(
        world.record.nextGoals.map(({ id }) => id),
        world.queued,
        "a queued goal was lost",
      );
    },
  );
  fc.assert(property, { seed: 20, numRuns: 200 });
  expect([...reached].sort().join(", ")).toBe(
    "aborted, active, blocked, budget_limited, complete, complete by claim, complete by verdict, gave way, paused, queued goal started, waiting",
  );
});
