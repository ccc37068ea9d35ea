import { byId, draw, element } from "../lib/dom.js";
import { amount, count, dateAndDistance, duration } from "../lib/format.js";
import { linkTo } from "../lib/place.js";
import { badgesOf, toneOf } from "../lib/standing.js";
import { meter, outsideLink } from "../lib/widgets.js";
import { controlsOf } from "./buttons.js";
import { showNeed } from "./need.js";
import { isInDoubt, otherControls, shippingButtons, stateOfSubject } from "./subject.js";

/** @import { GoalView, MachineView, Shipped } from "../../src/adapters/web/view.ts" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Subject } from "./page.js" */

/** @param {Subject} subject */
export function showBanner(subject) {
  const { chat, goal, earlier } = subject;
  const away = chat.machine?.isAway && !earlier ? describeAbsence(chat.machine) : undefined;
  // A request for approval ends with the machine's jobs, so it is hidden while the machine is away.
  // A doubt is answered on Review, below its lines.
  const need = earlier || (away && chat.need?.until) || isInDoubt(subject) ? undefined : chat.need;
  const state = stateOfSubject(subject);
  const objective = goal?.objective ?? earlier?.summary.objective ?? "This chat has no goal.";
  const shipped = earlier ? earlier.shipped : chat.shipped;
  const { request } = state.standing ?? {};
  const className = `card is-${toneOf(state)}`;
  if (byId("banner").className !== className) byId("banner").className = className;

  const badges = element("div.row", {}, badgesOf(state), element("span.muted.chat-id", {}, chat.id));
  const wayBack = earlier && (chat.need ? "This chat needs you now" : "Go to the chat as it is now");
  draw(byId("headline"), [objective, badges.outerHTML, shipped, request?.url, wayBack], () => [
    badges,
    element("h1", {}, objective),
    wayBack &&
      element("p.muted", {}, "An earlier goal. ", element("a.link", { href: linkTo({ chat: chat.id }) }, wayBack)),
    (shipped || request) && element("p.muted.one-line", {}, describeShipped({ ...shipped, pull: request })),
  ]);
  draw(byId("status"), away ?? (need ? undefined : statusOf(subject)), (line) => line);
  byId("status").classList.toggle("one-line", goal?.status === "active" && !away);
  showNeed(chat.id, need);
  draw(byId("figures"), goal, () => goal && figuresOf(goal));
  // Merge with a warning, or a choice about secrets, is offered only below its words, which are on Review.
  const needsReading = Boolean(request?.warnings.length) || state.standing?.failure !== undefined;
  const shipping = shippingButtons(subject).filter(({ typed }) => typed === "/ship" || !needsReading);
  const answers = new Set(need?.buttons.map(({ typed }) => typed));
  const controls = [...shipping, ...otherControls(subject).filter(({ typed }) => !answers.has(typed))];
  draw(byId("controls"), controls, () => controlsOf(chat.id, controls, byId("control-error")));
}

/** @param {Partial<Shipped>} shipped */
export function describeShipped({ branch, pull }) {
  const where = branch ? [pull ? " from " : "Pushed to ", element("code", {}, branch)] : [];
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
function statusOf(subject) {
  const { goal, earlier } = subject;
  if (isInDoubt(subject)) return "The gates pass, but the result is doubtful. Accept or refuse it on Review.";
  const { need, standing } = stateOfSubject(subject);
  if (!need && standing?.kind === "need") return "Its pull request needs you. Review says why.";
  if (earlier) return earlier.summary.statusAt && `Ended ${dateAndDistance(earlier.summary.statusAt)}`;
  if (!goal) return undefined;
  const { status, reason, activity, wakeAt, statusAt } = goal;
  if (activity || status === "active") return `Now: ${activity ?? "about to take its next step"}`;
  if (wakeAt) return `Waits for ${reason}. Wakes ${dateAndDistance(wakeAt)} at the latest.`;
  if (status === "complete") return `Completed ${dateAndDistance(statusAt)}`;
  return `${status === "paused" ? "Paused" : "Stopped"} ${dateAndDistance(statusAt)}: ${reason}`;
}

/** @param {GoalView} goal */
function figuresOf({
  status,
  rounds,
  turn,
  turnLimit,
  isInTurn,
  used,
  budget,
  estimated,
  cost,
  timeMs,
  contract,
  plan,
}) {
  // `number` matches the newest turn in the list below. `counted` is for the limit, which restarts at each resume.
  const [number, counted] = isInTurn ? [rounds + 1, turn + 1] : [rounds, turn];
  const isResumed = number !== counted;
  const turns = [
    meter(counted, turnLimit, "Turns"),
    isResumed && element("small", {}, `${counted} of ${turnLimit} ${plan ? "in this step" : "since resuming"}`),
  ];
  const tokens = `${estimated ? "~" : ""}${amount(used)}`;
  const { timeMs: timeLimit } = contract.limits;
  const dollars = cost && `$${cost.toFixed(2)}`;
  // The limits no longer matter, and the grade needs the room on a phone.
  if (status === "complete")
    return [figure("Turns", `${rounds}`), figure("Tokens", tokens), figure("Time", duration(timeMs), dollars)];
  return [
    figure("Turn", `${number}`, !isResumed && `/ ${turnLimit}`, turns),
    figure("Tokens", tokens, budget > 0 && `/ ${amount(budget)}`, budget > 0 && meter(used, budget, "Tokens")),
    figure("Time", duration(timeMs), dollars, timeLimit && meter(timeMs, timeLimit, "Time")),
  ];
}

/** @type {(name: string, value: string, note?: Child, bar?: Child | Child[]) => HTMLElement} */
function figure(name, value, note, bar) {
  const definition = element("dd", {}, value, " ", note && element("small", {}, note), bar);
  return element("div", {}, element("dt", {}, name), definition);
}
