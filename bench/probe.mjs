// Preloaded into the program under test. On SIGUSR2 it collects garbage and reports what is left.
import { queryObjects } from "node:v8";

const Timeout = setTimeout(() => {}).constructor;

process.on("SIGUSR2", () => {
  const timers = queryObjects(Timeout, { format: "count" });
  console.log(`probe ${JSON.stringify({ timers, heap: process.memoryUsage().heapUsed / 2 ** 20 })}`);
});
