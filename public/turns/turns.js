import { read } from "../lib/api.js";
import { attempt } from "../lib/attempts.js";
import { arrange, byId, draw, element } from "../lib/dom.js";
import { barsOf } from "./chart.js";
import { liveView, outcomeOf, turnView } from "./turn.js";

/** @import { RunningTurn } from "../../src/adapters/web/work-view.ts" */
/** @import { Subject } from "../chat/page.js" */
/** @import { TurnView } from "./turn.js" */

const PAGE = 30;

/**
 * A goal's turns and their chart. A turn's element is made once, so what the user opened in it stays open.
 * @param {string} chat
 */
export function createTurns(chat) {
  const [list, chart, more, complaint] = [byId("turns"), byId("chart"), byId("earlier"), byId("turns-error")];
  /** @type {Map<number, TurnView>} */
  const views = new Map();
  const live = liveView();
  /** @type {RunningTurn | undefined} */
  let running;
  let [goalId, drawnState, isEarlier] = ["", "", false];
  /** @type {number | null} */
  let older = null;

  /**
   * Resolves to the `before` cursor of the next older page, or null if there are no older turns.
   * @type {(limit: number, before?: number) => Promise<number | null>}
   */
  async function load(limit, before) {
    const goal = goalId;
    const page = await read.trace(chat, { goal, limit, before });
    if (goal !== goalId) return null;
    // A later page may have been read after the running turn has ended.
    if (before === undefined) running = isEarlier ? undefined : page.running;
    for (const turn of page.turns) {
      if (!views.has(turn.sequence)) views.set(turn.sequence, turnView(chat, turn));
      views.get(turn.sequence)?.update(turn);
    }
    // A page may hold only turns that were not the goal's.
    return page.turns.length === 0 && page.next !== null ? load(PAGE, page.next) : page.next;
  }

  function show() {
    const shown = [...views.values()].sort((a, b) => a.turn.sequence - b.turn.sequence);
    const newestFirst = [...(running ? [live.node] : []), ...shown.map(({ node }) => node).reverse()];
    const nothing = isEarlier ? "None of its turns is kept." : "No turn has run yet.";
    const first = shown.find(({ turn }) => turn.number)?.turn.number ?? 1;
    if (older === null && first > 1)
      newestFirst.push(element("p.muted", {}, `The turns before turn ${first} are no longer kept.`));
    arrange(list, newestFirst.length > 0 ? newestFirst : [element("p.empty", {}, nothing)]);
    const heights = shown.map(({ turn }) => [turn.sequence, turn.tokens, outcomeOf(turn)]);
    draw(chart, [goalId, heights], () => shown.length > 1 && barsOf(shown));
    more.hidden = older === null;
  }

  more.onclick = () =>
    attempt(more, complaint, async () => {
      older = await load(PAGE, older ?? undefined);
      show();
    });

  /** @param {Subject} subject */
  async function refresh({ goal, earlier }) {
    const id = goal?.id ?? earlier?.summary.id ?? "";
    const state = JSON.stringify([id, goal?.revision, goal?.rounds, goal?.used, goal?.activity, goal?.gates]);
    // The calls of a running turn change without any change to the goal.
    if (state === drawnState && !running && !goal?.isInTurn) return;
    if (id !== goalId) views.clear();
    [goalId, isEarlier] = [id, earlier !== undefined];
    if (views.size === 0) older = await load(PAGE);
    else {
      // Reload back to the newest known turn, since the gates and the judge add their findings after a turn ends.
      const known = Math.max(...views.keys());
      let next = await load(2);
      while (next !== null && next > known) next = await load(PAGE, next);
    }
    if (running) live.update(running, goalId);
    drawnState = state;
    show();
  }
  return { refresh };
}
