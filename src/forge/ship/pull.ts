import { code } from "../../util/markdown.ts";
import { maskStrings } from "../../util/secrets.ts";
import type { Pull, Pulls } from "../pulls.ts";
import { FOLLOWED_DAYS, type Following, type Shipment } from "../state.ts";
import { bodyOf, titleOf } from "../wording.ts";
import type { ShipContext } from "./context.ts";
import type { Pushed } from "./push.ts";

/** Only a Goalpost that keeps running can follow a pull request. `news` is Markdown. */
export async function openOrUpdate(
  { chat: { settings }, goal, mask, repository }: ShipContext,
  { shipment, isNew, doubts, remarks }: Pushed,
  pulls: Pulls,
  { known, isFollowed, isNewFooting }: { known: Pull | undefined; isFollowed: boolean; isNewFooting?: boolean },
): Promise<{ shipment: Shipment; news: string }> {
  const { branch, under, pull: before } = shipment;
  const isDraft = doubts.length > 0;
  // Masking comes first, since wording cuts and escapes the text.
  const shown = maskStrings(goal, mask);
  const fields = {
    ...{ branch, isDraft, owner: repository.fork?.owner, base: under?.branch ?? repository.base },
    title: titleOf(shown),
    body: bodyOf(shown, doubts.map(mask), remarks.map(mask)),
  };
  const found = known ?? (await pulls.find(fields));
  if (found && isNewFooting && found.base?.ref !== fields.base) await pulls.retarget(found, fields.base);
  // Somebody else's draft stays one.
  const wasDraft = before?.isDraft ?? (repository.pull ? false : undefined);
  const { number, html_url: url } = await (found ? pulls.update(found, fields, wasDraft) : pulls.open(fields));
  const following: Following = {
    kind: "followed",
    until: Date.now() + FOLLOWED_DAYS * 86_400_000,
    nextLookAt: Date.now() + settings.git.pollMs,
    reopened: 0,
    failures: 0,
  };
  const done =
    !before && !repository.pull ? "Opened a" : isNew || wasDraft !== isDraft ? "Updated the" : "Nothing new for the";
  const into = repository.isPicked && !repository.pull && !under ? ` into ${code(repository.base)}` : "";
  return {
    shipment: { ...shipment, pull: { number, url, isDraft }, state: isFollowed ? following : { kind: "pushed" } },
    news: `${done} ${isDraft ? "draft " : ""}pull request${into}: ${url}`,
  };
}
