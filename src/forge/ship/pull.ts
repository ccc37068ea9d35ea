import { code } from "../../util/markdown.ts";
import { maskStrings } from "../../util/secrets.ts";
import { startFollowing } from "../follow/state.ts";
import type { Forge, NewPull, Pull } from "../hosts/forge.ts";
import type { Shipment } from "../state.ts";
import { bodyOf, titleOf } from "../wording.ts";
import type { ShipContext } from "./context.ts";
import type { Pushed } from "./push.ts";

const OWN_PART = /<!-- goalpost -->.*<!-- \/goalpost -->/s;

/** Only a Goalpost that keeps running can follow a pull request. `news` is Markdown. */
export async function openOrUpdate(
  { chat: { settings }, goal, mask, repository }: ShipContext,
  { shipment, isNew, doubts, remarks }: Pushed,
  forge: Forge,
  { known, isFollowed, isNewFooting }: { known: Pull | undefined; isFollowed: boolean; isNewFooting?: boolean },
): Promise<{ shipment: Shipment; news: string }> {
  const { branch, under, pull: before } = shipment;
  const isDraft = doubts.length > 0;
  // Masking comes first, since wording cuts and escapes the text.
  const shown = maskStrings(goal, mask);
  const fields = {
    ...{ branch, isDraft, owner: repository.fork?.owner, base: under?.branch ?? repository.base },
    title: titleOf(shown),
    body: `<!-- goalpost -->\n${bodyOf(shown, doubts.map(mask), remarks.map(mask))}\n<!-- /goalpost -->`,
  };
  const found = known ?? (await forge.find(fields));
  if (found && isNewFooting && found.base !== fields.base) await forge.update(found, { base: fields.base });
  // Somebody else's draft stays one.
  const wasDraft = before?.isDraft ?? (repository.pull ? false : undefined);
  const { number, url } = await (found ? update(forge, found, fields, wasDraft) : forge.open(fields));
  const following = startFollowing(Date.now(), settings.git.pollMs);
  const done =
    !before && !repository.pull ? "Opened a" : isNew || wasDraft !== isDraft ? "Updated the" : "Nothing new for the";
  const into = repository.isPicked && !repository.pull && !under ? ` into ${code(repository.base)}` : "";
  return {
    shipment: { ...shipment, pull: { number, url, isDraft }, state: isFollowed ? following : { kind: "pushed" } },
    news: `${done} ${isDraft ? "draft " : ""}pull request${into}: ${url}`,
  };
}

/** Keeps people's edits to the title and around Goalpost's part. Sets the draft state only if `wasDraft` differs. */
function update(forge: Forge, pull: Pull, { body, isDraft }: NewPull, wasDraft: boolean | undefined): Promise<Pull> {
  return forge.update(pull, {
    ...(isDraft !== wasDraft && { isDraft }),
    body: OWN_PART.test(pull.body) ? pull.body.replace(OWN_PART, () => body) : `${pull.body}\n\n${body}`.trim(),
  });
}
