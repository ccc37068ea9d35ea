import { machineOf, platformOf } from "../../chat/record.ts";
import { hasWork, readRecords } from "../../features/records.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { nextRunAt } from "../../tasks/state.ts";
import type { Members } from "./members.ts";
import type { Router } from "./router.ts";
import type { StandIns } from "./stand-ins.ts";

/** Makes sure that every chat with work is open on its machine, or has been told that it is away. */
export async function makeRounds(
  { shared: { store, lists }, chats }: Gateway,
  members: Members,
  router: Router,
  standIns: StandIns,
): Promise<void> {
  const listed = new Set((await Promise.all([lists?.busy.list() ?? [], lists?.withTimers.list() ?? []])).flat());
  const unopened = [...listed].filter((id) => chats.adapterOf(platformOf(id)) && !chats.peek(id));
  const waking = new Map<string, string[]>();
  for await (const [id, record] of readRecords(store, unopened)) {
    const machine = machineOf(record);
    const member = members.get(machine);
    const missesRun = nextRunAt(record) < Date.now();
    // The gateway lists a chat as it gives it away, and no other machine can take it off that list.
    if (member && !hasWork(record)) await lists?.busy.remove(id);
    if (member?.isOverdue && (hasWork(record) || missesRun)) await standIns.tell(id, { machine, record, isGone: true });
    if (member?.state !== "gone" && hasWork(record)) waking.set(machine, [...(waking.get(machine) ?? []), id]);
  }
  await Promise.all([...waking].map(([machine, ids]) => router.wakeOn(machine, ids)));
}
