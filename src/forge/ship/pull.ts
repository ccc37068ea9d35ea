import { code, literal } from "../../util/markdown.ts";
import { startFollowing } from "../follow/state.ts";
import type { Forge, Pull } from "../hosts/forge.ts";
import { type Shipment, updateWork, workOf } from "../state.ts";
import { bodyWith } from "../write-up/body.ts";
import { attachedOf, attachScreenshots } from "../write-up/screenshots.ts";
import type { ShipContext } from "./context.ts";
import type { Pushed } from "./push.ts";
import { ownPartOf } from "./text.ts";

/** Only a Goalpost that keeps running can follow a pull request. `news` is Markdown. */
export async function openOrUpdate(
  context: ShipContext,
  pushed: Pushed,
  forge: Forge,
  { known, isFollowed, isNewFooting }: { known: Pull | undefined; isFollowed: boolean; isNewFooting?: boolean },
): Promise<{ shipment: Shipment; news: string }> {
  const { chat, goal, repository } = context;
  const { shipment, isNew, doubts } = pushed;
  const { branch, under, pull: before } = shipment;
  const isDraft = doubts.length > 0;
  const part = await ownPartOf(context, pushed);
  const bodyFor = (theirs: string): string => bodyWith(theirs, { ...part, images: attachedOf(chat, goal) });
  const [source, base] = [{ branch, owner: repository.fork?.owner }, under?.branch ?? repository.base];
  const title = context.title.text;
  const found = known ?? (await forge.find(source));
  const pull = found ?? (await forge.open({ ...source, base, isDraft, title, body: bodyFor("") }));
  if (found && isNewFooting && found.base !== base) await forge.update(found, { base });
  // A host takes an image only for a request that exists.
  const remarks = await attachScreenshots(chat, goal, forge, pull);

  // Somebody else's draft stays one, and somebody else's title stays until the user gives another.
  const wasDraft = found ? (before?.isDraft ?? (repository.pull ? false : undefined)) : isDraft;
  const work = workOf(chat.record, goal.id);
  // A request of format 1 was named after the objective.
  const { chosenTitle, givenTitle = work?.title } = work ?? {};
  const isRenamed = pull.title !== title && (chosenTitle?.isPending === true || pull.title === givenTitle);
  const body = bodyFor(pull.body);
  const fields = {
    ...(isDraft !== wasDraft && { isDraft }),
    ...(isRenamed && { title }),
    ...(body !== pull.body && { body }),
  };
  if (Object.keys(fields).length > 0) await forge.update(pull, fields);
  if ((isRenamed || pull.title === title) && (work?.givenTitle !== title || chosenTitle?.isPending)) {
    const chosen = chosenTitle && { ...chosenTitle, isPending: false };
    await chat.update((edit) => updateWork(edit, goal.id, { givenTitle: title, chosenTitle: chosen }));
  }

  const isOpened = !before && !repository.pull;
  const done = isOpened
    ? "Opened a"
    : isNew || isRenamed || wasDraft !== isDraft
      ? "Updated the"
      : "Nothing new for the";
  const into = repository.isPicked && !repository.pull && !under ? ` into ${code(repository.base)}` : "";
  // A receipt has shown any other title.
  const isTitleNews = isRenamed || (isOpened && title !== goal.result?.title);
  const { number, url } = pull;
  const state = isFollowed ? startFollowing(Date.now(), chat.settings.git.pollMs) : { kind: "pushed" as const };
  return {
    shipment: { ...shipment, pull: { number, url, isDraft }, state },
    news: [
      `${done} ${isDraft ? "draft " : ""}pull request${into}: ${url}`,
      ...[...(isTitleNews ? [`Title: ${title}`] : []), ...remarks].map((line) => literal(line)),
    ].join("\n"),
  };
}
