import { draw, element } from "../lib/dom.js";
import { amount, count, dateAndDistance, revealed } from "../lib/format.js";
import { linkTo } from "../lib/place.js";
import { badge, meter, stateOf } from "../lib/widgets.js";

/** @import { Row } from "../../src/adapters/web/view.ts" */

const GRADE_TONES = { proven: "complete", unproven: "aborted", doubtful: "paused", failed: "blocked" };

/**
 * Draws a chat's line into `link`.
 * @param {HTMLElement} link
 * @param {Row} row
 */
export function showRow(link, row) {
  const { id, goal, need, isEarlier, schedules, machine } = row;
  const state = stateOf(row);
  const href = linkTo({ chat: id, goal: isEarlier && !need ? goal?.id : undefined });
  const className = `card goal-row is-${state ?? "aborted"}${need ? " needs" : ""}`;
  if (link.className !== className) link.className = className;
  link.setAttribute("href", href);
  const time = timeOf(row);
  // An earlier goal is unrelated to what the chat needs now, so it is not shown beside the need.
  const shown = need && isEarlier ? undefined : goal;
  const { budget = 0, used = 0, warnings = 0 } = shown ?? {};
  const figures = [shown && !need && spendOf(shown), schedules > 0 && count(schedules, "schedule")];
  return draw(link, [row, time], () => [
    element(
      "span.row",
      {},
      state && badge(state),
      state === "complete" && shown?.grade && badge(GRADE_TONES[shown.grade], shown.grade),
      warnings > 0 && badge("paused", `⚠ ${count(warnings, "warning")}`),
      machine?.isAway && badge("paused", `${machine.name} is away`),
      element("span.muted.chat-id", {}, id),
    ),
    element("span.objective", {}, shown?.objective ?? "A chat without a goal"),
    need && reasonOf(need),
    budget > 0 && !need && state !== "complete" && meter(used, budget, "Tokens"),
    element("small", {}, figures.filter(Boolean).join(" · ")),
    element("small", {}, time),
  ]);
}

/** @param {NonNullable<Row["need"]>} need */
function reasonOf({ kind, reason }) {
  return kind === "approval"
    ? element("span.reason.command", {}, revealed(reason))
    : element("span.reason", {}, reason);
}

/** @param {NonNullable<Row["goal"]>} goal */
function spendOf({ rounds, isInTurn, used, budget = 0 }) {
  const turns = isInTurn ? `Turn ${rounds + 1}` : count(rounds, "turn");
  return `${turns} · ${amount(used)}${budget > 0 ? ` of ${amount(budget)}` : ""} tokens`;
}

/** @param {Row} row */
function timeOf({ goal, need, isEarlier }) {
  if (need) return `Since ${dateAndDistance(need.since)}`;
  if (goal?.wakeAt) return `Wakes ${dateAndDistance(goal.wakeAt)}`;
  if (!goal?.statusAt) return undefined;
  return `${isEarlier ? "Earlier goal · " : goal.status === "active" ? "Since " : ""}${dateAndDistance(goal.statusAt)}`;
}
