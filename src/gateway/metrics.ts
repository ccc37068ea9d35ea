import type { Metric } from "../adapters/web/view.ts";
import { goalSchema } from "../goal/goal.ts";
import type { Gateway } from "./gateway.ts";

/** What /metrics reports. Only the HTTP server knows how many `eventStreams` are open. */
export function metricsOf(gateway: Gateway, eventStreams: number): Metric[] {
  const { shared, chats, adapters } = gateway;
  const { counters, slots } = shared;
  const statuses = chats.all.map(({ chat }) => chat.record.goal?.status);
  const goals = goalSchema.shape.status.options.map((status) => [
    status,
    statuses.filter((is) => is === status).length,
  ]);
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
    ["goalpost_chats_in_memory", "Chats in memory.", statuses.length],
    ["goalpost_workers_busy", "Worker slots in use.", slots.queue.pending],
    ["goalpost_workers_waiting", "Jobs that wait for a worker slot.", slots.queue.size],
    ["goalpost_workers_limit", "Worker slots.", slots.limit],
    ["goalpost_event_streams", "Open event streams.", eventStreams],
    ["process_resident_memory_bytes", "Resident memory.", rss],
    ["nodejs_heap_size_used_bytes", "JavaScript heap in use.", heapUsed],
    ["nodejs_active_resources", "Open handles, requests and timers.", process.getActiveResourcesInfo().length],
  ];
  return rows.map(([name, help, value, label]) => {
    return { name, help, value, label, type: name.endsWith("_total") ? "counter" : "gauge" };
  });
}
