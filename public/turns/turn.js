import { read } from "../lib/api.js";
import { loadInto } from "../lib/attempts.js";
import { createChangeList } from "../lib/change-list.js";
import { arrange, draw, element } from "../lib/dom.js";
import { amount, dateOf, duration } from "../lib/format.js";
import { markdown } from "../lib/markdown.js";
import { badge, callStep, exitOf, outputOf, step, warning } from "../lib/widgets.js";
import { criteriaOf } from "../review/evidence.js";

/** @import { Answers } from "../../src/adapters/web/view.ts" */
/** @import { RunningTurn } from "../../src/adapters/web/work-view.ts" */
/** @typedef {Answers["trace"]["turns"][number]} Turn */
/** @typedef {{ node: HTMLElement, turn: Turn, update(turn: Turn): void }} TurnView */

const STATE_OF_VERDICT = { done: "complete", continue: "active", blocked: "blocked", wait: "waiting" };

/** @param {Pick<Turn, "kind" | "number">} turn */
export function nameOf({ kind, number }) {
  return { goal: number ? `Turn ${number}` : "Unfinished", user: "Reply", wrap_up: "Wrap-up" }[kind];
}

/**
 * How a turn came out: a state for its colour, a word, and a line.
 * @type {(turn: Turn) => [string, string, string]}
 */
export function outcomeOf({ verdict, gates = [], violations = [], ending, reply, before, after }) {
  const failed = gates.find(({ exitCode, timedOut }) => exitCode !== 0 || timedOut);
  if (ending === "provider_failed") return ["blocked", "model failed", reply];
  if (ending === "stopped") return ["aborted", "stopped", before === after ? "" : "It had changed files."];
  if (violations.length > 0) return ["paused", "protected file", violations.join(", ")];
  if (failed) return ["paused", "gate failed", failed.command];
  if (verdict) return [STATE_OF_VERDICT[verdict.verdict], verdict.verdict, verdict.reason];
  return ["aborted", "not judged", reply];
}

/**
 * Any part of a turn can change: the gates and the judge add to it, and an interrupted turn may continue.
 * @param {string} chat
 * @param {Turn} first
 */
export function turnView(chat, first) {
  const summary = element("summary");
  const [work, gates, verdict] = [element("div.stack"), element("div"), element("div.stack")];
  const body = element("div.turn-body", {}, work, gates, verdict);
  /** @type {TurnView} */
  const view = { node: element("details.turn", {}, summary, body), turn: first, update };
  /** @param {Turn} turn */
  function update(turn) {
    view.turn = turn;
    const { message, reply, calls, before, after, judgeCalls = [], warnings = [] } = turn;
    const [state, word, line] = outcomeOf(turn);
    draw(summary, [state, word, line, turn.tokens, turn.number], () => [
      element("strong", {}, nameOf(turn)),
      badge(state, word),
      element("span.muted.cost", {}, `${amount(turn.tokens)} · ${duration(turn.timeMs)}`),
      element("span.muted.line", {}, line),
    ]);
    draw(work, [calls, reply, before, after], () => [
      element("small", {}, dateOf(turn.startedAt)),
      message && element("p.prose.muted", {}, `Asked: ${message}`),
      calls.length > 0 && element("div.calls", {}, calls.map(callStep)),
      reply && markdown(reply),
      after && before !== after && diffStep(chat, turn),
    ]);
    draw(gates, turn.gates ?? [], (results) =>
      results.map((gate) => step("gate", gate.command, exitOf(gate), outputOf(gate.output))),
    );
    draw(verdict, [judgeCalls, warnings, turn.verdict], () => [
      judgeCalls.length > 0 && element("div", {}, judgeCalls.map(judgeStep)),
      ...warnings.map(warning),
      turn.verdict && verdictOf(turn.verdict),
    ]);
  }
  return view;
}

/** The turn in progress. A call's element is reused while the call is listed, so an opened call stays open. */
export function liveView() {
  const [summary, body] = [element("summary"), element("div.turn-body")];
  /** @type {Map<string, HTMLElement>} */
  let steps = new Map();
  const nothing = element("p.muted", {}, "No tool call has ended yet.");
  /** @type {(turn: RunningTurn, goalId: string) => void} */
  function update(turn, goalId) {
    draw(summary, nameOf(turn), (name) => [element("strong", {}, name), badge("active", "running")]);
    const keyed = turn.calls.map((call, index) => ({ key: JSON.stringify([goalId, turn.number, index, call]), call }));
    steps = new Map(keyed.map(({ key, call }) => [key, steps.get(key) ?? callStep(call)]));
    arrange(body, steps.size > 0 ? [...steps.values()] : [nothing]);
  }
  return { node: element("details.turn", { open: true }, summary, body), update };
}

/** @type {(chat: string, turn: Turn) => HTMLElement} */
function diffStep(chat, { sequence }) {
  const content = element("div.nested");
  const node = step("diff", "what this turn changed", undefined, content);
  node.ontoggle = () => {
    if (!node.hasAttribute("open") || content.hasChildNodes()) return;
    void loadInto(content, async () => {
      const list = createChangeList();
      list.update(await read.turnChanges(chat, sequence), (part) => read.turnDiff(chat, sequence, part));
      return list.node;
    });
  };
  return node;
}

/** @param {Turn["calls"][number]} call */
const judgeStep = (call) => callStep({ ...call, tool: `judge: ${call.tool}` });

/** @param {NonNullable<Turn["verdict"]>} verdict */
function verdictOf(verdict) {
  return element(
    `div.callout.stack.is-${STATE_OF_VERDICT[verdict.verdict]}`,
    {},
    element("p.prose", {}, element("strong", {}, `Judge: ${verdict.verdict}. `), verdict.reason),
    criteriaOf(verdict),
  );
}
