import { get, token } from "./api.js";
import { openChat } from "./chat.js";
import { amount, arrange, badge, byId, draw, element, meter } from "./dom.js";
import { openGoalForm } from "./form.js";

const POLL_MS = 2000;
const PAGE = 30;

let rows = new Map();
let offset = 0;
let page;
let isPolling = false;

const fragment = () => new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));

function route() {
  const given = fragment();
  const chat = given.get("chat") || undefined;
  if (given.has("token")) {
    token.set(given.get("token"));
    history.replaceState(null, "", `#chat=${chat ?? ""}`);
  }
  const isSignedIn = Boolean(token.get());
  byId("sign-in").hidden = isSignedIn;
  byId("app").hidden = byId("new-goal").hidden = !isSignedIn;
  byId("app").classList.toggle("has-chat", Boolean(chat));
  page?.close();
  page = isSignedIn && chat ? openChat(chat) : undefined;
  if (!page) byId("main").replaceChildren(element("p.empty", {}, "Pick a goal to follow it turn by turn."));
  scrollTo(0, 0);
  void poll();
}

function signOut(reason) {
  token.forget();
  byId("sign-in-error").textContent = reason;
  byId("connection").replaceChildren();
  route();
}

async function poll() {
  if (!token.get() || isPolling) return;
  isPolling = true;
  try {
    showGoals(await get(`sessions?limit=${PAGE}&offset=${offset}`));
    await page?.refresh();
    byId("connection").className = "is-complete";
    byId("connection").textContent = "Live";
  } catch (error) {
    byId("connection").className = "is-blocked";
    byId("connection").textContent = "Reconnecting";
    if (error.status === 401) signOut("The gateway does not accept that token.");
  }
  isPolling = false;
}

function showGoals({ sessions, total, next }) {
  rows = new Map(sessions.map(({ id }) => [id, rows.get(id) ?? element("li", {}, element("a.card"))]));
  for (const { id, goal } of sessions) {
    const link = rows.get(id).firstChild;
    const { objective, status, turn, turnLimit, used, budget, needsApproval } = goal;
    link.href = `#chat=${id}`;
    link.className = `card is-${needsApproval ? "blocked" : status}`;
    link.ariaCurrent = id === page?.chat ? "page" : null;
    draw(link, [objective, status, turn, turnLimit, used, budget, needsApproval], () => [
      element(
        "span.row",
        {},
        needsApproval ? badge("blocked", "needs approval") : badge(status),
        element("span.muted.chat-id", {}, id),
      ),
      element("span.objective", {}, objective),
      budget > 0 && meter(used, budget, "Tokens"),
      element(
        "span.muted",
        {},
        `Turn ${turn}/${turnLimit} · ${amount(used)}${budget > 0 ? ` of ${amount(budget)}` : ""} tokens`,
      ),
    ]);
  }
  arrange(byId("goals"), [...rows.values()]);
  byId("goal-count").textContent = total;
  byId("no-goals").hidden = total > 0;
  byId("previous-goals").hidden = offset === 0;
  byId("next-goals").hidden = next === null;
}

function turnPage(step) {
  offset = Math.max(0, offset + step);
  void poll();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token.set(byId("token").value.trim());
  byId("sign-in").reset();
  route();
};
byId("sign-out").onclick = () => signOut("");
byId("new-goal").onclick = () => openGoalForm("goal");
byId("previous-goals").onclick = () => turnPage(-PAGE);
byId("next-goals").onclick = () => turnPage(PAGE);
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", poll);
setInterval(() => document.hidden || poll(), POLL_MS);
route();
