import { controlsOf } from "../chat/buttons.js";
import { draw, element } from "../lib/dom.js";
import { amount, count, dateAndDistance, revealed } from "../lib/format.js";
import { markdown } from "../lib/markdown.js";
import { linkTo } from "../lib/place.js";
import { badgesOf, toneOf } from "../lib/standing.js";
import { badge, meter } from "../lib/widgets.js";

/** @import { Row, Standing } from "../../src/adapters/web/view.ts" */

/** One entry of the list: a link to its goal, and below that the buttons that move the goal on. */
export function createRow() {
  const [link, ways] = [element("a.goal-row"), element("div.row")];
  const complaint = element("div.error", { role: "alert" });
  const node = element("li.card.entry", {}, link, ways, complaint);

  /** @param {Row} row */
  function show(row) {
    const { id, goal, isEarlier, standing } = row;
    const tone = standing?.kind === "notice" ? "paused" : toneOf(row);
    const className = `card entry is-${tone}${standing?.kind === "need" ? " needs" : ""}`;
    if (node.className !== className) node.className = className;
    if (link.className !== `goal-row is-${tone}`) link.className = `goal-row is-${tone}`;
    const tab = standing?.kind === "notice" ? "messages" : undefined;
    link.setAttribute("href", linkTo({ chat: id, goal: isEarlier ? goal?.id : undefined, tab }));
    const time = timeOf(row);
    draw(link, [row, time], () => linesOf(row, time));
    // As in the digest, Stop and Resume are left out, since they move nothing on.
    const movesOn = standing && (standing.kind === "need" || goal?.status === "complete");
    draw(ways, movesOn ? standing.buttons : [], (buttons) => controlsOf(id, buttons, complaint));
  }
  return { node, link, show };
}

/** @type {(row: Row, time: string | undefined) => (HTMLElement | false | undefined | "")[]} */
function linesOf(row, time) {
  const { id, goal, need, standing, machine } = row;
  const { budget = 0, used = 0 } = goal ?? {};
  const isNotice = standing?.kind === "notice";
  const isUnanswerable = standing?.kind === "need" && standing.buttons.length === 0;
  return [
    element("span.row", {}, badgesOf(row), machine?.isAway && badge("paused", `${machine.name} is away`)),
    !isNotice && element("span.objective", {}, goal?.objective ?? "A chat without a goal"),
    need ? reasonOf(need) : standing && newsOf(standing),
    budget > 0 && !need && goal?.status !== "complete" && meter(used, budget, "Tokens"),
    element("small", {}, figuresOf(row)),
    element("small.whereabouts", {}, element("span", {}, time), element("span.chat-id", {}, id)),
    isUnanswerable && element("span.way-on", {}, need ? "Read and answer ›" : "See what to do ›"),
  ];
}

/** @param {NonNullable<Row["need"]>} need */
function reasonOf({ kind, reason, isMarkdown }) {
  if (kind === "approval") return element("span.reason.command", {}, revealed(reason));
  // A question's answers are right below it, so none of it is hidden.
  return element(kind === "blocked" ? "span.reason.whole" : "span.reason", {}, isMarkdown ? plain(reason) : reason);
}

/**
 * Markdown without its markup, since the row is a link and cannot hold another.
 * @param {string} source
 */
const plain = (source) => [...markdown(source).children].map(({ textContent }) => textContent).join(" ");

/** @param {Standing} standing */
function newsOf({ kind, request, failure, notice, buttons }) {
  const waits = request?.state === "open" || request?.state === "stuck";
  const lines = [failure ?? notice ?? (waits ? request.wait : undefined), ...(request?.warnings ?? [])];
  const text = lines.flatMap((line) => (line ? plain(line) : [])).join(" ");
  // A choice, as about files with secrets, is not offered below half of its question.
  const trouble = buttons.some(({ typed }) => typed !== "/ship") ? "whole" : "long";
  const style = kind === "merge" ? "whole.is-paused" : kind === "working" && !failure ? "quiet" : trouble;
  return text && element(`span.reason.${style}`, {}, text);
}

/** @param {Row} row */
function figuresOf({ goal, need, standing, schedules, tasks, isEarlier }) {
  const { checks, reviews } = standing?.kind === "merge" ? (standing.request ?? {}) : {};
  const looked = [checks, !reviews?.endsWith(": none") && reviews].map((line) => line && plain(line));
  const own = !isEarlier && standing?.kind !== "notice";
  const counts = own ? [tasks > 0 && count(tasks, "task"), schedules > 0 && count(schedules, "schedule")] : [];
  return [...(goal && !need ? [progressOf(goal), ...looked, ...spendOf(goal)] : []), ...counts]
    .filter(Boolean)
    .join(" · ");
}

/** @param {NonNullable<Row["goal"]>} goal */
function progressOf({ status, size, rounds, isInTurn }) {
  if (status === "complete" && size) return `${count(size.files, "file")} (+${size.added} −${size.removed})`;
  return isInTurn ? `Turn ${rounds + 1}` : count(rounds, "turn");
}

/** @param {NonNullable<Row["goal"]>} goal */
function spendOf({ status, used, budget = 0, cost }) {
  const limit = budget > 0 && status !== "complete" ? ` of ${amount(budget)}` : "";
  return [`${amount(used)}${limit} tokens`, cost && `$${cost.toFixed(2)}`];
}

/** @param {Row} row */
function timeOf({ goal, isEarlier, standing }) {
  if (goal?.wakeAt && standing?.kind !== "need") return `Wakes ${dateAndDistance(goal.wakeAt)}`;
  if (!standing?.at) return undefined;
  const lasts = standing.kind === "need" || goal?.status === "active";
  return `${isEarlier ? "Earlier goal · " : lasts ? "Since " : ""}${dateAndDistance(standing.at)}`;
}
