import { setTimeout as sleep } from "node:timers/promises";
import { MAIN } from "../test/support/bot.ts";
import { FLOOR, median, mib, ms, Rig, type Row, repeat } from "./rig.ts";

const ROUNDS = 15;
const MESSAGES = 15;
/** Enough that no chat gets more than the one message a second that Telegram allows. */
const CHATS = 3;

async function measure(rig: Rig) {
  // Most users have a settings file, and reading it loads the text decoder.
  rig.bot.write({ ".env": "GOALPOST_LOG_LEVEL=info\n" });
  const start = await rig.start();
  await sleep(1000);
  const memory = rig.memory();

  const chats = Array.from({ length: CHATS }, () => rig.telegram.openChat());
  const times = await repeat(MESSAGES, async (index) => {
    await sleep(10);
    return rig.exchange(chats[index % CHATS], `Message ${index}`);
  });
  const latency = median(times.map(({ request }) => request));
  return { start, memory, latency, answer: median(times.map(({ answer }) => answer)) };
}

/** The two programs take turns, so that a change in the machine's load touches both. */
export async function againstFloor(): Promise<Row[]> {
  const rounds = await repeat(ROUNDS, async () => ({
    floor: await Rig.use({}, measure, FLOOR),
    ours: await Rig.use({}, measure, MAIN),
  }));
  const row = (name: string, key: keyof (typeof rounds)[0]["ours"], unit: typeof ms, factor?: number): Row => {
    const [floor, ours] = (["floor", "ours"] as const).map((side) => median(rounds.map((round) => round[side][key])));
    const result = `${unit(ours)}; floor ${unit(floor)}; ${(ours / floor).toFixed(2)}x`;
    return factor ? [name, result, `≤ ${factor}x floor`, ours <= floor * factor] : [name, result];
  };
  return [
    row("Start to first poll", "start", ms, 1.9),
    row("Idle memory", "memory", mib, 1.36),
    row("Message to model request", "latency", ms),
    row("Message to answer, from an instant model", "answer", ms),
  ];
}
