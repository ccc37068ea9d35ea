import { isInside, realPath } from "../../workspace/paths.ts";
import type { Site } from "../git/site.ts";
import { forge, type Start, workOf } from "../state.ts";
import { draftOf } from "./draft.ts";
import { lift } from "./lift.ts";
import { beginRound } from "./start.ts";

// A store of format 1 has goals without a result in git. They get one when the chat next works in their checkout.

/** Without a result, the files of the chat's last goal would count as leftovers, and go out with the next goal. */
export async function takeOverLastGoal(site: Site): Promise<void> {
  const { chat, repository } = site;
  const { record } = chat;
  const [last] = record.pastGoals;
  if (forge.of(record).start || last?.status !== "complete" || workOf(record, last.id)) return;
  const { goal, folder } = (await chat.findGoal(last.id)) ?? {};
  const path = realPath(chat.folder.pathOf({ root: record.root, folder }));
  if (!goal || goal.result?.branch || !isInside(path, repository.path)) return;
  if ((await chat.workspaces.open(chat.id, path)).checkpoints.resultOf(goal.id)) await lift(site, goal, path);
}

/** Format 1 put a goal's files back outside any turn when it conflicted. They are its work all the same, not the user's. */
export async function takeOverPushedFiles(site: Site, start: Start): Promise<Start> {
  const { chat, graph } = site;
  const { shipment, result } = workOf(chat.record, start.goalId) ?? {};
  if (!shipment?.commit || result || start.opening || !(await graph.find(`${shipment.commit}^{tree}`))) return start;
  const draft = await draftOf(site, start);
  const pushed = [...(await graph.pathsBetween(start.origin, shipment.commit))];
  const own = new Set(pushed.filter((path) => draft?.users.has(path)));
  if (!draft || own.size === 0) return start;
  const opening = await graph.treeTaking(draft.tree, draft.now.tree, (path) => own.has(path));
  return beginRound(site, { ...start, opening });
}
