import { button } from "../chat/buttons.ts";
import type { Feature } from "../features/feature.ts";
import { code } from "../util/markdown.ts";
import { repo } from "./repo-command.ts";
import { ship } from "./ship-command.ts";
import { followedShipment, followingOf, forge, shippedOf } from "./state.ts";

/** A chat's repository, and the pull request of its goal. */
export const forgeFeature: Feature = {
  slice: forge,
  commands: [repo, ship],
  timers: {
    look: {
      dueAt: (record) => followingOf(forge.of(record).shipment)?.nextLookAt,
      run: async (chat, signal) => (await import("./follow.ts")).look(chat, signal),
      // Paced, so that no host sees a burst.
      limit: { concurrency: 2, intervalCap: 2, interval: 1000 },
    },
  },

  controls(goal, record) {
    const canShip = forge.of(record).repository && goal.changes?.files && followedShipment(record)?.goalId !== goal.id;
    return canShip ? [button("Open PR", "/ship", goal.id)] : [];
  },

  describe(goal, record) {
    const shipped = shippedOf(record, goal.id);
    return shipped && (shipped.pull ? `Pull request: ${shipped.pull.url}` : `Branch: ${code(shipped.branch)}`);
  },

  on(event, edit) {
    const { repository, shipment } = forge.in(edit);
    const following = followingOf(shipment);
    if (event.type === "goal_replaced" || event.type === "work_left")
      Object.assign(forge.in(edit), { sending: undefined, suspects: undefined });
    if (event.type === "moving_machine" && repository) {
      edit.queueCommand(`/repo ${repository.address}`, edit.record.goal?.startedBy ?? "");
      return `I am checking out ${code(repository.address)} on ${code(event.to)}. If that fails, /repo tries again.`;
    }
    if (event.type === "work_left" && shipment) {
      shipment.state = { kind: "left" };
      return following && `I no longer follow ${shipment.pull?.url}`;
    }
    if (!shipment || !following) return undefined;
    if (event.type === "stopped") {
      shipment.state = { kind: "pushed" };
      return "I no longer follow the pull request, until the next /ship.";
    }
    if (event.type === "goal_revised") following.reopened = 0;
    // A new proof of the followed goal goes to the same branch.
    if (event.type === "goal_completed" && event.goal.id === shipment.goalId)
      edit.queueCommand("/ship", event.goal.startedBy);
    return undefined;
  },
};
