import { setTimeout as sleep } from "node:timers/promises";
import { call, verdict } from "../test/support/fake-model.ts";
import type { FakeTelegramChat } from "../test/support/fake-telegram.ts";
import { median, ms, percentile, Rig, type Row, repeat } from "./rig.ts";

const GOALS = 300;
const ROUNDS = 10;
const SAMPLES_PER_ROUND = 30;
/** Only its median is needed. */
const IDLE_SAMPLES_PER_ROUND = 15;
const PAUSE_MS = 20;
/** Time for the commands of a suspended gateway to end, and for one that goes on to fill its slots again. */
const SETTLE_MS = 300;
const SANDBOXED = { GOALPOST_SANDBOX: "bubblewrap" };
const TERMS = "turns: 100\ngate: test -s work.txt";

/** Two gateways take turns. The busy one is suspended while the idle one is measured, so that the machine is idle too. */
export function busyGoals(): Promise<Row[]> {
  return Rig.use(SANDBOXED, (idle) => Rig.use(SANDBOXED, (busy) => compare(idle, busy)));
}

async function compare(idle: Rig, busy: Rig): Promise<Row[]> {
  // One more than is needed, since one at a time is stopped.
  const turns = new Array(GOALS + 1).fill(0);
  const counts = { commands: 0, gates: 0, failures: 0 };
  busy.model.always("agent", ({ messages, text }) => {
    const last = messages.at(-1);
    if (last?.role !== "tool") return call("shell", { command: `echo ${Math.random()} > work.txt; echo written` });
    counts[last.text.startsWith("written") ? "commands" : "failures"]++;
    turns[Number(/Task (\d+)/.exec(text)?.[1])]++;
    return "Ran it.";
  });
  // The judge is asked only once the gate has passed.
  busy.model.always("judge", () => verdict("continue", `More to do after ${++counts.gates} gates.`));
  idle.model.always("agent", { hang: true });
  await Promise.all([idle.start(), busy.start()]);
  const only = idle.telegram.openChat();
  await idle.ask(only, `/goal Task 0\n${TERMS}`, /^⊙/);
  const chats = turns.map(() => busy.telegram.openChat());
  await Promise.all(chats.map((chat, index) => busy.ask(chat, `/goal Task ${index}\n${TERMS}`, /^⊙/)));
  await busy.until(() => Math.min(...turns) >= 1);

  const before = { ...counts };
  let busyMs = 0;
  const rounds = await repeat(ROUNDS, async (round) => {
    const began = performance.now();
    await sleep(SETTLE_MS);
    // The stride spreads the samples over the queue, so that some meet a goal in the middle of its work.
    const loaded = await sample(
      busy,
      SAMPLES_PER_ROUND,
      (index) => chats[((round * SAMPLES_PER_ROUND + index) * 97) % chats.length],
    );
    busyMs += performance.now() - began;
    busy.bot.process?.kill("SIGSTOP");
    try {
      await sleep(SETTLE_MS);
      return { loaded, quiet: await sample(idle, IDLE_SAMPLES_PER_ROUND, () => only) };
    } finally {
      busy.bot.process?.kill("SIGCONT");
    }
  });
  if (counts.failures > 0) throw new Error(`${counts.failures} commands failed.`);

  const row = (name: string, key: "status" | "stop"): Row => {
    const [loaded, quiet] = (["loaded", "quiet"] as const).map((side) =>
      rounds.flatMap((round) => round[side].map((times) => times[key])),
    );
    const [ratio, p99] = [median(loaded) / median(quiet), percentile(loaded, 0.99)];
    return [
      `${name}, ${GOALS} goals that run commands and gates`,
      `${ms(median(loaded))}, p99 ${ms(p99)}; idle ${ms(median(quiet))}; ${ratio.toFixed(2)}x`,
      "≤ 2x idle, p99 ≤ 100 ms",
      ratio <= 2 && p99 <= 100,
    ];
  };
  const rate = (key: keyof typeof counts) => (((counts[key] - before[key]) / busyMs) * 1000).toFixed(1);
  return [
    row("`/goal status`", "status"),
    row("`/stop`", "stop"),
    ["Their work meanwhile", `${rate("commands")} commands and ${rate("gates")} gates a second`],
  ];
}

function sample(rig: Rig, samples: number, chatAt: (index: number) => FakeTelegramChat) {
  return repeat(samples, async (index) => {
    const ask = async (command: string, wanted: RegExp) => {
      await sleep(PAUSE_MS);
      return rig.ask(chatAt(index), command, wanted);
    };
    const times = { status: await ask("/goal status", /^Goal: /), stop: await ask("/stop", /^⏹/) };
    await ask("/goal resume", /^▶/);
    return times;
  });
}
