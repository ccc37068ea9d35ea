import type { Metric } from "../../adapters/web/view.ts";
import { goalSchema } from "../../goal/goal.ts";
import type { Gateway } from "../gateway.ts";
import type { Load } from "../load.ts";

/** What /metrics reports. Only the HTTP server knows how many `eventStreams` are open. */
export function metricsOf(gateway: Gateway, eventStreams: number): Metric[] {
  const { adapters } = gateway;
  const { counters } = gateway.shared;
  const loads = gateway.loads();
  const present = Object.values(loads).filter((load) => load !== undefined);
  const total = (of: (load: Load) => number | undefined): number =>
    present.reduce((sum, load) => sum + (of(load) ?? 0), 0);
  const byMachine = (of: (load: Load | undefined) => number): Record<string, number> =>
    Object.fromEntries(Object.entries(loads).map(([name, load]) => [name, of(load)]));
  const goals = goalSchema.shape.status.options.map((status) => [status, total((load) => load.goals[status])]);
  const up = adapters.map((adapter) => [adapter.platform, Number(adapter.health().ok)]);
  const { rss, heapUsed } = process.memoryUsage();
  const rows: [name: string, help: string, value: Metric["value"], label?: string][] = [
    ["goalpost_messages_received_total", "Messages and commands taken in.", counters.received],
    ["goalpost_messages_delivered_total", "Messages delivered.", counters.delivered],
    ["goalpost_delivery_failures_total", "Attempts at delivery that failed.", counters.deliveryFailures],
    ["goalpost_turns_total", "Agent turns.", counters.turns],
    ["goalpost_model_calls_total", "Model calls of every kind.", counters.modelCalls],
    ["goalpost_tokens_total", "Uncached input plus output tokens.", counters.tokens],
    ["goalpost_goals", "Goals of the chats in memory.", Object.fromEntries(goals), "status"],
    ["goalpost_adapter_up", "1 while the adapter is healthy.", Object.fromEntries(up), "platform"],
    ["goalpost_chats_in_memory", "Chats in memory.", total((load) => load.chats)],
    ["goalpost_workers_busy", "Worker slots in use.", total((load) => load.busy)],
    ["goalpost_workers_waiting", "Jobs that wait for a worker slot.", total((load) => load.waiting)],
    ["goalpost_workers_limit", "Worker slots.", total((load) => load.slots)],
    ["goalpost_machine_up", "1 while the machine answers.", byMachine((load) => Number(Boolean(load))), "machine"],
    ["goalpost_machine_workers_busy", "Worker slots in use.", byMachine((load) => load?.busy ?? 0), "machine"],
    ["goalpost_event_streams", "Open event streams.", eventStreams],
    ["process_resident_memory_bytes", "Resident memory.", rss],
    ["nodejs_heap_size_used_bytes", "JavaScript heap in use.", heapUsed],
    ["nodejs_active_resources", "Open handles, requests and timers.", process.getActiveResourcesInfo().length],
  ];
  return rows.map(([name, help, value, label]) => {
    return { name, help, value, label, type: name.endsWith("_total") ? "counter" : "gauge" };
  });
}
