import { element } from "../lib/dom.js";
import { dateOf } from "../lib/format.js";
import { markdown } from "../lib/markdown.js";
import { toneOfShipping } from "../lib/standing.js";
import { badge, outsideLink, warning } from "../lib/widgets.js";

/** @import { Request, Standing } from "../../src/adapters/web/view.ts" */
/** @import { Child } from "../lib/dom.js" */

/**
 * How the goal's pull request stands, or why there is none, with the way on.
 * @type {(standing: Standing | undefined, isEarlier: boolean) => Child[] | undefined}
 */
export function requestOf(standing, isEarlier) {
  if (!standing?.shipping) return undefined;
  const { kind, request, shipping, failure, notice } = standing;
  const tone = toneOfShipping(standing);
  const title = request
    ? outsideLink(request.url, `${request.isDraft ? "Draft pull" : "Pull"} request #${request.number}`)
    : "Pull request";
  const isStuck = request?.state === "stuck";
  const trouble = failure ?? (isStuck ? (notice ?? request.wait) : undefined);
  const looked = request && [request.checks, request.reviews, request.state === "open" && !trouble && request.wait];
  const way = failure
    ? kind === "working" && "Goalpost tries again by itself."
    : !notice && request && wayOn(request, isEarlier);
  return [
    element("div.row", {}, element("h2", {}, title), badge(tone, shipping.replace(/^pull request /, ""))),
    trouble && element(`div.callout.is-${tone}`, {}, markdown(trouble)),
    request?.isOvertaken && warning("A later goal has pushed to this request. This receipt does not cover that work."),
    request?.isBehind && warning("The request does not hold the goal's newest work."),
    ...(request?.warnings ?? []).map((line) => element("div.callout.is-paused", {}, markdown(line))),
    looked?.some(Boolean) &&
      element(
        "div.muted",
        {},
        looked.map((line) => line && markdown(line)),
      ),
    way && element("p.muted", {}, way),
  ];
}

/** @type {(request: Request, isEarlier: boolean) => string | undefined} */
function wayOn({ state, endedAt, isBehind }, isEarlier) {
  const when = endedAt ? ` on ${dateOf(endedAt)}` : "";
  const again = isBehind
    ? "Open PR opens another for the newer result."
    : "Reopen it on the host and send /ship, or set a new goal.";
  const mend = isEarlier ? "send /task with its address" : "use Request changes";
  return {
    open: undefined,
    ready: undefined,
    stuck: `To have the agent work on it, ${mend}.`,
    merging: "It is merged once it has passed together with the newest base. /stop calls that off.",
    merged: `Merged${when}.`,
    closed: `Closed without a merge${when}. ${again}`,
    unfollowed: "Goalpost does not follow it, so only the host knows how it stands.",
  }[state];
}
