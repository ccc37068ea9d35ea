import { closeDrafts, removeDrafts } from "./chat/drafts.js";
import { openChat } from "./chat/page.js";
import { openGoalForm, prepareGoalForm } from "./forms/new-goal.js";
import { hasStatus, messageOf } from "./lib/api.js";
import { oneAtATime } from "./lib/attempts.js";
import { showConnecting, showLive, showLost, showSignedOut } from "./lib/connection.js";
import { byId, byIdAs, element, focus } from "./lib/dom.js";
import { currentPlace, fragment, linkTo } from "./lib/place.js";
import { guarded, watchTaps } from "./lib/taps.js";
import { token } from "./lib/token.js";
import { createList } from "./list/list.js";

const POLL_MS = 2000;
/** A frozen gateway keeps its connections open, so only a timer can detect it. */
const OVERDUE_MS = 3000;

/** @type {ReturnType<typeof openChat> | undefined} */
let page;

const poll = oneAtATime(async () => {
  if (!token.get()) return;
  const overdue = setTimeout(showLost, OVERDUE_MS, "The gateway does not answer.");
  try {
    await list.refresh();
    if (!token.get()) return;
    showLive();
    void page?.refresh();
    void prepareGoalForm();
  } catch (error) {
    if (hasStatus(error, 401)) signOut("The gateway does not accept that token.");
    else showLost(messageOf(error));
  } finally {
    clearTimeout(overdue);
  }
});
const list = createList(poll);

function route() {
  const place = currentPlace();
  const given = fragment().get("token");
  if (given !== null) {
    byId("sign-in-error").textContent = token.set(given) ?? "";
    history.replaceState(null, "", linkTo(place));
  }
  const isSignedIn = Boolean(token.get());
  const chat = isSignedIn ? place.chat : undefined;
  byId("sign-in").hidden = isSignedIn;
  byId("app").hidden = byId("new-goal").hidden = !isSignedIn;
  if (page && page.chat === chat && page.goalId === place.goal) return page.showTab(place.tab);

  const left = page?.chat;
  page?.close();
  if (chat && !left) list.notePlace();
  byId("app").classList.toggle("has-chat", Boolean(chat));
  list.markOpen(chat);
  page = chat ? openChat(chat, place) : undefined;
  if (!page) byId("main").replaceChildren(element("p.empty", {}, "Pick a goal to review it, or to follow it."));
  if (!isSignedIn) focus(byId("token"));
  else if (!chat && left) list.returnTo(left);
  void poll();
}

/** @param {string} reason */
function signOut(reason) {
  token.forget();
  byId("sign-in-error").textContent = reason;
  document.title = "Goalpost";
  showSignedOut();
  route();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  byId("sign-in-error").textContent = token.set(byIdAs("token", HTMLInputElement).value) ?? "";
  byIdAs("sign-in", HTMLFormElement).reset();
  route();
  if (token.get() && !page) focus(byId("goals-title"));
};
guarded(byId("sign-out")).onclick = () => {
  removeDrafts();
  signOut("");
};
// Another tab has signed out.
addEventListener("storage", () => {
  if (token.get() || byId("app").hidden) return;
  closeDrafts();
  signOut("");
});
byId("new-goal").onclick = () => openGoalForm();
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", () => {
  if (!token.get()) return;
  showConnecting();
  if (!document.hidden) void poll();
});
// The browser would restore the scroll position before the page is drawn.
history.scrollRestoration = "manual";
setInterval(() => document.hidden || poll(), POLL_MS);
watchTaps();
route();
