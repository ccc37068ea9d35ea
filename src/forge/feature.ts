import { button } from "../chat/buttons.ts";
import type { Edit } from "../chat/edit.ts";
import type { ChatRecord } from "../chat/record.ts";
import type { Feature } from "../features/feature.ts";
import type { Goal } from "../goal/goal.ts";
import { code } from "../util/markdown.ts";
import { repo } from "./repo-command.ts";
import { ship } from "./ship-command.ts";
import { followingOf, forge, isPending, isUnshipped, nextLook, repositoryAt, workOf } from "./state.ts";
import { verify } from "./verify-command.ts";

/** A chat's repositories, and its goals' results and pull requests. */
export const forgeFeature: Feature = {
  slice: forge,
  commands: [repo, ship, verify],
  timers: {
    look: {
      dueAt: (record) => nextLook(record)?.at,
      run: async (chat, signal) => (await import("./follow/index.ts")).look(chat, signal),
      // Paced, so that no host sees a burst.
      limit: { concurrency: 2, intervalCap: 2, interval: 1000 },
    },
  },

  results(chat) {
    const repository = repositoryAt(chat.record, chat.folder.path);
    return repository && import("./result/index.ts").then(({ resultsIn }) => resultsIn(chat, repository));
  },

  keeps: (goalId, record) => isPending(record, goalId),

  controls({ id, changes }, record) {
    const { shipment } = workOf(record, id) ?? {};
    const isOpened = followingOf(shipment) || ["merged", "closed", "left"].includes(shipment?.state.kind ?? "");
    return forge.of(record).repository && changes?.files && !isOpened ? [button("Open PR", "/ship", id)] : [];
  },

  describe({ id }, record) {
    const work = workOf(record, id);
    const { pull, branch = "", state } = work?.shipment ?? {};
    const end = state?.kind === "merged" || state?.kind === "closed" ? ` (${state.kind})` : "";
    return work && (pull ? `Pull request: ${pull.url}${end}` : state ? `Branch: ${code(branch)}` : "Not shipped");
  },

  on(event, edit) {
    const { record } = edit;
    const state = forge.in(edit);
    const following = followingOf(workOf(record, record.goal?.id)?.shipment);
    if (event.type === "goal_replaced") {
      const kept = new Set(record.pastGoals.map(({ id }) => id));
      state.works = state.works.filter(({ goalId }) => kept.has(goalId));
    }
    if (event.type === "goal_revised" && following) following.reopened = 0;
    // A new proof of the followed goal goes to the same branch.
    if (event.type === "goal_completed" && (following || shipsItself(event.goal, record)))
      edit.queueCommand("/ship", event.goal.startedBy, event.goal.id);
    if (event.type === "moving_machine") return leaveMachine(edit, event.to);
    if (event.type !== "stopped") return undefined;
    const followed = state.works.flatMap(({ shipment }) => (shipment && followingOf(shipment) ? shipment : []));
    for (const shipment of followed) shipment.state = { kind: "pushed" };
    if (followed.length === 0) return undefined;
    return `I no longer follow ${followed.length > 1 ? `${followed.length} pull requests, each until its` : "the pull request, until the"} next /ship.`;
  },
};

function shipsItself({ id, contract }: Goal, record: ChatRecord): boolean {
  const work = workOf(record, id);
  return contract.ship === "auto" && work !== undefined && isUnshipped(work);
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
