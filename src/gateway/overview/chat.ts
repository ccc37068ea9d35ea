import type { ChatDetails, ChatView, GoalView, MachineView, Row } from "../../adapters/web/view.ts";
import { KEPT_EVENTS, logsOf } from "../../chat/logs.ts";
import { whySpent } from "../../chat/presses.ts";
import type { ChatRecord } from "../../chat/record.ts";
import { readRelayed } from "../../digest/buttons.ts";
import { features } from "../../features/list.ts";
import { readRecords } from "../../features/records.ts";
import { forge, shippedOf } from "../../forge/state.ts";
import { isLive } from "../../goal/goal.ts";
import { tasks } from "../../tasks/state.ts";
import { oneLine } from "../../util/text.ts";
import type { Shared } from "../parts.ts";
import { ifAvailable } from "./available.ts";
import { needOfChat, rowOfChat, rowOfEntry, standingsOf } from "./entries.ts";
import { summaryOf, summaryOfPast, viewOf } from "./goal.ts";
import { historyOf } from "./history.ts";
import type { Inspector } from "./inspector.ts";
import { turnsOf } from "./turns.ts";

const LISTED_TASKS = 20;
const OBJECTIVE_LENGTH = 300;

type Parts = Pick<Shared, "store" | "settings" | "models">;

/** A chat as the HTTP server sees it. Each part of the view is read only on request. */
export function chatViewOf(
  id: string,
  record: ChatRecord,
  parts: Parts,
  inspector: Inspector,
  machine?: MachineView,
): ChatView {
  const logs = logsOf(parts.store, id);
  const { events } = logs;
  const history: ChatView["history"] = (goalId) => historyOf({ id, record, logs, inspector }, goalId);
  const goal = async (): Promise<GoalView | undefined> => {
    if (!record.goal) return undefined;
    const activity = isLive(record.goal) || record.turn ? await ifAvailable(inspector.activity(id)) : undefined;
    return viewOf(record.goal, record, activity?.text);
  };
  return {
    id,
    goal,
    history,
    row: async () => ({ ...(await rowOfChat(id, record, logs)), machine }),
    async entry(key) {
      const row = await rowOfEntry(id, record, logs, key);
      return row && { ...row, machine };
    },
    details: async () => ({
      id,
      goal: await goal(),
      earlier: await Promise.all(record.pastGoals.map((past) => summaryOfPast(past, record, logs))),
      standings: standingsOf(id, record),
      tasks: await tasksOf(record, parts),
      ...factsOf(record, parts, machine),
    }),
    events: { count: record.eventCount, kept: KEPT_EVENTS, range: (from, to) => events.range(from, to) },
    ...turnsOf({ id, record, logs, inspector }),
    file: (fileId) => inspector.file(id, { id: fileId }),
    isSpent(button) {
      const { chat, data } = readRelayed(button, [id]);
      return whySpent({ record, features }, chat ? data : button) !== undefined;
    },
  };
}

function factsOf(
  record: ChatRecord,
  parts: Parts,
  machine?: MachineView,
): Omit<ChatDetails, "id" | "goal" | "earlier" | "standings" | "tasks"> {
  const { agents, models } = machine ?? { agents: parts.settings.agents, models: [...parts.models.keys()] };
  // A machine's agents and models are unknown until the machine has answered since the gateway's start.
  const inUse = (chosen = "", offered = [chosen]): string => (offered.includes(chosen) ? chosen : (offered[0] ?? ""));
  const [agent, model] = [inUse(record.agent, agents), inUse(record.model, models)];
  return {
    summary: record.goal && summaryOf(record.goal, record),
    need: needOfChat(record),
    queued: record.nextGoals.map(({ contract }) => oneLine(contract.objective, OBJECTIVE_LENGTH)),
    parent: tasks.of(record).own?.parent,
    schedules: tasks.of(record).schedules.map(({ id, when, goal, nextAt, lastRun }) => {
      const objective = oneLine(goal.contract.objective, OBJECTIVE_LENGTH);
      return { id, when, objective, nextAt, lastChat: lastRun?.chat };
    }),
    folder: record.folder ?? "",
    repository: forge.of(record).repository?.address,
    shipped: shippedOf(record, record.goal?.id),
    machine,
    agent,
    model: agent === "builtin" ? model : undefined,
    commands: record.inbox.filter(({ isCommand }) => isCommand).length,
  };
}

async function tasksOf(record: ChatRecord, { store }: Parts): Promise<Row[]> {
  const { threads } = tasks.of(record);
  const newest = threads.slice(-LISTED_TASKS).map(({ chat }) => chat);
  const rows: Row[] = [];
  for await (const [id, task] of readRecords(store, newest)) rows.unshift(await rowOfChat(id, task, logsOf(store, id)));
  return rows;
}
