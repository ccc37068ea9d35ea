import { isUnfinished } from "../../goal/goal.ts";
import { code, literal } from "../../util/markdown.ts";
import { fateOf } from "../earlier.ts";
import type { Site } from "../git/site.ts";
import { baseNameOf, forge, isUnshipped, repositoryAt, workOf } from "../state.ts";
import { describeMove } from "../wording.ts";
import { finishMove } from "./move.ts";
import { moveToNewest } from "./newest-base.ts";

export interface Updated {
  /** In Markdown. */
  news: string;
  /** The checkout's files are no longer as the last goal left them. */
  isMoved: boolean;
}

/** What /repo does to a checkout that exists. Fetch first. */
export async function update(
  site: Site,
  { isClone, isOtherBase }: { isClone: boolean; isOtherBase: boolean },
): Promise<Updated> {
  const base = code(baseNameOf(site.repository));
  const finished = isClone ? (await finishMove(site)).map((remark) => literal(remark)) : [];
  const reason = isClone && !isOtherBase ? await whyGoalNeedsCheckout(site) : undefined;
  if (!isClone || reason) {
    await site.checkout.fetch(site.mirror);
    const news = isClone
      ? `Fetched. The checkout stays as it is, since ${reason}. The next goal starts on the newest ${base}.`
      : `Fetched. The checkout is yours, so it stays as it is. Work done there is shipped to ${base}.`;
    return { news: [news, ...finished].join("\n"), isMoved: false };
  }
  site.chat.folder.lock(site.repository.path);
  const hadWork = Boolean(forge.of(site.chat.record).standings[site.repository.path]?.follows.length);
  const moved = await moveToNewest(site);
  const state = hadWork && moved.carried.length === 0 && !isOtherBase ? "is back on" : "has";
  const remarks = describeMove(moved, site.repository).map((remark) => literal(remark));
  return {
    news: [`Fetched. The checkout ${state} the newest ${base}.`, ...finished, ...remarks].join("\n"),
    isMoved: moved.isMoved || isOtherBase,
  };
}

/** Saves all that a clone holds on a local branch, and puts it on the newest base. Fetch first. */
export async function reset(site: Site): Promise<string> {
  const finished = await finishMove(site);
  site.chat.folder.lock(site.repository.path);
  const { saved, remarks } = await moveToNewest(site, true);
  const kept = saved
    ? `What it held is saved on its branch ${code(saved)}, and finished goals can still be shipped.`
    : `It held nothing ${finished.length > 0 ? "more " : ""}to save.`;
  return [
    `The checkout is clean, on the newest ${code(baseNameOf(site.repository))}. ${kept}`,
    ...[...finished, ...remarks].map((remark) => literal(remark)),
  ].join("\n");
}

/** Why the chat's goal may still be worked on in this checkout, in words that follow "since". */
export async function whyGoalNeedsCheckout(site: Site): Promise<string | undefined> {
  const { record, folder, checkpoints } = site.chat;
  if (repositoryAt(record, folder.path)?.path !== site.repository.path) return undefined;
  if (await checkpoints.messageWork(site.signal)) return "the agent's changes for your messages are not a goal yet";
  if (record.goalFolder !== undefined) return undefined;
  if (isUnfinished(record.goal)) return "the last goal is unfinished";
  const work = workOf(record, record.goal?.id);
  if (work ? isUnshipped(work) : record.goal?.changes?.files) return "the last goal's work is not shipped";
  return work && (await fateOf(site, work)) === "open" ? "the last goal's pull request is open" : undefined;
}
