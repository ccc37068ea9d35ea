import type { Services } from "../../chat/handle.ts";
import { GATEWAY, machineOf } from "../../chat/record.ts";
import type { Load } from "../../gateway/load.ts";
import { localStarter } from "../../tasks/checkout.ts";
import type { CheckoutOrder, TaskStarter } from "../../tasks/starter.ts";
import { forTasks, type Offer } from "../calls.ts";
import { machinesSlice } from "../state.ts";
import type { Members } from "./members.ts";

/** From the end of a checkout until its goal counts in the machine's load. */
const SHOWS_IN_LOAD_MS = 1000;

export interface Candidate {
  name: string;
  load: Load;
  offer: Offer;
  /** Checkouts that it is making, which its load does not show yet. */
  starting: number;
}

/**
 * The emptiest machine that can run the task as its parent would. The gateway has the platforms to serve, so it is
 * chosen only when no other has room.
 */
export function place(
  order: Pick<CheckoutOrder, "agent" | "model"> & { machine: string; isPinned?: boolean },
  all: Candidate[],
): string {
  const parent = all.find(({ name }) => name === order.machine);
  if (order.isPinned || !parent) return order.machine;
  const fits = ({ offer }: Candidate): boolean =>
    offer.gitAccess === parent.offer.gitAccess &&
    (!order.agent || offer.agents.includes(order.agent)) &&
    (!order.model || offer.models.includes(order.model));
  // A goal between two jobs holds no slot, and will want one in a moment.
  const fill = ({ load, starting }: Candidate): number =>
    (Math.max(load.busy + load.waiting, load.goals.active ?? 0) + starting) / load.slots;
  const emptiest = all.filter(fits).sort((a, b) => fill(a) - fill(b));
  return (emptiest.find((each) => each.name !== GATEWAY && fill(each) < 1) ?? emptiest[0] ?? parent).name;
}

/** Starts tasks on whichever machine `place` picks. */
export function placedTasks(
  members: Members,
  services: Services,
  own: () => Pick<Candidate, "load" | "offer">,
): TaskStarter {
  const local = localStarter(services);
  const starting = new Map<string, number>();
  const count = (name: string, change: number): void => void starting.set(name, (starting.get(name) ?? 0) + change);
  const candidates = (): Candidate[] =>
    [{ name: GATEWAY, state: "present", ...own() }, ...members.all].flatMap(({ name, state, load, offer }) =>
      state === "present" && load && offer ? { name, load, offer, starting: starting.get(name) ?? 0 } : [],
    );
  return {
    async checkOut(order, signal) {
      const [parent] = await Promise.all([services.read(order.parent), members.pingAll()]);
      const name = place({ ...order, machine: machineOf(parent), ...machinesSlice.of(parent) }, candidates());
      count(name, 1);
      try {
        return await (name === GATEWAY
          ? local.checkOut(order, signal)
          : members.ask(name, forTasks.checkOut, order, signal));
      } finally {
        setTimeout(count, SHOWS_IN_LOAD_MS, name, -1).unref();
      }
    },
    discard: (checkout) =>
      checkout.machine === GATEWAY
        ? local.discard(checkout)
        : members.ask(checkout.machine, forTasks.discard, checkout),
    begin: local.begin,
  };
}
