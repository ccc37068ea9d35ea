import { cpus, totalmem } from "node:os";
import { againstFloor } from "./against-floor.ts";
import { busyGoals } from "./busy-goals.ts";
import { caching } from "./caching.ts";
import { completion } from "./completion.ts";
import { gap } from "./gap.ts";
import { finishedGoals, history, storedChats, toolOutput } from "./growth.ts";
import { remoteCommand, scaling } from "./machines.ts";
import { requests } from "./one-goal.ts";
import { parsers } from "./parsers.ts";
import { manyFiles, mostFiles, taskDisk } from "./repositories.ts";
import { soak } from "./soak.ts";

/** The parts with speed targets, which run when no part is named. */
const TARGETS = { floor: againstFloor, gap, busy: busyGoals };
const PARTS = {
  ...TARGETS,
  requests,
  caching,
  completion,
  chats: storedChats,
  history,
  finished: finishedGoals,
  output: toolOutput,
  tasks: taskDisk,
  files: manyFiles,
  largest: mostFiles,
  remote: remoteCommand,
  scaling,
  parsers,
  soak,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TARGETS);
const unknown = names.find((name) => !(name in PARTS));
if (unknown || process.platform !== "linux") {
  console.error(
    unknown
      ? `There is no part "${unknown}". Pick from: ${Object.keys(PARTS).join(", ")}.`
      : "The benchmark reads /proc, so it needs Linux.",
  );
  process.exit(2);
}

console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node.js ${process.version}\n`,
);
console.log("| Measure | Result | Target |\n|---|---|---|");
for (const name of names) {
  for (const [measure, result, target, isMet] of await PARTS[name as keyof typeof PARTS]()) {
    console.log(`| ${measure} | ${result} | ${target ? `${target}: ${isMet ? "met" : "MISSED"}` : ""} |`);
    if (isMet === false) process.exitCode = 1;
  }
}
