import type { Edit } from "../../chat/edit.ts";
import type { Goal } from "../../goal/goal.ts";
import type { Gate } from "../../goal/terms.ts";
import { Refusal } from "../../util/errors.ts";
import { code } from "../../util/markdown.ts";
import { parseRemote } from "../address.ts";
import { termsOf } from "../claim/terms.ts";
import { type Look, linkOf, store } from "../follow/look.ts";
import { fetchAll, openSite } from "../git/site.ts";
import type { Pull } from "../hosts/forge.ts";
import { forge, workOf } from "../state.ts";

const MAX_NEIGHBOURS_GATES = 10;

/** Tells the user that a followed request has ended. */
export async function afterEnd(current: Look, pull: Pull, kind: "merged" | "closed"): Promise<void> {
  const goal = kind === "merged" ? (await current.chat.findGoal(current.work.goalId))?.goal : undefined;
  const isUnproven = kind === "merged" && (await differsFromProof(current, pull));
  await store(current, (edit, shipment) => {
    Object.assign(shipment, { state: { kind }, endedAt: edit.now });
    if (goal) noteLanding(edit, goal);
    const warning = `\n⚠ ${code(pull.base)} moved in the last moment, so no gate has run on the two together. Watch its checks.`;
    edit.post(`The pull request is ${kind}: ${linkOf(current)}${isUnproven ? warning : ""}`, {
      tone: isUnproven ? "alert" : "info",
    });
  });
}

/** No host lets a merge name the base's commit, so somebody else may have moved it between the fetch and the merge. */
async function differsFromProof(current: Look, { mergeCommit }: Pull): Promise<boolean> {
  const proven = current.following.tap?.proven;
  if (!proven || !mergeCommit) return false;
  await fetchAll(current).catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error)));
  const tree = await (await openSite(current)).graph.find(`${mergeCommit}^{tree}`);
  return tree !== undefined && tree !== proven;
}

/** Keeps the gates of a goal that is merged, or about to be, where the user's other chats find them. */
export function noteLanding(edit: Edit, { id, contract }: Goal): void {
  const work = workOf(edit.record, id);
  if (!work) return;
  const { gates } = termsOf("", contract, undefined, work.result?.subfolder ?? "");
  work.landing = { at: edit.now, gates };
}

/** The gates of the user's goals that were merged while this one was under way, and which it was not built on. */
export async function gatesOfNeighbours({ chat, work, repository }: Look, goal: Goal): Promise<Gate[]> {
  const works = [...forge.of(chat.record).works];
  for await (const [id, record] of chat.chatsOf(goal.startedBy))
    if (id !== chat.id) works.push(...forge.of(record).works);
  const identityOf = ({ address }: { address: string }): string => parseRemote(address, chat.settings.git).identity;
  const ownIds = [goal.id, ...(work.result?.follows ?? [])];
  const landings = works
    .filter((each) => each.landing && !ownIds.includes(each.goalId) && each.repository.base === repository.base)
    .flatMap((each) => (identityOf(each.repository) === identityOf(repository) ? (each.landing ?? []) : []))
    .filter(({ at }) => at > goal.createdAt)
    .sort((a, b) => b.at - a.at);
  const distinct = new Map(landings.flatMap(({ gates }) => gates).map((gate) => [gate.command, gate]));
  return [...distinct.values()].slice(0, MAX_NEIGHBOURS_GATES);
}
