import { hasStatus, isOutage, messageOf, read } from "../lib/api.js";
import { oneAtATime } from "../lib/attempts.js";
import { endRefusals } from "../lib/complaints.js";
import { byId, byIdAs, element, fill, focus } from "../lib/dom.js";
import { keepingPlace } from "../lib/reading-place.js";
import { follow } from "../lib/stream.js";
import { createReview } from "../review/review.js";
import { createTurns } from "../turns/turns.js";
import { showBanner } from "./banner.js";
import { createComposer } from "./composer.js";
import { showDetails, showEarlier } from "./details.js";
import { createMessages } from "./messages.js";
import { createTabs } from "./tabs.js";

/** @import { ChatDetails, GoalView, Review } from "../../src/adapters/web/view.ts" */
/** @import { Place } from "../lib/place.js" */

/**
 * What the page is about.
 * @typedef {object} Subject
 * @property {ChatDetails} chat
 * @property {GoalView} [goal] The chat's goal, or the earlier goal if that is still stored in full.
 * @property {Review} [earlier] Present on the page of an earlier goal.
 */

/** Events come in bursts, and one fetch of the chat serves a whole burst. */
const SETTLE_MS = 100;

/**
 * Shows one chat in the main area, and keeps it up to date until `close`.
 * @param {string} chat
 * @param {Place} place
 */
export function openChat(chat, { goal: goalId, tab }) {
  byId("main").replaceChildren(byIdAs("chat-page", HTMLTemplateElement).content.cloneNode(true));
  scrollTo(0, 0);
  focus(byId("banner"));
  const closing = new AbortController();
  const { signal } = closing;
  const [messages, composer] = [createMessages(chat), createComposer(chat)];
  const panels = { review: createReview(chat, signal), turns: createTurns(chat) };
  /** A missing chat or goal is fetched again only after an event. */
  let isMissing = false;
  /** @type {Review | undefined} */
  let earlier;
  let settling = 0;
  let shownState = "";

  async function load() {
    const asked = messages.buttons();
    const { spent, ...details } = await read.chat(chat, asked);
    if (goalId && goalId !== details.goal?.id) earlier ??= await read.review(chat, goalId);
    if (signal.aborted) return;
    const subject = { chat: details, goal: earlier ? earlier.goal : details.goal, earlier };
    messages.markSpent(asked, spent);
    const state = JSON.stringify([details.goal?.id, details.goal?.status, details.need?.since]);
    if (state !== shownState) endRefusals();
    shownState = state;
    keepingPlace(byId("changes"), () => showBanner(subject));
    showDetails(subject);
    showEarlier(subject);
    const shown = tabs.update(subject);
    if (shown === "review" || shown === "turns") await panels[shown].refresh(subject);
  }

  const refresh = oneAtATime(async () => {
    if (isMissing || signal.aborted) return;
    await load().catch((error) => {
      // The list's poll reports outages and rejected tokens.
      if (signal.aborted || isOutage(error) || hasStatus(error, 401)) return;
      if (!hasStatus(error, 400, 404)) throw error;
      isMissing = true;
      const canBegin = !goalId && chat.startsWith("web:") && hasStatus(error, 404);
      const advice = canBegin ? "A message here begins it." : "Check the link, or pick a goal from the list.";
      fill(byId("headline"), element("h1", {}, messageOf(error)), element("p.muted", {}, advice));
      if (canBegin) tabs.update(undefined);
    });
  });
  const tabs = createTabs({ chat, goal: goalId, tab }, signal, () => {
    messages.keepAtEnd();
    panels.review.expire();
    void refresh();
  });

  void follow(chat, signal, (arrived) => {
    messages.add(arrived);
    composer.notice(arrived);
    panels.review.expire();
    isMissing = false;
    clearTimeout(settling);
    settling = window.setTimeout(refresh, SETTLE_MS);
  });
  void refresh();

  const close = () => {
    messages.close();
    closing.abort();
  };
  return { chat, goalId, refresh, showTab: tabs.show, close };
}
