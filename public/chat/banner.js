import { byId, draw, element } from "../lib/dom.js";
import { amount, count, dateAndDistance, duration } from "../lib/format.js";
import { linkTo } from "../lib/place.js";
import { badge, meter, outsideLink, stateOf } from "../lib/widgets.js";
import { controlsOf } from "./buttons.js";
import { showNeed } from "./need.js";

/** @import { GoalView, MachineView, Shipped } from "../../src/adapters/web/view.ts" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Subject } from "./page.js" */

/** @param {Subject} subject */
export function showBanner(subject) {
  const { chat, goal, earlier } = subject;
  const away = chat.machine?.isAway && !earlier ? describeAbsence(chat.machine) : undefined;
  // A request for approval ends with the machine's jobs, so it is hidden while the machine is away.
  const need = earlier || (away && chat.need?.until) ? undefined : chat.need;
  const state = earlier?.summary.status ?? stateOf(chat);
  const objective = goal?.objective ?? earlier?.summary.objective ?? "This chat has no goal.";
  const shipped = earlier ? earlier.shipped : chat.shipped;
  const className = `card is-${state ?? "aborted"}`;
  if (byId("banner").className !== className) byId("banner").className = className;

  const wayBack = earlier && (chat.need ? "This chat needs you now" : "Go to the chat as it is now");
  draw(byId("headline"), [objective, state, shipped, wayBack], () => [
    element("div.row", {}, state && badge(state), element("span.muted.chat-id", {}, chat.id)),
    element("h1", {}, objective),
    wayBack &&
      element("p.muted", {}, "An earlier goal. ", element("a.link", { href: linkTo({ chat: chat.id }) }, wayBack)),
    shipped && element("p.muted", {}, describeShipped(shipped)),
  ]);
  draw(byId("status"), away ?? (need ? undefined : statusOf(subject)), (line) => line);
  byId("status").classList.toggle("one-line", goal?.status === "active" && !away);
  showNeed(chat.id, need);
  draw(byId("figures"), goal, () => goal && figuresOf(goal));
  draw(byId("controls"), goal?.controls, (controls = []) => controlsOf(chat.id, controls, byId("control-error")));
}

/** @param {Shipped} shipped */
export function describeShipped({ branch, pull }) {
  const where = [pull ? " from " : "Pushed to ", element("code", {}, branch)];
  return pull
    ? [outsideLink(pull.url, `${pull.isDraft ? "Draft pull" : "Pull"} request #${pull.number}`), ...where]
    : where;
}

/** @param {MachineView} machine */
function describeAbsence({ name, kept, isStopKept }) {
  const stop = isStopKept ? " Your stop is stored, but not yet confirmed." : "";
  const waiting = kept > Number(isStopKept) ? ` Kept for it: ${count(kept - Number(isStopKept), "message")}.` : "";
  return `⚠ The machine ${name} is away, so this is what was last stored.${stop}${waiting}`;
}

/** @param {Subject} subject */
function statusOf({ goal, earlier }) {
  if (earlier) return earlier.summary.statusAt && `Ended ${dateAndDistance(earlier.summary.statusAt)}`;
  if (!goal) return undefined;
  const { status, reason, activity, wakeAt, statusAt } = goal;
  if (activity || status === "active") return `Now: ${activity ?? "about to take its next step"}`;
  if (wakeAt) return `Waits for ${reason}. Wakes ${dateAndDistance(wakeAt)} at the latest.`;
  if (status === "complete") return `Completed ${dateAndDistance(statusAt)}`;
  return `${status === "paused" ? "Paused" : "Stopped"} ${dateAndDistance(statusAt)}: ${reason}`;
}

/** @param {GoalView} goal */
function figuresOf({ rounds, turn, turnLimit, isInTurn, used, budget, estimated, cost, timeMs, contract }) {
  // `number` matches the newest turn in the list below. `counted` is for the limit, which restarts at each resume.
  const [number, counted] = isInTurn ? [rounds + 1, turn + 1] : [rounds, turn];
  const isResumed = number !== counted;
  const turns = [
    meter(counted, turnLimit, "Turns"),
    isResumed && element("small", {}, `${counted} of ${turnLimit} since resuming`),
  ];
  const tokens = `${estimated ? "~" : ""}${amount(used)}`;
  const { timeMs: timeLimit } = contract.limits;
  return [
    figure("Turn", `${number}`, !isResumed && `/ ${turnLimit}`, turns),
    figure("Tokens", tokens, budget > 0 && `/ ${amount(budget)}`, budget > 0 && meter(used, budget, "Tokens")),
    figure("Time", duration(timeMs), cost && `$${cost.toFixed(2)}`, timeLimit && meter(timeMs, timeLimit, "Time")),
  ];
}

/** @type {(name: string, value: string, note: Child, bar: Child | Child[]) => HTMLElement} */
function figure(name, value, note, bar) {
  return element(
    "div",
    {},
    element("dt", {}, name),
    element("dd", {}, value, " ", note && element("small", {}, note), bar),
  );
}
