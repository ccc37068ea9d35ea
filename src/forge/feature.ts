import { button } from "../chat/buttons.ts";
import type { Edit } from "../chat/edit.ts";
import { AT_ONCE, type Feature } from "../features/feature.ts";
import type { Goal } from "../goal/goal.ts";
import { code } from "../util/markdown.ts";
import { endRound } from "./follow/round.ts";
import { merge } from "./merge-command.ts";
import { repo } from "./repo-command.ts";
import { nextRetry, queueRetry } from "./ship/retry.ts";
import { ship } from "./ship-command.ts";
import { whySpent } from "./spent.ts";
import { followingOf, forge, isPending, isUnshipped, nextLook, nextMerge, repositoryAt, workOf } from "./state.ts";
import { verify } from "./verify-command.ts";

/** A chat's repositories, and its goals' results and pull requests. */
export const forgeFeature: Feature = {
  slice: forge,
  commands: [repo, ship, merge, verify],
  timers: {
    look: {
      dueAt: (record) => nextLook(record)?.at,
      run: async (chat, signal) => (await import("./follow/index.ts")).look(chat, signal),
      // Paced, so that no host sees a burst.
      limit: { concurrency: 2, intervalCap: 2, interval: 1000 },
    },
    merge: {
      dueAt: (record) => (nextMerge(record) ? AT_ONCE : undefined),
      run: async (chat, signal) => (await import("./merge/index.ts")).mergeStep(chat, signal),
      // A step may run the gates.
      limit: { concurrency: 2 },
    },
    retry: { dueAt: (record) => nextRetry(record)?.retry?.at, run: queueRetry },
  },

  results(chat) {
    const repository = repositoryAt(chat.record, chat.folder.path);
    return repository && import("./result/index.ts").then(({ resultsIn }) => resultsIn(chat, repository));
  },

  keeps: (goalId, record) => isPending(record, goalId),

  controls({ id, changes, contract }, record) {
    const { shipment } = workOf(record, id) ?? {};
    const isOpened = followingOf(shipment) || ["merged", "closed", "left"].includes(shipment?.state.kind ?? "");
    const isOffered = forge.of(record).repository && changes?.files && !isOpened && contract.ship !== "auto";
    return isOffered && !whySpent({ goalId: id, text: "/ship" }, record) ? [button("Open PR", "/ship", id)] : [];
  },

  whySpent,

  describe({ id }, record) {
    const work = workOf(record, id);
    if (!work) return [];
    const { pull, branch = "", state } = work.shipment ?? {};
    const { status = [], tap } = followingOf(work.shipment) ?? {};
    const end = state?.kind === "merged" || state?.kind === "closed" ? state.kind : tap && "being merged";
    if (pull) return [`Pull request: ${pull.url}${end ? ` (${end})` : ""}`, ...status];
    return [state ? `Branch: ${code(branch)}` : "Not shipped"];
  },

  on(event, edit) {
    const { record } = edit;
    const state = forge.in(edit);
    if (event.type === "goal_replaced") {
      const kept = new Set(record.pastGoals.map(({ id }) => id));
      state.works = state.works.filter(({ goalId }) => kept.has(goalId));
    }
    if (event.type === "goal_revised") {
      const afresh = { reopened: 0, rounds: 0, tap: undefined, offered: undefined, status: undefined };
      Object.assign(followingOf(workOf(record, record.goal?.id)?.shipment) ?? {}, afresh);
    }
    if (event.type === "goal_completed") afterCompletion(edit, event.goal);
    if (event.type === "moving_machine") return leaveMachine(edit, event.to);
    return event.type === "stopped" ? stopFollowing(edit) : undefined;
  },
};

/** A new proof of a followed goal goes to the same branch. */
function afterCompletion(edit: Edit, goal: Goal): void {
  const work = workOf(edit.record, goal.id);
  if (!work || endRound(edit, work, goal)) return;
  const { kind } = work.shipment?.state ?? {};
  if (kind === "followed" || (goal.contract.ship === "auto" && isUnshipped(work))) {
    work.retry = undefined;
    edit.queueCommand("/ship", goal.startedBy, goal.id);
  } else if (goal.round && isUnshipped(work) && (kind === "merged" || kind === "closed")) {
    const buttons = [button("Open PR", "/ship", goal.id)];
    edit.post(`The pull request was ${kind} while the agent worked on it, so that work is not shipped.`, { buttons });
  }
}

function stopFollowing(edit: Edit): string | undefined {
  const { works } = forge.in(edit);
  const followed = works.flatMap(({ shipment }) => (shipment && followingOf(shipment) ? shipment : []));
  const which =
    followed.length > 1 ? `${followed.length} pull requests, each until its` : "the pull request, until the";
  const sentences = [
    followed.some((shipment) => followingOf(shipment)?.tap) && "The merge is off, unless the host had it already.",
    works.some(({ retry }) => retry) && "The push that failed is not tried again.",
    followed.length > 0 && `I no longer follow ${which} next /ship.`,
  ];
  for (const shipment of followed) shipment.state = { kind: "pushed" };
  for (const work of works) work.retry = undefined;
  return sentences.filter(Boolean).join(" ") || undefined;
}

/** The checkouts and the goals' commits stay on the old machine. */
function leaveMachine(edit: Edit, to: string): string | undefined {
  const state = forge.in(edit);
  const followed = state.works.flatMap(({ shipment }) => (followingOf(shipment) ? (shipment?.pull?.url ?? []) : []));
  const works = state.works.flatMap(({ goalId, title, repository, shipment }) =>
    shipment ? { goalId, title, repository, shipment: { ...shipment, state: { kind: "left" as const } } } : [],
  );
  Object.assign(state, { works, others: [], standings: {}, start: undefined, move: undefined });
  if (!state.repository) return undefined;
  const { address, base, isPicked, pull } = state.repository;
  edit.queueCommand(
    `/repo ${pull?.url ?? (isPicked ? `${address}@${base}` : address)}`,
    edit.record.goal?.startedBy ?? "",
  );
  const checkingOut = `I am checking out ${code(address)} on ${code(to)}. If that fails, send /repo with its address.`;
  return [...followed.map((url) => `I no longer follow ${url}`), checkingOut].join("\n");
}
