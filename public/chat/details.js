import { byId, draw, element } from "../lib/dom.js";
import { amount, count, dateAndDistance, dateOf, duration } from "../lib/format.js";
import { linkTo } from "../lib/place.js";
import { badgesOf } from "../lib/standing.js";
import { section } from "../lib/widgets.js";
import { describeShipped } from "./banner.js";

/** @import { ChatDetails, GoalView } from "../../src/adapters/web/view.ts" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Shown } from "../lib/standing.js" */
/** @import { Subject } from "./page.js" */

/**
 * Shows the goal's contract and, except for an earlier goal, the chat's set-up, queue, tasks and schedules.
 * @param {Subject} subject
 */
export function showDetails({ chat, goal, earlier }) {
  const { queued, tasks, schedules, folder, repository, shipped, agent, model, parent, machine } = chat;
  const data = [goal?.contract, goal?.subgoals, queued, folder, repository, shipped, agent, model, machine?.name];
  const moving = [tasks.map((task) => taskOf(task).outerHTML), schedules.map(nextRunOf), schedules];
  draw(byId("details"), [data, moving], () => [
    goal && section("Contract", contractOf(goal)),
    ...(earlier
      ? [!goal && element("p.empty", {}, "This goal's contract is missing from the chat's log.")]
      : [
          section(
            "Set-up",
            facts([
              ["Machine", machine?.name],
              ["Agent", agent],
              ["Model", model],
              ["Folder", folder ? code(folder) : "The top of the workspace"],
              ["Repository", repository && code(repository)],
              ["Shipped", shipped && describeShipped(shipped)],
              ["Task of", parent && element("a.link", { href: linkTo({ chat: parent }) }, parent)],
            ]),
          ),
          queued.length > 0 && section("Queued goals", listOf("ol", queued)),
          tasks.length > 0 && section("Tasks", tasks.map(taskOf)),
          schedules.length > 0 && section("Schedules", schedules.map(scheduleOf)),
        ]),
  ]);
}

/** @param {Subject} subject */
export function showEarlier({ chat, earlier: open }) {
  draw(byId("earlier-goals"), [chat.earlier, chat.earlier.map(({ id }) => chat.standings[id])], () => [
    ...chat.earlier.map((goal) => {
      const { id, objective, rounds, used, statusAt } = goal;
      const note = [count(rounds, "turn"), `${amount(used)} tokens`, statusAt && dateOf(statusAt)].filter(Boolean);
      const link = { href: linkTo({ chat: chat.id, goal: id }), ariaCurrent: id === open?.summary.id ? "page" : null };
      return goalLink(link, { goal, standing: chat.standings[id] }, objective, note.join(" · "));
    }),
    element(
      "p.muted",
      {},
      "A chat keeps at least its last 10 goals with their receipts and diffs, and its last 200 turns.",
    ),
  ]);
}

/** @param {GoalView} goal */
function contractOf({ contract, subgoals, turnLimit, budget, createdAt }) {
  const { objective, outcome, verify, constraints, boundaries, stopWhen, gates, setup, protect, skills } = contract;
  const { timeMs, cost } = contract.limits;
  const commands = gates.map(({ command }) => code(command));
  const limits = [
    count(turnLimit, "turn"),
    budget > 0 && `${amount(budget)} tokens`,
    timeMs && duration(timeMs),
    cost && `$${cost}`,
  ];
  return facts([
    ["Objective", objective],
    ["Outcome", outcome],
    ["Verify", verify],
    ["Constraints", constraints],
    ["Boundaries", boundaries],
    ["Stop when", stopWhen],
    ["Subgoals", listOf("ol", subgoals)],
    ["Set-up command", setup && code(setup.command)],
    ["Gates", listOf("ol", commands)],
    ["Protected", listOf("ul", protect.map(code))],
    ["Ship", contract.ship && "As soon as it is complete"],
    ["Skills", skills.join(", ")],
    ["Limits", limits.filter(Boolean).join(", ")],
    ["Started", dateOf(createdAt)],
  ]);
}

/** @param {ChatDetails["tasks"][number]} task */
const taskOf = (task) => goalLink({ href: linkTo({ chat: task.id }) }, task, task.goal?.objective ?? task.id, task.id);

/** @param {ChatDetails["schedules"][number]} schedule */
function scheduleOf(schedule) {
  const { when, objective, lastChat } = schedule;
  const last = lastChat && element("a.link", { href: linkTo({ chat: lastChat }) }, "Last run");
  const times = element("small", {}, `${when} · ${nextRunOf(schedule)} `, last);
  return element("div.card.goal-row", {}, element("span.objective", {}, objective), times);
}

/** @param {ChatDetails["schedules"][number]} schedule */
const nextRunOf = ({ nextAt }) => (nextAt ? `next ${dateAndDistance(nextAt)}` : "suspended");

/** @type {(link: object, shown: Shown, objective: string, note: string) => HTMLElement} */
function goalLink(link, shown, objective, note) {
  const heading = [element("span.row", {}, badgesOf(shown)), element("span.objective", {}, objective)];
  return element("a.card.goal-row", link, heading, element("small", {}, note));
}

/** @param {[string, Child | Child[]][]} rows Rows without a value are left out. */
function facts(rows) {
  const pairs = rows.flatMap(([name, value]) =>
    value ? [element("dt", {}, name), element("dd.prose", {}, value)] : [],
  );
  return element("dl.facts", {}, pairs);
}

/** @type {(tag: string, items: Child[]) => Child} */
function listOf(tag, items) {
  if (items.length <= 1) return items[0] && element("div", {}, items);
  const entries = items.map((item) => element("li", {}, item));
  return element(tag, {}, entries);
}

/** @param {string} text */
const code = (text) => element("code", {}, text);
