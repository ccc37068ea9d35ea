import { setTimeout as sleep } from "node:timers/promises";
import { MAIN } from "../test/support/bot.ts";
import { FLOOR, median, mib, ms, Rig, type Row, repeat } from "./rig.ts";

const ROUNDS = 7;

async function measure(rig: Rig) {
  const start = await rig.start();
  await sleep(1000);
  const memory = rig.memory();

  let requested = 0;
  const answer = () => {
    requested = performance.now();
    return "OK";
  };
  rig.model.always("agent", answer);
  const chat = rig.telegram.openChat();
  const latencies = await repeat(40, async (index) => {
    await sleep(10);
    const sent = performance.now();
    await rig.ask(chat, `Message ${index}`);
    return requested - sent;
  });

  const chats = Array.from({ length: 50 }, () => rig.telegram.openChat());
  const burst = Math.max(...(await Promise.all(chats.map((each) => rig.ask(each, "Hello", /^OK/)))));
  return { start, memory, latency: median(latencies), burst };
}

/** The two programs take turns, so that a change in the machine's load touches both. */
export async function againstFloor(): Promise<Row[]> {
  const rounds = await repeat(ROUNDS, async () => ({
    floor: await Rig.use({}, measure, FLOOR),
    ours: await Rig.use({}, measure, MAIN),
  }));
  const row = (
    name: string,
    key: keyof (typeof rounds)[0]["ours"],
    unit: typeof ms,
    factor: number,
    most = Infinity,
  ): Row => {
    const [floor, ours] = (["floor", "ours"] as const).map((side) => median(rounds.map((round) => round[side][key])));
    const result = `${unit(ours)}; floor ${unit(floor)}; ${(ours / floor).toFixed(2)}x`;
    return [name, result, `≤ ${factor}x floor`, ours <= floor * factor && ours < most];
  };
  return [
    row("Start to first poll", "start", ms, 1.9),
    row("Idle memory", "memory", mib, 1.36),
    row("Message to model request", "latency", ms, 3),
    row("50 chats at once, all answered", "burst", ms, 3, 1000),
  ];
}
